"""Rows that were predicted under an id, and wait for their labels."""

import secrets
from collections import Counter

import msgspec
import numpy as np

from rillfit.arrays import Floats
from rillfit.design.block import NO_FLOATS, Block, Header
from rillfit.errors import InvalidInput
from rillfit.model.forecast import Forecast, promised
from rillfit.model.model import Model
from rillfit.reading.readers import read_records
from rillfit.reading.reading import Batch
from rillfit.reading.spelling import Value, feature_rows
from rillfit.reading.values import shown

STORED = np.dtype("<f8")
STAMP_LENGTH = 12  # a row begins with a random stamp, which tells it from a later one


class Pending(msgspec.Struct, array_like=True):
    x: dict[str, Value]
    prediction: float | None
    spread: float | None
    rest: bytes = b""  # of what was served


_decode = msgspec.json.Decoder(Pending).decode


def pending_rows(model: Model, batch: Batch, result: Forecast) -> dict[str, str]:
    stamp, served = secrets.token_hex(STAMP_LENGTH // 2), promised(model, batch.block, result)
    rest = (row.tobytes() for row in served[:, 2:].astype(STORED))
    rows = map(Pending, feature_rows(batch.block), *served[:, :2].T.tolist(), rest)
    return {
        name: stamp + msgspec.json.encode(row).decode()
        for name, row in zip(batch.ids, rows, strict=True)
    }


def labelled(model: Model, labels: Batch, rows: list[bytes]) -> tuple[Batch, Floats]:
    """The rows as samples, and a column of what was served for each."""
    if len(set(labels.ids)) < len(labels.ids):
        twice = Counter(labels.ids).most_common(1)[0][0]
        raise InvalidInput(f"The id {shown(twice)} has two labels in this request. Send it once.")
    waiting = [_decode(row[STAMP_LENGTH:]) for row in rows]
    reading = msgspec.structs.replace(model.reading(learning=False), decimal=".")
    batch = read_records([{"x": row.x} for row in waiting], reading)
    batch.block.targets, batch.block.weights = labels.block.targets, labels.block.weights
    batch.row_numbers = labels.row_numbers
    rests = [np.frombuffer(row.rest, STORED) for row in waiting]
    served = np.full((2 + max(map(len, rests)), len(waiting)), np.nan)
    served[:2] = np.array([(row.prediction, row.spread) for row in waiting], float).T
    for column, rest in enumerate(rests):
        served[2 : 2 + len(rest), column] = rest
    return batch, served


def only_waiting(labels: Batch, rows: list[bytes]) -> tuple[Batch, list[bytes], list[str]]:
    """The first label of each id that has a row, those rows, and the ids of the other labels."""
    firsts = {label: place for place, label in reversed(list(enumerate(labels.ids))) if rows[place]}
    kept, count = np.array(sorted(firsts.values()), int), len(rows) + len(labels.skipped)
    places = np.delete(np.arange(count), list(labels.skipped))
    block = Block(Header((), b""), len(kept), NO_FLOATS, targets=labels.block.targets[kept])
    block.weights = labels.block.weights[kept] if len(labels.block.weights) else NO_FLOATS
    numbers = np.array(labels.row_numbers or range(1, count + 1))[kept].tolist()
    skipped = np.delete(np.arange(count), places[kept]).tolist()
    batch = Batch(block, False, skipped, [labels.ids[place] for place in kept], numbers)
    others = [label for place, label in enumerate(labels.ids) if firsts.get(label) != place]
    return batch, [rows[place] for place in kept], others
