"""Rows that were predicted under an id, and wait for their labels."""

import secrets
from collections import Counter
from collections.abc import Sequence
from itertools import compress

import msgspec
import numpy as np

from rillfit.arrays import Floats
from rillfit.design.block import NO_FLOATS, Block, Header
from rillfit.errors import InvalidInput
from rillfit.model.choosing import RowTest
from rillfit.model.forecast import Forecast, promised
from rillfit.model.model import Model
from rillfit.reading.readers import read_records
from rillfit.reading.reading import Batch
from rillfit.reading.spelling import Value, feature_rows
from rillfit.reading.values import shown
from rillfit.scoring.promise import ASKED

STORED = np.dtype("<f8")
STAMP_LENGTH = 12  # a row begins with a random stamp, which tells it from a later one

Rows = dict[str, str]  # by id


class Pending(msgspec.Struct, array_like=True):
    x: dict[str, Value]
    prediction: float | None
    spread: float | None
    rest: bytes = b""  # of what was served


_decode = msgspec.json.Decoder(Pending).decode


def pending_rows(model: Model, batch: Batch, result: Forecast) -> Rows:
    stamp, served = secrets.token_hex(STAMP_LENGTH // 2), promised(model, batch.block, result)
    served[:, ASKED] += model.numbering.forgotten  # as a number, which a forgetting leaves right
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
    batch = _read(model, waiting)
    batch.block.targets, batch.block.weights = labels.block.targets, labels.block.weights
    batch.row_numbers, batch.own_ids = labels.row_numbers, labels.ids
    rests = [np.frombuffer(row.rest, STORED) for row in waiting]
    served = np.full((2 + max(map(len, rests)), len(waiting)), np.nan)
    served[:2] = np.array([(row.prediction, row.spread) for row in waiting], float).T
    for column, rest in enumerate(rests):
        served[2 : 2 + len(rest), column] = rest
    for asked in served[ASKED : ASKED + 1]:
        known = ~np.isnan(asked)
        asked[known] = model.numbering.places(asked[known])
    return batch, served


def passing(model: Model, rows: dict[str, bytes], test: RowTest) -> list[str]:
    """The ids of the rows that pass."""
    if not rows:
        return []
    block = _read(model, [_decode(row[STAMP_LENGTH:]) for row in rows.values()]).block
    block.targets = np.full(block.rows, np.nan)
    return [*compress(rows, test(model, model.conformed(block)[0]))]


def _read(model: Model, waiting: list[Pending]) -> Batch:
    reading = msgspec.structs.replace(model.reading(learning=False), decimal=".")
    return read_records([{"x": row.x} for row in waiting], reading)


def only_waiting(labels: Batch, waits: Sequence[object]) -> tuple[Batch, list[int], list[str]]:
    """The first label of each id that waits, the positions of those, and the others' ids."""
    firsts = {
        label: place for place, label in reversed(list(enumerate(labels.ids))) if waits[place]
    }
    kept, count = np.array(sorted(firsts.values()), int), len(waits) + len(labels.skipped)
    places = np.delete(np.arange(count), list(labels.skipped))
    block = Block(Header((), b""), len(kept), NO_FLOATS, targets=labels.block.targets[kept])
    block.weights = labels.block.weights[kept] if len(labels.block.weights) else NO_FLOATS
    numbers = np.array(labels.row_numbers or range(1, count + 1))[kept].tolist()
    skipped = np.delete(np.arange(count), places[kept]).tolist()
    batch = Batch(block, False, skipped, [labels.ids[place] for place in kept], numbers)
    others = [label for place, label in enumerate(labels.ids) if firsts.get(label) != place]
    return batch, kept.tolist(), others
