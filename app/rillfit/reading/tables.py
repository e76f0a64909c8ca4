"""A data frame, from any kind of file, read as a block."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from rillfit import limits
from rillfit.arrays import Mask
from rillfit.design.block import Block, Kind
from rillfit.errors import InvalidInput
from rillfit.reading import dates, roles
from rillfit.reading.assembly import dense_block, name_order, no_rows, require_distinct
from rillfit.reading.columns import Cells, Column, is_label, read_column, sentinels
from rillfit.reading.reading import Batch, Reading
from rillfit.reading.values import MISSING_WORDS, feature_name, shown, tidy

_FEW_ROWS = 500  # below this, finding the distinct values costs more than it saves
_TICKS_A_DAY = {"day": 1.0, "ms": 86_400e3, "us": 86_400e6, "ns": 86_400e9}
_FARTHEST_DAY = 2_932_897  # the end of the year 9999
_INDEX_NAMES = ("", "Unnamed: 0", "__index_level_0__")  # as pandas writes its row index
_TOTAL = re.compile(r"(grand |sub-?)?(totals?|sum)\W*", re.IGNORECASE)


@dataclass
class TableRows:
    """A `roles.Submission`."""

    rows: Sequence[int]
    table: dict[str, pl.Series]
    names: roles.Names

    def features(self, reading: Reading) -> Block:
        names = self.table.keys() - self.names.values() - roles.passed_over(reading)
        columns = {
            name: _column(self.table[name], self.rows, reading.kinds.get(name), reading)
            for name in sorted(names, key=name_order)
        }
        return dense_block(columns, len(self.rows))

    def column(self, role: roles.Role, kind: Kind, reading: Reading) -> Column:
        name = self.names[role]
        column = _column(self.table[name], self.rows, kind, reading)
        if role == "target":
            labels = name, self.names.get("id")
            _refuse_total_row([self.table[key] for key in self.table if key not in labels], column)
        return column

    def raw(self, role: roles.Role) -> Sequence[object]:
        return self.table[self.names[role]].to_list()

    def only(self, kept: Mask) -> "TableRows":
        mask = pl.Series(kept)
        table = {name: series.filter(mask) for name, series in self.table.items()}
        return TableRows((np.flatnonzero(kept) + 1).tolist(), table, self.names)


def table_batch(header: Sequence[str], frame: pl.DataFrame, reading: Reading) -> Batch:
    if frame.is_empty():
        raise no_rows()
    table = _named_columns(header, frame)
    names = {
        role: name for role, name in roles.of_flat_row(table, reading).items() if name in table
    }
    if reading.learning and "target" not in names:
        raise roles.no_target([tidy(name) for name in header if name.strip()], reading)
    if not reading.learning and "id" in names and not table["id"].count():
        del names["id"], table["id"]
    return roles.read_batch(TableRows(range(1, frame.height + 1), table, names), reading)


def _named_columns(names: Sequence[str], frame: pl.DataFrame) -> dict[str, pl.Series]:
    """The columns by name, without a row index and without those that are unnamed and empty."""
    require_distinct([tidy(name) for name in names if name.strip()])
    table = {}
    for position, (name, series) in enumerate(zip(map(tidy, names), frame, strict=True)):
        if name in _INDEX_NAMES and (name or position == 0) and _holds_whole_numbers(series):
            continue
        if name:
            table[name] = series.alias(feature_name(name))
        elif not gaps(series).all():
            raise InvalidInput(
                f"Column {position + 1} has values but no name. Name it or remove it."
            )
    return table


def _holds_whole_numbers(series: pl.Series) -> bool:
    if series.dtype == pl.String:
        series = series.str.strip_chars().cast(pl.Float64, strict=False)
    return series.dtype.is_numeric() and not series.has_nulls() and bool((series % 1 == 0).all())


def gaps(series: pl.Series) -> pl.Series:
    if series.dtype == pl.String:
        return (series.str.strip_chars() == "").fill_null(True)
    return series.is_null()


def _refuse_total_row(others: list[pl.Series], targets: Column) -> None:
    for series in others:
        label = series[-1] if series.dtype == pl.String else None
        if label and _TOTAL.fullmatch(label.strip()) and len(series) > 2:
            adds_up = np.isclose(np.nansum(targets.values[:-1]), targets.values[-1], rtol=1e-3)
            has_gaps = any(gaps(other.tail(1)).item() for other in others)
            if adds_up or (has_gaps and (series == label).sum() == 1):
                raise InvalidInput(
                    f"Row {len(series)} holds totals ({shown(label)}), not a sample. Remove it."
                )


def needs_spelling(kind: Kind | None, reading: Reading) -> bool:
    """Whether a column's numbers must be read as they are written, and not as floats."""
    may_be_dates = dates.spells_digits(reading.date_format)
    return kind is Kind.CATEGORY or (may_be_dates and kind is not Kind.NUMBER)


def _column(series: pl.Series, rows: Sequence[int], kind: Kind | None, reading: Reading) -> Column:
    dtype = series.dtype
    if dtype.is_nested() or dtype in (pl.Binary, pl.Object, pl.Duration):
        raise InvalidInput(
            f"The column {shown(series.name)} holds {dtype.base_type()} values. Convert it to"
            " numbers, dates or text, or list it in ignore=."
        )
    if dtype in (pl.Date, pl.Datetime):
        _require_calendar_range(series, rows)
        if kind is not Kind.CATEGORY and not is_label(series.name, reading):
            return _moments(series, kind)
    if (dtype.is_numeric() or dtype == pl.Boolean) and not needs_spelling(kind, reading):
        return _numbers(series.cast(pl.Float64), rows, kind, reading)
    series = series.cast(pl.String)
    if len(series) <= _FEW_ROWS:
        return read_column(Cells(series.name, series.to_list(), rows), kind, reading)
    numbers = None if needs_spelling(kind, reading) else _spelled_numbers(series, reading)
    if numbers is not None:
        return _numbers(numbers, rows, kind, reading)
    return _by_distinct_values(series, rows, kind, reading)


def _numbers(series: pl.Series, rows: Sequence[int], kind: Kind | None, reading: Reading) -> Column:
    values = series.to_numpy()
    if reading.missing_values:
        stated = [item for item in sentinels(reading) if not isinstance(item, str)]
        values = np.where(np.isin(values, stated), np.nan, values)
    largest = max(np.fmax.reduce(values), -np.fmin.reduce(values))
    if largest > limits.MAGNITUDE:
        position = int(np.argmax(np.abs(values) > limits.MAGNITUDE))
        read_column(Cells(series.name, [float(values[position])], [rows[position]]), kind, reading)
    return Column(None if np.isnan(largest) else kind or Kind.NUMBER, values)


def _require_calendar_range(series: pl.Series, rows: Sequence[int]) -> None:
    ticks_a_day = _TICKS_A_DAY[getattr(series.dtype, "time_unit", "day")]
    far = np.abs(series.to_physical().to_numpy() / ticks_a_day) > _FARTHEST_DAY
    if far.any():
        raise InvalidInput(
            f"Row {rows[int(far.argmax())]}, {shown(series.name)}: the date is millennia away."
            " Check the column's time unit."
        )


def _moments(series: pl.Series, kind: Kind | None) -> Column:
    values = series.dt.epoch("us").to_numpy() / _TICKS_A_DAY["us"]
    if series.null_count() == len(series):
        return Column(None, values)
    if kind is Kind.NUMBER or not getattr(series.dtype, "time_zone", None):
        return Column(Kind.DATE if kind is None else kind, values)
    shift = (series.dt.base_utc_offset() + series.dt.dst_offset()).dt.total_microseconds()
    offsets = shift.fill_null(0).to_numpy() / _TICKS_A_DAY["us"]
    return Column(Kind.DATE, values, offsets=offsets if offsets.any() else None)


def _spelled_numbers(series: pl.Series, reading: Reading) -> pl.Series | None:
    """A text column at once, if it holds only numbers that can be read in one way."""
    doubtful = {None: "", ".": "", ",": r"|\."}.get(reading.decimal, r"|\.\d{3}$")
    text = series.str.strip_chars().replace(["", *MISSING_WORDS], None)
    pointed = text.str.replace(",", ".", literal=True) if reading.decimal == "," else text
    numbers = pointed.cast(pl.Float64, strict=False)
    if numbers.null_count() > text.null_count() or text.str.contains(rf"^0\d+${doubtful}").any():
        return None
    return numbers


def _by_distinct_values(
    series: pl.Series, rows: Sequence[int], kind: Kind | None, reading: Reading
) -> Column:
    series = series.fill_null("")
    firsts = series.arg_unique()
    distinct = series.gather(firsts)
    codes = series.replace_strict(distinct, pl.int_range(len(firsts), eager=True)).to_numpy()
    cells = Cells(series.name, distinct.to_list(), [rows[first] for first in firsts.to_list()])
    column = read_column(cells, kind, reading)
    column.values = np.array(column.values, np.float64)[codes]
    if column.offsets is not None:
        column.offsets = np.array(column.offsets)[codes]
    return column
