"""A fleet's members as users see them."""

from typing import Literal, NamedTuple

import msgspec
import numpy as np

from rillfit.arrays import Floats, Indices
from rillfit.model.members import fleet_of, number_of
from rillfit.model.model import Model
from rillfit.reports.description import distinct
from rillfit.reports.replies import Reply

Order = Literal["name", "n", "rate", "skill"]


class Selection(NamedTuple):
    search: str
    sort: Order
    offset: int
    limit: int


class Member(Reply):
    key: str
    n: int
    rate: float
    recent_n: int
    recent_mae: float | None
    skill: float | None


class MemberPage(Reply):
    members: list[Member]
    total: int
    offset: int
    limit: int


class MemberDescription(Member):
    baselines: dict[Literal["mean", "last"], float | None]
    intercept: float
    coefficients: dict[str, float]
    intercept_std_error: float | None
    std_errors: dict[str, float | None]
    residual_std: float
    corrected: bool


def page_of(model: Model, selection: Selection, now: float) -> MemberPage:
    search, order, offset, limit = selection
    fleet_of(model)
    keys, wanted = model.layout.history.members, search.casefold()
    numbers = np.flatnonzero(model.members.cards["n"][: len(keys)])
    if wanted:
        numbers = numbers[[wanted in keys[number].casefold() for number in numbers.tolist()]]
    if order == "name":
        numbers = np.array(sorted(numbers.tolist(), key=keys.__getitem__), np.int64)
    else:
        numbers = numbers[np.argsort(_ranks(model, numbers, order, now), kind="stable")]
    page = _members(model, numbers[offset : offset + limit], now)
    return MemberPage(page, len(numbers), offset, limit)


def describe_member(model: Model, key: str, now: float) -> MemberDescription:
    numbers, first = np.array([number_of(model, key)]), int(model.settings.intercept)
    fit, to_user = fleet_of(model).member_fit(int(numbers[0])), model.to_user()
    values = to_user.times(fit.weights).tolist()
    errors = np.linalg.norm(to_user.sparse() @ fit.spread, axis=1)
    errors = np.where(errors > 0, errors, np.nan).tolist()
    names = distinct(model.layout.labels[first:])
    _, mean, last = model.members.recent(numbers)[1][0].tolist()
    return MemberDescription(
        **msgspec.structs.asdict(_members(model, numbers, now)[0]),
        baselines={"mean": mean, "last": last},
        intercept=values[0] if first else 0.0,
        coefficients=dict(zip(names, values[first:], strict=True)),
        intercept_std_error=errors[0] if first else None,
        std_errors=dict(zip(names, errors[first:], strict=True)),
        residual_std=fit.noise,
        corrected=fit.corrected,
    )


def _ranks(model: Model, numbers: Indices, order: Order, now: float) -> Floats:
    if order == "skill":
        return _skills(model.members.recent(numbers)[1])
    if order == "rate":
        return -model.members.rates(numbers, now)
    return -model.members.cards["n"][numbers]


def _skills(errors: Floats) -> Floats:
    """NaN where a baseline has been exact."""
    best = errors[:, 1:].min(axis=1)
    return np.asarray(1.0 - errors[:, 0] / np.where(best > 0, best, np.nan))


def _members(model: Model, numbers: Indices, now: float) -> list[Member]:
    scores, keys = model.members, model.layout.history.members
    counts, errors = scores.recent(numbers)
    columns = scores.cards["n"][numbers], scores.rates(numbers, now), counts, errors[:, 0]
    fields = (column.tolist() for column in (*columns, _skills(errors)))
    return list(map(Member, [keys[number] for number in numbers], *fields))
