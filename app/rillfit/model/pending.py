"""Rows that were predicted under an id, and wait for their labels."""

import secrets
from collections import Counter

import msgspec
import numpy as np

from rillfit.arrays import Floats
from rillfit.errors import InvalidInput
from rillfit.model.forecast import Forecast
from rillfit.model.model import Model
from rillfit.reading.readers import read_records
from rillfit.reading.reading import Batch
from rillfit.reading.spelling import Value, feature_rows
from rillfit.reading.values import shown

STAMP_LENGTH = 12  # a row begins with a random stamp, which tells it from a later one


class Pending(msgspec.Struct, array_like=True):
    x: dict[str, Value]
    prediction: float | None
    spread: float | None


_decode = msgspec.json.Decoder(Pending).decode


def pending_rows(batch: Batch, result: Forecast) -> dict[str, str]:
    stamp = secrets.token_hex(STAMP_LENGTH // 2)
    rows = map(
        Pending, feature_rows(batch.block), result.predictions.tolist(), result.spreads.tolist()
    )
    return {
        name: stamp + msgspec.json.encode(row).decode()
        for name, row in zip(batch.ids, rows, strict=True)
    }


def labelled(model: Model, labels: Batch, rows: list[bytes]) -> tuple[Batch, Floats]:
    """The rows as samples, and the predictions and spreads that were served for them."""
    if len(set(labels.ids)) < len(labels.ids):
        twice = Counter(labels.ids).most_common(1)[0][0]
        raise InvalidInput(f"The id {shown(twice)} has two labels in this request. Send it once.")
    waiting = [_decode(row[STAMP_LENGTH:]) for row in rows]
    reading = msgspec.structs.replace(model.reading(learning=False), decimal=".")
    batch = read_records([{"x": row.x} for row in waiting], reading)
    batch.block.targets, batch.block.weights = labels.block.targets, labels.block.weights
    batch.row_numbers = labels.row_numbers
    return batch, np.array([(row.prediction, row.spread) for row in waiting], float).T
