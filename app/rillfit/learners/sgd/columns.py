"""What SGD knows of each column, and the list of those that a step moves."""

from typing import Annotated

from rillfit.arrays import Floats
from rillfit.compiled import inlined
from rillfit.learners.rows import Row
from rillfit.state import Record, Records

EXPERTS = 4
WILD_START = 1e4  # times the next value; less would also restart sound columns that are skewed
SMALLEST_VARIANCE = 1e-140


class SgdColumn(Record):
    weights: Annotated[Floats, EXPERTS]
    count: float  # this and the next two are of its non-zero values
    average: float
    variance: float
    place: int  # in the list, from 1, if the column is common; else 0
    muted: int  # a fit dropped it


class Listed(Record):
    """Between rows only common columns are listed: a centred column moves even when absent."""

    column: int
    value: float
    centre: float
    direction: float  # (value − centre) / variance
    precision: float
    novelty: float  # 1 / the rows that had the column


@inlined
def list_row(columns: Records[SgdColumn], listing: Records[Listed], listed: int, row: Row) -> int:
    """Add the row's non-zeros to the common columns; returns how many are listed then."""
    for entry in range(len(row.values)):
        column = columns[row.columns[entry]]
        if row.values[entry] != 0.0 and not column.muted:
            place = column.place - 1
            if place < 0:
                place, listed = listed, listed + 1
            listing[place].column, listing[place].value = row.columns[entry], row.values[entry]
    return listed


@inlined
def standardise(listed: Listed, column: SgdColumn, rows: float, levels_count: bool) -> None:
    """Scale by the earlier `rows` alone, so that an unusual value takes the blame for its error."""
    count, mean = column.count, column.average
    centre, variance = 0.0, column.variance + mean * mean
    if column.place:
        absent = (rows - count) * (1.0 / max(rows, 1.0))
        centre = mean - absent * mean
        variance = (1.0 - absent) * (column.variance + absent * mean * mean)
    elif count < 3.0:
        # Two values say little of a scale, but a 1 is most likely a level of a category.
        variance = 1.0 if listed.value == 1.0 and levels_count else 0.0
    else:
        # Too small a scale does lasting harm, so one from few values is taken larger.
        variance += 20.0 * column.variance / count
    listed.centre = centre
    listed.precision = 1.0 / variance if variance > SMALLEST_VARIANCE else 0.0
    listed.direction = (listed.value - centre) * listed.precision
    listed.novelty = 1.0 / (count + 1.0)


@inlined
def count_value(column: SgdColumn, value: float) -> None:
    """The running mean and variance (Welford 1962). A wild first value or two do not count."""
    if column.count < 3.0 and WILD_START * abs(value) < abs(column.average):
        column.count = column.variance = column.average = 0.0
    column.count += 1.0
    rate, deviation = 1.0 / column.count, value - column.average
    column.average += rate * deviation
    column.variance = (column.variance + rate * deviation * deviation) * (1.0 - rate)


@inlined
def keep_common(columns: Records[SgdColumn], listing: Records[Listed], least_count: float) -> int:
    """Count the listed values, and keep the columns seen more often than `least_count`."""
    kept = 0
    for place in range(len(listing)):
        number, value = listing[place].column, listing[place].value
        column = columns[number]
        if value != 0.0:
            count_value(column, value)
        column.place = 0
        if column.count > least_count:
            listing[kept].column, listing[kept].value = number, 0.0
            kept += 1
            column.place = kept
    return kept
