"""A data frame, from any kind of file, read as a block."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, count, takewhile
from operator import not_

import numpy as np
import polars as pl

from rillfit import limits
from rillfit.arrays import Floats, Mask
from rillfit.design.block import Block, Kind
from rillfit.errors import InvalidInput
from rillfit.reading import dates, roles
from rillfit.reading.assembly import dense_block, name_order, no_more_rows, require_distinct
from rillfit.reading.cells import Cells, Column, is_label, stated_numbers
from rillfit.reading.columns import read_column
from rillfit.reading.names import respellings
from rillfit.reading.reading import Batch, Findings, Reading
from rillfit.reading.values import MISSING_WORDS, Form, feature_name, read_value, shown, tidy

_FEW_ROWS = 500  # below this, finding the distinct values costs more than it saves
_INDEX_ROWS = 64  # that show what an unnamed index holds
_TICKS_A_DAY = {"day": 1.0, "ms": 86_400e3, "us": 86_400e6, "ns": 86_400e9}
_FARTHEST_DAY = 2_932_897  # the end of the year 9999
INDEX_NAME = re.compile(r"Unnamed: 0|__index_level_\d+__")  # as pandas writes an unnamed index
_TOTAL = re.compile(r"(grand |sub-?)?(totals?|sum)\W*", re.IGNORECASE)


@dataclass
class TableRows:
    """A `roles.Submission`."""

    rows: Sequence[int]
    table: dict[str, pl.Series]
    names: roles.Names

    def features(self, reading: Reading) -> Block:
        names = self.table.keys() - self.names.values() - roles.passed_over(reading)
        names = set() if reading.labels else names
        columns = {
            name: typed_column(self.table[name], self.rows, reading.kinds.get(name), reading)
            for name in sorted(names, key=name_order)
        }
        return dense_block(columns, len(self.rows))

    def column(self, role: roles.Role, kind: Kind, reading: Reading) -> Column:
        name = self.names[role]
        column = typed_column(self.table[name], self.rows, kind, reading)
        if role == "target":
            labels = name, self.names.get("id")
            others = [self.table[key] for key in self.table if key not in labels]
            _refuse_total_row(others, np.asarray(column.values), reading.findings or Findings())
        return column

    def raw(self, role: roles.Role) -> Sequence[object]:
        return self.table[self.names[role]].to_list()

    def only(self, kept: Mask) -> "TableRows":
        mask = pl.Series(kept)
        table = {name: series.filter(mask) for name, series in self.table.items()}
        return TableRows((np.flatnonzero(kept) + self.rows[0]).tolist(), table, self.names)


def table_batch(header: Sequence[str], frame: pl.DataFrame, reading: Reading) -> Batch:
    if frame.is_empty():
        return no_more_rows(reading)
    table = named_columns(header, frame, reading)
    names = {
        role: name for role, name in roles.of_flat_row(table, reading).items() if name in table
    }
    if reading.learning and "target" not in names:
        raise roles.no_target([tidy(name) for name in header if name.strip()], reading)
    if not reading.learning and "id" in names and not table["id"].count():
        del names["id"], table["id"]
    rows = range(reading.first_row, reading.first_row + frame.height)
    return roles.read_batch(TableRows(rows, table, names), reading)


def named_columns(
    header: Sequence[str], frame: pl.DataFrame, reading: Reading
) -> dict[str, pl.Series]:
    """The columns by the names that they go by, without row labels and unnamed empty ones."""
    names = [tidy(name) for name in header]
    require_distinct([name for name in names if name])
    stated = [reading.target, *filter(None, [reading.weight]), *reading.ignore]
    usual = respellings([name for name in names if name], [set(names)], stated, reading)
    unnamed = len([*takewhile(not_, names)])
    table: dict[str, pl.Series] = {}
    for position, (name, series) in enumerate(zip(names, frame, strict=True)):
        if not name and gaps(series).all():
            continue
        is_index = INDEX_NAME.fullmatch(name) if name else position < unnamed
        if is_index and name not in stated and name not in reading.kinds:
            form = _index_form(series)
            if form is Form.DATE:
                name = next(_free_names({*map(str.casefold, names), *table}))
            elif form is not Form.NUMBER:
                reading.pass_over(f"the row labels in column {position + 1}")
                continue
        if not name:
            raise InvalidInput(
                f"Column {position + 1} has values but no name. Name it or remove it.", "bad_name"
            )
        name = usual.get(name, name)
        table[name] = series.alias(feature_name(name))
    return table


def _index_form(series: pl.Series) -> Form:
    """Dates are worth learning, and fractions may be a measurement. All else labels rows."""
    if series.dtype in (pl.Date, pl.Datetime):
        return Form.DATE
    values = [read_value(cell) for cell in series.head(_INDEX_ROWS).to_list()]
    if any(value.form is Form.DATE for value in values):
        return Form.DATE
    numbers = [value.readings[0] or 0.0 for value in values if value.form is Form.NUMBER]
    return Form.WORD if all(number.is_integer() for number in numbers) else Form.NUMBER


def _free_names(taken: set[str]) -> Iterator[str]:
    names = chain(["time"], (f"time {number}" for number in count(2)))
    return (name for name in names if name not in taken)


def first_cells(series: pl.Series, count: int) -> list[object]:
    """For a person to look at. Dates come as text, since Python's cannot hold every one."""
    with suppress(pl.exceptions.PolarsError, pl.exceptions.PanicException):
        head = series.head(count)
        return (head if head.dtype.is_float() else head.cast(pl.String)).to_list()
    return []


def gaps(series: pl.Series) -> pl.Series:
    if series.dtype == pl.String:
        return (series.str.strip_chars() == "").fill_null(True)
    return series.is_null()


def _refuse_total_row(others: list[pl.Series], targets: Floats, findings: Findings) -> None:
    """It is the last row with a target. Earlier pieces of the file count towards the sum."""
    present = ~np.isnan(targets)
    last = len(targets) - 1 - int(present[::-1].argmax())
    total = findings.total + float(np.sum(targets, where=present))
    for series in others:
        label = series[last] if series.dtype == pl.String else None
        if label and _TOTAL.fullmatch(label.strip()) and findings.rows + last >= 2:
            adds_up = np.isclose(total - targets[last], targets[last], rtol=1e-3)
            has_gaps = any(gaps(other.slice(last, 1)).item() for other in others)
            if adds_up or (has_gaps and (series == label).sum() == 1):
                row = findings.rows + last + 1
                raise InvalidInput(
                    f"Row {row} holds totals ({shown(label)}), not a sample. Remove it.",
                    "bad_row",
                    row=row,
                )
    findings.total = total


def needs_spelling(kind: Kind | None, reading: Reading) -> bool:
    """Whether a column's numbers must be read as they are written, and not as floats."""
    may_be_dates = dates.spells_digits(reading.date_format)
    return kind is Kind.CATEGORY or (may_be_dates and kind is not Kind.NUMBER)


def typed_column(
    series: pl.Series, rows: Sequence[int], kind: Kind | None, reading: Reading
) -> Column:
    dtype = series.dtype
    if series.is_empty():
        return Column(None, [])
    if dtype.is_nested() or dtype in (pl.Binary, pl.Object, pl.Duration):
        raise InvalidInput(
            f"The column {shown(series.name)} holds neither numbers, dates nor text. Convert it,"
            " or list it in ignore=.",
            "bad_column",
            column=series.name,
        )
    if dtype in (pl.Date, pl.Datetime):
        _require_calendar_range(series, rows)
        if kind is not Kind.CATEGORY and not is_label(series.name, reading):
            return _moments(series, kind)
    if (dtype.is_numeric() or dtype == pl.Boolean) and not needs_spelling(kind, reading):
        floats = series if dtype == pl.Float64 else series.cast(pl.Float64)
        return _numbers(floats, rows, kind, reading)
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
        values = np.where(np.isin(values, stated_numbers(reading.missing_values)), np.nan, values)
    largest = max(np.fmax.reduce(values), -np.fmin.reduce(values))
    if largest > limits.MAGNITUDE:
        position = int(np.argmax(np.abs(values) > limits.MAGNITUDE))
        read_column(Cells(series.name, [float(values[position])], [rows[position]]), kind, reading)
    return Column(None if np.isnan(largest) else kind or Kind.NUMBER, values)


def _require_calendar_range(series: pl.Series, rows: Sequence[int]) -> None:
    ticks_a_day = _TICKS_A_DAY[getattr(series.dtype, "time_unit", "day")]
    far = np.abs(series.to_physical().to_numpy() / ticks_a_day) > _FARTHEST_DAY
    if far.any():
        row = rows[int(far.argmax())]
        raise InvalidInput(
            f"Row {row}, {shown(series.name)}: the date is millennia away."
            " Check the column's time unit.",
            "bad_value",
            row=row,
            column=series.name,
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
