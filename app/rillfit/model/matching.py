"""Choosing samples by their values."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np
from msgspec.structs import replace

from rillfit.arrays import Mask
from rillfit.design.block import Block, Kind
from rillfit.errors import InvalidInput
from rillfit.model.model import Model
from rillfit.reading.objects.records import records_batch
from rillfit.reading.readers import read_records
from rillfit.reading.values import shown

RowTest = Callable[[Model, Block], Mask]  # of a block as the model would have read it


def matching(where: Mapping[str, Sequence[object]]) -> RowTest:
    """Rows that have, in every one of these columns, one of its values. None is a missing one."""
    read: dict[str, tuple[str, list[float | str]]] = {}

    def test(model: Model, block: Block) -> Mask:
        passed = np.ones(block.rows, bool)
        for key, values in where.items():
            read[key] = read.get(key) or _as_read(model, key, values)
            passed &= _has_any(block, *read[key])
        return passed

    return test


def _as_read(model: Model, key: str, values: Sequence[object]) -> tuple[str, list[float | str]]:
    """The feature's name, or nothing for the target; and each value as a sample would hold it."""
    reading = model.reading(learning=True)
    if key not in reading.kinds and key in ("y", reading.target):
        targets = records_batch([{"x": {}, "y": value} for value in values], reading).block.targets
        return "", [*targets.tolist()]
    rows = [{"x": {key: value}} for value in values]
    block = read_records(rows, replace(reading, learning=False)).block
    name = block.header.names[0] if block.header.names else key
    if name not in reading.kinds:
        raise InvalidInput(
            f"The model has no feature {shown(key)} to choose samples by. Name one that it has.",
            code="no_feature",
            column=key,
        )
    column = block.times(name) if not block.header.levels else block.column(0)
    levels = block.header.levels
    return name, [levels[int(v)] if levels and not np.isnan(v) else v for v in column.tolist()]


def _has_any(block: Block, name: str, values: list[float | str]) -> Mask:
    header, wanted = block.header, [value for value in values if isinstance(value, float)]
    if not name:
        return np.isin(block.targets, wanted)
    column = np.full(block.rows, np.nan)
    if name in header.names:
        column = block.column(slot := header.names.index(name))
        if header.kinds[slot] == Kind.CATEGORY:
            texts = set(values)
            wanted += [code for code, level in enumerate(header.levels) if level in texts]
    return np.asarray(np.isin(column, wanted) | (np.isnan(column) & np.isnan(wanted).any()))
