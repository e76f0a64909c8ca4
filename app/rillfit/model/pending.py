"""Rows that were predicted under an id, and wait for their labels."""

from collections import Counter
from itertools import compress

import msgspec
import numpy as np

from rillfit.arrays import NO_FLOATS, Floats
from rillfit.design.block import Block, Header, Kind
from rillfit.errors import InvalidInput
from rillfit.model import packing
from rillfit.model.forecast import Forecast, promised
from rillfit.model.matching import RowTest
from rillfit.model.model import Model
from rillfit.reading.conform import without_sentinels
from rillfit.reading.readers import read_records
from rillfit.reading.reading import Batch, Reading
from rillfit.reading.values import shown
from rillfit.scoring.promise import ASKED

Rows = dict[str, bytes]  # by id


def pending_rows(model: Model, batch: Batch, result: Forecast) -> Rows:
    served = promised(model, batch.block, result)
    served[:, ASKED] += model.numbering.forgotten  # as a number, which a forgetting leaves right
    return dict(zip(batch.ids, packing.encoded(batch.block, served), strict=True))


def labelled(model: Model, labels: Batch, rows: list[bytes]) -> tuple[Batch, Floats]:
    """The rows as samples, and a column of what was served for each."""
    if len(set(labels.ids)) < len(labels.ids):
        twice = Counter(labels.ids).most_common(1)[0][0]
        raise InvalidInput(f"The id {shown(twice)} has two labels in this request. Send it once.")
    block, served = _read(model, rows)
    block.targets, block.weights = labels.block.targets, labels.block.weights
    if served.shape[1] > ASKED:  # format 1 did not keep it
        asked = served[:, ASKED]
        known = ~np.isnan(asked)
        asked[known] = model.numbering.places(asked[known])
    return Batch(block, row_numbers=labels.row_numbers, own_ids=labels.ids), served.T


def passing(model: Model, rows: Rows, test: RowTest) -> list[str]:
    """The ids of the rows that pass."""
    if not rows:
        return []
    block = _read(model, [*rows.values()]).block
    block.targets = np.full(block.rows, np.nan)
    return [*compress(rows, test(model, model.conformed(block)[0]))]


def _read(model: Model, rows: list[bytes]) -> packing.Table:
    """As the model would read them now, which takes reading them again if they hold any news."""
    reading = msgspec.structs.replace(model.reading(learning=False), decimal=".")
    if (table := packing.as_table(rows)) and _is_familiar(table.block.header, reading):
        sentinels = reading.missing_values  # which may have been named since
        return (
            table._replace(block=without_sentinels(table.block, sentinels)) if sentinels else table
        )
    xs, served = packing.as_features(rows)
    return packing.Table(read_records([{"x": x} for x in xs], reading).block, served)


def _is_familiar(header: Header, reading: Reading) -> bool:
    """Whether the model has these features as these kinds, and spells these levels so."""
    for name, kind in zip(header.names, header.kinds, strict=True):
        if name in reading.ignore or kind not in (Kind.OFFSET, reading.kinds.get(name)):
            return False
        levels = header.levels if kind == Kind.CATEGORY else ()
        if any(reading.known.level(name, level) not in (None, level) for level in levels):
            return False
    return len({*map(str.casefold, header.levels)}) == len(header.levels)


def only_waiting(labels: Batch, waits: bytes) -> tuple[Batch, list[str]]:
    """The first label of each id that waits, and the others' ids."""
    waiting, kept, others = {*compress(labels.ids, waits)}, [], []
    for place, label in enumerate(labels.ids):
        if label in waiting:
            waiting.remove(label)
            kept.append(place)
        else:
            others.append(label)
    targets, weights = labels.block.targets, labels.block.weights
    block = Block(Header((), b""), len(kept), NO_FLOATS, targets=targets[kept])
    block.weights = weights[kept] if len(weights) else NO_FLOATS
    positions = np.arange(len(waits) + len(labels.skipped))  # in the request
    taken = np.delete(positions, [*labels.skipped])[kept]
    numbers = np.array(labels.row_numbers or positions + 1)[kept].tolist()
    ids = [labels.ids[place] for place in kept]
    return Batch(block, False, np.delete(positions, taken).tolist(), ids, numbers), others
