"""Retained samples as users see them: as rows, or plotted against one feature."""

from datetime import UTC, datetime, timedelta, timezone

import msgspec
import numpy as np

from rillfit.arrays import Floats
from rillfit.errors import InvalidInput
from rillfit.features.block import Block, Kind
from rillfit.features.values import shown
from rillfit.model.description import weightiest
from rillfit.model.model import Model
from rillfit.model.retained import Run, table_of

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
PLOTTED_SAMPLES = 1000

Value = float | str


class Sample(msgspec.Struct):
    n: int
    x: dict[str, Value]
    y: float
    weight: float
    outlier: bool


class Plot(msgspec.Struct):
    """With other features, `y` and `fitted` are adjusted to the average effect of those."""

    feature: str | None
    type: str | None
    adjusted: bool = False
    n: list[int] = []
    x: list[Value] = []
    y: list[float] = []
    fitted: list[float] = []
    outlier: list[bool] = []


def samples_of(runs: list[Run], rejected: Floats) -> list[Sample]:
    samples: list[Sample] = []
    for first, block, _ in runs:
        numbers = np.arange(first, first + block.rows)
        columns = numbers, block.targets, block.weights_or_ones(), np.isin(numbers, rejected)
        rows = zip(feature_rows(block), *(column.tolist() for column in columns), strict=True)
        samples += [Sample(n, x, y, weight, outlier) for x, n, y, weight, outlier in rows]
    return samples


def plot(model: Model, runs: list[Run], name: str | None) -> Plot:
    """The data and the fit along one feature: by default, that of the weightiest column."""
    layout = model.layout
    if name is None and layout.width > model.settings.intercept:
        name = layout.names[layout.owners[weightiest(model, 1)[0]]]
    if name is None:
        return Plot(None, None)
    if name not in layout.index:
        raise InvalidInput(f"The model has no feature {shown(name)} to plot. Name one that it has.")
    values = {
        first + row: x[name]
        for first, block, _ in runs
        for row, x in enumerate(feature_rows(model.conformed(block)[0], only=name))
        if name in x
    }
    table = table_of(model, runs)
    table = table.where(np.isin(table.numbers, list(values)))
    own = layout.columns_of([layout.index[name]])
    others = table.x @ (model.weights() * ~own)
    typical = np.median(others) if len(others) else 0.0
    numbers = table.numbers.astype(int).tolist()
    return Plot(
        name, layout.kinds[name].name.lower(), len(layout.names) > 1, numbers,
        [values[number] for number in numbers], (table.targets - (others - typical)).tolist(),
        (table.x @ (model.weights() * own) + typical).tolist(),
        np.isin(table.numbers, model.state.rejected).tolist(),
    )  # fmt: skip


def feature_rows(block: Block, only: str | None = None) -> list[dict[str, Value]]:
    header = block.header
    slots, present = block.entry_slots(), ~np.isnan(block.values)
    if only is not None:
        present &= np.isin(slots, [slot for slot, name in enumerate(header.names) if name == only])
    entries = zip(
        block.entry_rows()[present].tolist(), slots[present].tolist(), block.values[present].tolist(),
        strict=True,
    )  # fmt: skip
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
        moment = EPOCH + timedelta(days)
        return moment.astimezone(timezone(timedelta(minutes=round(offset * 1440)))).isoformat()
    except (OverflowError, ValueError):  # a date feature also takes plain numbers
        return days
