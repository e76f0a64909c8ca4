"""A data frame, from any kind of file, read as a block."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, count, takewhile
from operator import not_

import numpy as np
import polars as pl

from rillfit.arrays import Floats, Mask
from rillfit.design.block import Block, Kind
from rillfit.errors import InvalidInput
from rillfit.reading import roles
from rillfit.reading.assembly import dense_block, name_order, no_more_rows, require_distinct
from rillfit.reading.columns.cells import Column
from rillfit.reading.names import respellings
from rillfit.reading.reading import Batch, Findings, Reading
from rillfit.reading.tables.series import gaps, typed_column
from rillfit.reading.values import Form, feature_name, read_value, shown, tidy

_INDEX_ROWS = 64  # that show what an unnamed index holds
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
