"""The checks that samples and settings pass before they reach a model's log."""

import json
from typing import Any

import numpy as np

from rillfit import limits
from rillfit.arrays import Floats, Mask
from rillfit.design.bases import Basis, Spline
from rillfit.design.binding import Binding
from rillfit.design.block import Kind
from rillfit.design.layout import LEVEL, Step
from rillfit.errors import Conflict, InvalidInput
from rillfit.fits.protocol import Fit
from rillfit.learners.registry import LEARNERS, column_limit
from rillfit.model.durations import in_days
from rillfit.model.members import vet_members
from rillfit.model.model import Model
from rillfit.model.settings import CHANGEABLE, Settings
from rillfit.reading.reading import Batch
from rillfit.reading.values import shown

FIRST_ROW = np.ones(1, bool)  # stands for a fault that all rows have


def vet_samples(model: Model, batch: Batch, binding: Binding) -> None:
    if binding.steps:
        vet_growth(model, binding.steps)
    vet_knots(model, batch, binding)
    vet_reach(model, batch)
    vet_roles(model.settings, batch)
    vet_members(model, batch.block, binding)


def vet_roles(settings: Settings, batch: Batch) -> None:
    """Refuse samples that lack their member or time, or whose target the scale cannot take."""
    block, time = batch.block, settings.time
    names, kinds = block.header.names, block.header.kinds
    if not block.rows:
        return
    for name in settings.key_columns:
        lacking = np.isnan(block.column(names.index(name))) if name in names else FIRST_ROW
        _refuse(batch, lacking, name, "is missing, and it names the member. Give every row one")
    if time and time in names and kinds[names.index(time)] == Kind.CATEGORY:
        _refuse(batch, FIRST_ROW, time, "is not a time. Send an ISO 8601 timestamp")
    if time and (in_days(settings.half_life) or in_days(settings.window)):
        _refuse(batch, np.isnan(block.times(time)), time, "is missing. Give every row its time")
        if kinds[names.index(time)] != Kind.DATE:
            fault = "is a number, and a duration needs dates. Send an ISO 8601 timestamp"
            _refuse(batch, FIRST_ROW, time, fault)
    if settings.transform in ("log", "sqrt"):
        outside = block.targets <= 0 if settings.transform == "log" else block.targets < 0
        bound = "above 0" if settings.transform == "log" else "0 or more"
        fault = f'must be {bound} under the transform "{settings.transform}". Or else use "auto"'
        _refuse(batch, outside & (block.weights_or_ones() > 0), settings.target, fault)


def vet_knots(model: Model, batch: Batch, binding: Binding) -> None:
    if not (binding.steps and model.settings.features):
        return
    for slot in binding.slot_map.fresh:
        name = batch.block.header.names[slot]
        spec, placed = model.settings.features.get(name), name in model.layout.history.knots
        if isinstance(spec, Spline) and not (placed or spec.positions(batch.block.column(slot))):
            raise InvalidInput(
                f"{shown(name)} has too few different values here to place {spec.knots} knots."
                " Send a larger first batch, or give the knots as a list in the settings."
            )


def vet_growth(model: Model, steps: list[Step]) -> None:
    settings = model.settings
    if settings.shape == "auto":
        _vet_feature_count(model, steps)
    width = model.layout.width_with(steps)
    if settings.allows(width):
        return
    culprit = model.layout.widest_after(steps)
    ways = [f"leave it out, with {call_to_ignore(model, culprit)}"]
    base, options, limit = settings.base, settings.options, settings.column_limit
    changes: list[dict[str, Any]] = [{"horizon": 1}, {"half_life": None}, {"window": None}]
    for change in changes:
        if column_limit(base, options._replace(**change)) > limit:
            ways.append(f"make room, with {_call(model, change, carries=True)}")
    for name, other in LEARNERS.items():
        if (most := column_limit(other, options)) > limit:
            call = _call(model, {"learner": name}, carries=False)
            ways.append(f"take {most:,} columns, with {call}")
    raise InvalidInput(
        f"Feature {shown(culprit)} would bring the model to {width - settings.intercept:,} columns,"
        f" past its limit of {limit:,}. Group its rare levels, or PUT the model to"
        f" {', or to '.join(ways)}.",
        code="too_many_columns",
        column=culprit,
        limit=limit,
    )


def _vet_feature_count(model: Model, steps: list[Step]) -> None:
    """A shape takes a category's levels cheaply, but keeps a number for each feature of a row."""
    new, limit = [step.text for step in steps if step.change < LEVEL], limits.RLS_COLUMNS
    if len(new) > (room := limit - len(model.layout.names)):
        raise InvalidInput(
            f'Feature {shown(new[room])} is past the {limit:,} features allowed by shape "auto".'
            ' Leave some out with "ignore".',
            code="too_many_columns",
            column=new[room],
            limit=limit,
        )


def call_to_ignore(model: Model, feature: str) -> str:
    return _call(model, {"ignore": [*model.settings.ignore, feature]}, carries=True)


def _call(model: Model, changes: dict[str, Any], carries: bool) -> str:
    """The body of a PUT. `carries` says that a summary can take the older samples through it."""
    if model.n and model.name:
        changes = {"from": model.name, **changes}
        if model.learned > model.retained and not (carries and model.learner.summary()):
            changes["forget_older"] = True
    return json.dumps(changes, ensure_ascii=False)


def vet_reach(model: Model, batch: Batch) -> None:
    """Refuse values that a basis or an interaction would blow past the largest magnitude."""
    recipe, block = model.layout.recipe, batch.block
    if not (recipe.specs or recipe.interactions):
        return
    crossed = {part for pair in recipe.interactions for part in pair}
    digits: dict[str, Floats] = {}
    for slot, (name, kind) in enumerate(zip(block.header.names, block.header.kinds, strict=True)):
        spec = recipe.specs.get(name)
        if kind < Kind.CATEGORY and (isinstance(spec, Basis) or name in crossed):
            size = np.nan_to_num(np.abs(block.column(slot)))
            digits[name] = np.log10(size + 1) * (spec.powers if isinstance(spec, Basis) else 1)
            if isinstance(spec, Basis):
                _refuse(batch, size > spec.reach, name, "is not a date. Send an ISO 8601 timestamp")
    for sides in [(name,) for name in digits] + list(recipe.interactions):
        total = sum((digits[side] for side in sides if side in digits), np.zeros(block.rows))
        fault = f"expands to more than {limits.MAGNITUDE:g}. Rescale it, or lower its degree"
        _refuse(batch, total > np.log10(limits.MAGNITUDE), "*".join(sides), fault)


def _refuse(batch: Batch, faulty: Mask, name: str, fault: str) -> None:
    if faulty.any():
        row = int(faulty.argmax())
        number = batch.row_numbers[row] if batch.row_numbers else row + 1
        raise InvalidInput(
            f"Row {number}: the value of {shown(name)} {fault}.",
            "bad_value",
            row=number,
            column=name,
        )


def vet_refit(model: Model, fit: Fit) -> None:
    """Retained samples do not say what time has left of them."""
    settings, reads_rows = model.settings, fit.reads != "digest" or fit.last is not None
    plain_svd = fit.method == "svd" and fit.model_fields_set <= {"method", "apply"}
    if settings.window and (reads_rows or not plain_svd):
        raise Conflict(
            "A model with a window is always the exact fit of that window, and takes only a plain"
            ' "svd" refit. For a penalty, rebuild it with the setting "ridge".'
        )
    if settings.options.half_span and reads_rows:
        raise Conflict(
            'With a duration as half_life, a refit reads the summary alone: use "svd", "ridge" or'
            ' "lasso", without `last`.'
        )


def vet_change(model: Model, changes: dict[str, Any]) -> Settings:
    """The changed settings, unless the model's samples would have been learned otherwise."""
    wanted = model.settings.changed(changes)
    if not model.n:
        return wanted
    current, learned = model.settings, model.layout.index
    fields = Settings.model_fields
    changed = [key for key in fields if getattr(wanted, key) != getattr(current, key)]
    keys = [key for key in changed if key not in CHANGEABLE]
    for feature in (wanted.features.keys() | current.features.keys()) & learned.keys():
        before, after = current.features.get(feature), wanted.features.get(feature)
        has_basis = isinstance(before, Basis) or isinstance(after, Basis)
        restated = not has_basis and after and after.kind == model.layout.kinds[feature]
        if before != after and not restated:
            keys.append(f"features.{feature}")
    for key in ("ignore", "target", "weight"):
        if key in changed:
            names = wanted.ignore if key == "ignore" else [getattr(wanted, key)]
            keys += [f"{key} to the feature {shown(name)}" for name in names if name in learned]
    if keys:
        raise Conflict(
            f"Changing {', '.join(keys)} needs relearning, and the model has {model.n:,} samples."
            f' PUT the settings with "from": {json.dumps(model.name, ensure_ascii=False)} to'
            " rebuild it, or use another model.",
            code="needs_rebuild",
            settings=keys,
        )
    return wanted
