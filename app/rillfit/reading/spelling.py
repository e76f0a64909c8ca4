"""A block as the rows of values that would be read as it."""

from datetime import timedelta, timezone

import numpy as np

from rillfit.design.block import Block, Kind
from rillfit.reading.dates import EPOCH_UTC

Value = float | str


def feature_rows(block: Block, only: str | None = None) -> list[dict[str, Value]]:
    header = block.header
    slots, present = block.entry_slots(), ~np.isnan(block.values)
    if only is not None:
        present &= np.isin(slots, [slot for slot, name in enumerate(header.names) if name == only])
    parts = block.entry_rows(), slots, block.values
    entries = zip(*(part[present].tolist() for part in parts), strict=True)
    rows: list[dict[str, Value]] = [{} for _ in range(block.rows)]
    days: dict[tuple[int, str], float] = {}
    for row, slot, value in sorted(entries):
        name, kind = header.names[slot], header.kinds[slot]
        if kind == Kind.DATE:
            days[row, name] = value
            rows[row][name] = _timestamp(value, 0.0)
        elif kind == Kind.OFFSET and (row, name) in days:
            rows[row][name] = _timestamp(days[row, name], value)
        elif kind != Kind.OFFSET:
            rows[row][name] = header.levels[int(value)] if kind == Kind.CATEGORY else value
    return rows


def _timestamp(days: float, offset: float) -> Value:
    try:
        moment = EPOCH_UTC + timedelta(days)
        return moment.astimezone(timezone(timedelta(minutes=round(offset * 1440)))).isoformat()
    except (OverflowError, ValueError):  # a date feature also takes plain numbers
        return days
