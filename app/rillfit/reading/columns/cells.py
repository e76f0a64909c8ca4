"""The raw values under one name, the column that they become, and what is wrong with one."""

from collections.abc import Sequence
from functools import lru_cache

import msgspec

from rillfit import limits
from rillfit.arrays import Floats
from rillfit.design.block import Kind
from rillfit.errors import InvalidInput
from rillfit.reading import dates
from rillfit.reading.reading import Reading
from rillfit.reading.values import (
    MISSING,
    Form,
    Value,
    level_text,
    read_value,
    shown,
)

AS_CATEGORY = 'or give the feature {"type": "category"} in the settings'
STATE_DATE_FORMAT = "State the format, such as date_format=%d/%m/%Y"
STATE_DECIMAL = "State the decimal mark with decimal=. or decimal=,"


class Cells(msgspec.Struct, gc=False):
    """The raw values under one name, and the row that each is in."""

    name: str
    raw: Sequence[object]
    rows: Sequence[int]

    def refusal(self, position: int, problem: str, code: str = "bad_value") -> InvalidInput:
        row, cell = int(self.rows[position]), self.raw[position]
        value = cell[: limits.NAME_LENGTH] if isinstance(cell, str) else shown(cell)
        message = f"Row {row}, {shown(self.name)}: {shown(cell)} {problem}"
        return InvalidInput(message, code, row=row, column=self.name, value=value)

    def unreadable(self, position: int, value: Value, reading: Reading) -> InvalidInput:
        return self.refusal(position, *_problem(value, reading, self.name))


class Column(msgspec.Struct, gc=False):
    kind: Kind | None  # None when every value is missing
    values: Sequence[float] | Floats  # NaN where missing; for a category, indices into `levels`
    levels: Sequence[str] = ()
    offsets: Sequence[float] | Floats | None = None  # None unless some date is off UTC
    complete: bool = False  # known to have no missing value


def value_of(cell: object, kind: Kind | None, reading: Reading) -> Value:
    """In the reading's date format, and missing if it is one of the stated sentinels."""
    if reading.date_format and dates.spells_digits(reading.date_format):
        value = _digits_value(cell, kind, reading.date_format)
    else:
        value = read_value(cell, reading.date_format)
    return MISSING if reading.missing_values and _is_sentinel(cell, value, reading) else value


def _digits_value(cell: object, kind: Kind | None, date_format: str) -> Value:
    """A format such as %Y%m%d claims only the numbers that it spells digit for digit."""
    text = level_text(cell) if isinstance(cell, str | int | float) else ""
    moment = None if kind is Kind.NUMBER else dates.formatted_moment(text, date_format)
    if moment and moment.strftime(date_format) == text:
        return read_value(text, date_format)
    return read_value(cell)


def _is_sentinel(cell: object, value: Value, reading: Reading) -> bool:
    stated, side = sentinels(reading), int(reading.decimal == ",")
    if isinstance(cell, str) and cell.strip() in stated:
        return True
    return value.form is Form.NUMBER and _either_reading(value, side) in stated


def sentinels(reading: Reading) -> frozenset[float | str]:
    return _stated_sentinels(tuple(reading.missing_values))


def stated_numbers(missing_values: Sequence[float | str]) -> list[float]:
    return [item for item in _stated_sentinels(tuple(missing_values)) if not isinstance(item, str)]


@lru_cache(maxsize=64)
def _stated_sentinels(stated: tuple[float | str, ...]) -> frozenset[float | str]:
    texts = {item.strip() for item in stated if isinstance(item, str)}
    values = (value for value in map(read_value, stated) if value.form is Form.NUMBER)
    numbers = {_either_reading(value, 0) for value in values}
    return frozenset(item for item in texts | numbers if item is not None)


def _either_reading(value: Value, side: int) -> float | None:
    return value.readings[side if value.readings[side] is not None else 1 - side]


def is_label(name: str, reading: Reading) -> bool:
    return name in (reading.target, reading.weight) and name not in reading.kinds


def _problem(value: Value, reading: Reading, name: str) -> tuple[str, str]:
    """What is wrong, and its code."""
    readings = [number for number in value.readings if number is not None]
    if value.form is Form.NESTED:
        return "is nested. Give each value a name of its own, or list it in ignore=.", "bad_value"
    if is_label(name, reading) and (value.form is Form.DATE or not readings):
        return "is not a number. Correct it, or list it in missing_values.", "not_a_number"
    if value.form is Form.DATE:
        problem = (
            f"is not a date in the column's format. Correct it. {STATE_DATE_FORMAT}, if need be."
        )
        return problem, "needs_date_format"
    if any(abs(number) > limits.MAGNITUDE for number in readings):
        problem = f"is infinite or beyond ±{limits.MAGNITUDE:g}. Rescale it, or leave it out."
        return problem, "bad_value"
    if readings:
        problem = (
            f"has another decimal mark than the other numbers. Use one throughout. {STATE_DECIMAL}"
        )
        return problem, "needs_decimal"
    problem = f"is not a number or a date. Correct it, list it in missing_values, {AS_CATEGORY}."
    return problem, "not_a_number"
