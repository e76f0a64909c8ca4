"""Requests that only look at a model."""

import asyncio
from collections.abc import Callable, Sequence
from typing import Any, Generic, NamedTuple

import msgspec
import numpy as np
from msgspec.structs import replace

from rillfit.errors import Conflict
from rillfit.model.forecast import Ask, Forecast, forecast
from rillfit.model.model import Model
from rillfit.reading.readers import read_query, read_records
from rillfit.reading.reading import Reading
from rillfit.service.futures import FutureLike
from rillfit.service.offloading import Result
from rillfit.store.cursor import Cursor

Reply = dict[str, Any]
REMARKS = "missing", "unseen", "extrapolated"
NO_SAMPLES = "The model has no samples yet. POST some to its /observe first."


class Seen(NamedTuple, Generic[Result]):
    value: Result
    cursor: Cursor
    stale: bool  # Redis is away


class View(msgspec.Struct, eq=False):
    future: asyncio.Future[Any]
    look: Callable[[Model], Any]
    size: int | None  # of its input beside the model; None if it takes no time whatever the model
    may_be_stale: bool


class Question(msgspec.Struct, eq=False):
    """One row to predict: parsed JSON, or the pairs of a query string."""

    future: FutureLike  # of a `Reply`
    ask: Ask
    record: object = None
    pairs: Sequence[tuple[str, str]] | None = None

    def as_record(self, reading: Reading) -> object:
        return self.record if self.pairs is None else read_query(self.pairs, reading)


Read = View | Question


def answers(model: Model, questions: list[Question]) -> list[Reply | Exception]:
    """Questions are answered at once, unless one of them needs words of its own."""
    alone, ask = len(questions) == 1, questions[0].ask
    reading = replace(model.reading(learning=False), unrelated=not alone)
    try:
        if not model.learned:
            raise Conflict(NO_SAMPLES)
        if alone or all(question.ask == ask for question in questions):
            batch = read_records([question.as_record(reading) for question in questions], reading)
            result = forecast(model, batch, ask)
            if alone or not (result.missing or result.unseen):
                return [*row_replies(model, result)]
    except Exception as error:
        if alone:
            return [error]
    return [answers(model, [question])[0] for question in questions]


def row_replies(model: Model, result: Forecast) -> list[Reply]:
    shared = _standing(model, result)
    numbers = result.predictions.tolist(), result.lower.tolist(), result.upper.tolist()
    replies = [
        {"prediction": prediction, "lower": lower, "upper": upper, **shared}
        for prediction, lower, upper in zip(*numbers, strict=True)
    ]
    for field, values in ("quantile", result.quantiles), ("member_n", result.counts):
        if values is not None:
            for reply, value in zip(replies, values.tolist(), strict=True):
                reply[field] = value
    for remark in REMARKS:
        for name, rows in getattr(result, remark).items():
            for row in np.flatnonzero(rows):
                replies[row].setdefault(remark, []).append(name)
    return replies


def batch_reply(model: Model, result: Forecast) -> Reply:
    reply: Reply = {"predictions": result.predictions, "lower": result.lower, "upper": result.upper}
    for field, values in ("quantiles", result.quantiles), ("member_n", result.counts):
        if values is not None:
            reply[field] = values
    rows = {
        remark: {name: np.flatnonzero(rows).tolist() for name, rows in features.items()}
        for remark in REMARKS
        if (features := getattr(result, remark))
    }
    remarks = {remark: list(features) for remark, features in rows.items()}
    return reply | _standing(model, result) | remarks | ({"rows": rows} if rows else {})


def _standing(model: Model, result: Forecast) -> Reply:
    return {"n": model.n, "warming_up": True} if result.warming_up else {"n": model.n}
