"""Cells as numbers or dates, with one unit and one notation for the whole column."""

import math

import msgspec

from rillfit import limits
from rillfit.design.block import Kind
from rillfit.reading.amounts import POINT_CURRENCIES, SCALED, is_currency, same_unit
from rillfit.reading.columns.cells import (
    AS_CATEGORY,
    STATE_DATE_FORMAT,
    STATE_DECIMAL,
    Cells,
    Column,
    is_label,
)
from rillfit.reading.reading import UNSURE, Entangled, NewUnit, Reading
from rillfit.reading.values import (
    MISSING,
    Form,
    Value,
    required_sides,
    shown,
)

DECIMAL_MARKS = (".", ",")
_FEWEST_AMOUNTS = 3  # fewer values like `4 door` are more likely labels than measurements
_DASHES = ("-", "–", "—")
_ZERO = Value(Form.NUMBER, (0.0, 0.0))


def with_amounts(
    cells: Cells, values: list[Value], kind: Kind | None, reading: Reading
) -> list[Value]:
    """Words become numbers where their column shows them to be: 5K, `4 cores`, a dash for 0."""
    words = {value for value in values if value.form is Form.WORD}
    if not words:
        return values
    units = {value.unit for value in values if value.form is Form.NUMBER and value.unit}
    if reading.unrelated and (kind is not None or units or any(word.unit for word in words)):
        raise Entangled
    if cells.name in reading.units:
        units = {reading.units[cells.name]}
    elif len(only := {word.unit for word in words}) == 1:
        among_numbers = kind is Kind.NUMBER or any(value.form is Form.NUMBER for value in values)
        if len(words) >= _FEWEST_AMOUNTS or (among_numbers and only == {SCALED}):
            units |= only
    in_accounts = any(map(is_currency, units)) or any(
        value.form is Form.NUMBER and str(cell).rstrip().endswith(")")
        for cell, value in zip(cells.raw, values, strict=True)
    )

    def resolved(cell: object, value: Value) -> Value:
        if value.unit and any(same_unit(value.unit, unit) for unit in units):
            return msgspec.structs.replace(value, form=Form.NUMBER)
        return _ZERO if in_accounts and str(cell).strip() in _DASHES else value

    pairs = zip(cells.raw, values, strict=True)
    return [resolved(cell, value) if value.form is Form.WORD else value for cell, value in pairs]


def quantity(cells: Cells, values: list[Value], kind: Kind, reading: Reading) -> Column:
    _require_one_unit(cells, values, reading)
    sides: dict[Form, int] = {}
    numbers = []
    for position, value in enumerate(values):
        number, other = value.readings
        if value is not MISSING:
            if value.form is Form.WORD or (value.form is Form.CLOCK and kind is Kind.DATE):
                raise cells.unreadable(position, Value(Form.WORD), reading)
            if number != other:
                if value.form not in sides:
                    sides[value.form] = _side(cells, values, value.form, reading)
                number = value.readings[sides[value.form]]
            misplaced = value.form is Form.DATE and is_label(cells.name, reading)
            if number is None or abs(number) > limits.MAGNITUDE or misplaced:
                raise cells.unreadable(position, value, reading)
        numbers.append(math.nan if number is None else number)
    offsets = [value.offset for value in values] if kind is Kind.DATE else []
    return Column(kind, numbers, offsets=offsets if any(offsets) else None)


def _require_one_unit(cells: Cells, values: list[Value], reading: Reading) -> None:
    """A bare number is in the column's unit, but beside 12% it could be 0.12 or 12."""
    units = [value.unit if value.form is Form.NUMBER else "" for value in values]
    if not any(units):
        return
    first = reading.units.get(cells.name) or next(filter(None, units))
    for unit in dict.fromkeys(filter(None, units)):
        if not same_unit(unit, first):
            problem = f"is in {shown(unit)}, but the column is in {shown(first)}. Use one unit"
            raise cells.refusal(units.index(unit), f"{problem}, {AS_CATEGORY}.", "mixed_units")
    for position, value in enumerate(values) if first == "%" else ():
        if value.form is Form.NUMBER and not value.unit and 0 < abs(value.readings[0] or 0) < 1:
            raise cells.refusal(position, "has no %, unlike the rest. Use one form throughout.")
    if reading.learning and cells.name not in reading.units:
        if reading.findings is None:
            raise NewUnit(f"{shown(cells.name)} has a unit that is new to the model.")
        reading.findings.units[cells.name] = first


def _side(cells: Cells, values: list[Value], form: Form, reading: Reading) -> int:
    """Which of their two readings a column's numbers, or its dates, take."""
    if form is Form.NUMBER and reading.decimal in DECIMAL_MARKS:
        return DECIMAL_MARKS.index(reading.decimal)
    if reading.unrelated:
        raise Entangled
    settled = reading.findings.sides if reading.findings is not None else {}
    key = f"{form.name} {cells.name}"
    if key not in settled:
        settled[key] = _shown_side(cells, values, form, reading)
    return settled[key]


def _shown_side(cells: Cells, values: list[Value], form: Form, reading: Reading) -> int:
    alike = [(position, value) for position, value in enumerate(values) if value.form is form]
    required = required_sides(value for _, value in alike)
    if required:
        return min(required)
    for position, value in alike:
        if value.readings[0] == value.readings[1]:
            continue
        if form is Form.DATE:
            problem = f"may have the day or the month first. {STATE_DATE_FORMAT}."
            raise cells.refusal(position, problem, "needs_date_format")
        has_comma = "," in str(cells.raw[position])
        if has_comma and value.unit in POINT_CURRENCIES:
            continue
        is_other_money = is_currency(value.unit) and value.unit not in POINT_CURRENCIES
        if reading.decimal == UNSURE or has_comma or is_other_money:
            problem = f"may be {value.readings[0]:g} or {value.readings[1]:g}. {STATE_DECIMAL}"
            raise cells.refusal(position, problem, "needs_decimal")
    return 0
