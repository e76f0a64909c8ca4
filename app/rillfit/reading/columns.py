"""The one typing rule: all the values of a feature become a number, date or category column."""

import math
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import repeat
from typing import Any

import msgspec

from rillfit import limits
from rillfit.arrays import Floats
from rillfit.design.block import Kind
from rillfit.errors import InvalidInput
from rillfit.reading import dates
from rillfit.reading.amounts import POINT_CURRENCIES, SCALED, is_currency, same_unit
from rillfit.reading.known import is_word
from rillfit.reading.reading import UNSURE, Entangled, NewUnit, Reading
from rillfit.reading.values import (
    MISSING,
    Form,
    Value,
    level_text,
    read_level,
    read_value,
    required_sides,
    shown,
    text_fault,
)

DECIMAL_MARKS = (".", ",")
_AS_CATEGORY = 'or give the feature {"type": "category"} in the settings'
_FEWEST_AMOUNTS = 3  # fewer values like `4 door` are more likely labels than measurements
_DASHES = ("-", "–", "—")
_ZERO = Value(Form.NUMBER, (0.0, 0.0))
_DATE_FORMAT = "State the format, such as date_format=%d/%m/%Y"
_DECIMAL = "State the decimal mark with decimal=. or decimal=,"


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


class Column(msgspec.Struct, gc=False):
    kind: Kind | None  # None when every value is missing
    values: Sequence[float] | Floats  # NaN where missing; for a category, indices into `levels`
    levels: Sequence[str] = ()
    offsets: Sequence[float] | Floats | None = None  # None unless some date is off UTC
    complete: bool = False  # known to have no missing value


def read_column(cells: Cells, kind: Kind | None, reading: Reading) -> Column:
    """Type the cells as `kind`, or by what they hold when that is not settled."""
    date_format = reading.date_format
    if kind is Kind.NUMBER or (kind is None and not dates.spells_digits(date_format)):
        if numbers := plain_numbers(cells.raw, reading):
            return Column(Kind.NUMBER, numbers, complete=True)
        if numbers := _numbers_with_gaps(cells.raw, reading):
            return Column(Kind.NUMBER, numbers)
    if kind is Kind.CATEGORY and len(cells.raw) == 1 and (level := _known_level(cells, reading)):
        return Column(Kind.CATEGORY, [0.0], [level])
    if kind is Kind.CATEGORY and not reading.missing_values and reading.decimal != ",":
        values = [*map(read_level, cells.raw)]
    elif date_format and dates.spells_digits(date_format):
        values = [_digits_value(cell, kind, date_format) for cell in cells.raw]
    else:
        values = [read_value(cell, date_format) for cell in cells.raw]
    if reading.missing_values:
        values = _without_sentinels(cells, values, reading)
    if values.count(MISSING) == len(values):
        return Column(None, [math.nan] * len(values))
    if kind is Kind.CATEGORY:
        return _category(cells, values, reading)
    amounts = _with_amounts(cells, values, kind, reading)
    if kind is None and (kind := _inferred_kind(cells, amounts)) is Kind.CATEGORY:
        return _category(cells, values, reading)
    _require_one_unit(cells, amounts, reading)
    return _quantity(cells, amounts, kind, reading)


def _known_level(cells: Cells, reading: Reading) -> str | None:
    """A lone sample's level at once, if it is written just as the model has it."""
    text = cells.raw[0]
    if not isinstance(text, str) or reading.missing_values or reading.decimal:
        return None
    return text if reading.known.level(cells.name, text) == text else None


def typed_otherwise(names: Sequence[str], reading: Reading) -> Iterable[int]:
    """For each name, nonzero if even plain numbers under it may be levels or dates."""
    if reading.date_format and dates.spells_digits(reading.date_format):
        return map(reading.kinds.get, names, repeat(Kind.DATE))
    return bytes(len(names)) if reading.only_numbers else map(reading.kinds.get, names, repeat(0))


def plain_numbers(raw: Sequence[Any], reading: Reading) -> Sequence[float] | None:
    """The values at once, if all are ordinary numbers or spell them as JSON does."""
    try:
        try:
            norm = math.hypot(*raw)
        except TypeError:
            if reading.decimal not in (None, "."):
                return None
            raw = msgspec.convert(raw, list[float], strict=False)
            norm = math.hypot(*raw)
    except (ValueError, OverflowError, msgspec.ValidationError):
        return None
    if reading.missing_values and not sentinels(reading).isdisjoint(raw):
        return None
    return raw if norm <= limits.MAGNITUDE else None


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


def _numbers_with_gaps(raw: Sequence[object], reading: Reading) -> list[float] | None:
    present = [cell for cell in raw if cell is not None]
    numbers = plain_numbers(present, reading) if len(present) < len(raw) else None
    if not numbers:
        return None
    following = iter(numbers)
    return [math.nan if cell is None else next(following) for cell in raw]


def _digits_value(cell: object, kind: Kind | None, date_format: str) -> Value:
    """A format such as %Y%m%d claims only the numbers that it spells digit for digit."""
    text = level_text(cell) if isinstance(cell, str | int | float) else ""
    moment = None if kind is Kind.NUMBER else dates.formatted_moment(text, date_format)
    if moment and moment.strftime(date_format) == text:
        return read_value(text, date_format)
    return read_value(cell)


def _without_sentinels(cells: Cells, values: list[Value], reading: Reading) -> list[Value]:
    stated = sentinels(reading)
    side = int(reading.decimal == ",")

    def is_sentinel(cell: object, value: Value) -> bool:
        if isinstance(cell, str) and cell.strip() in stated:
            return True
        return value.form is Form.NUMBER and _either_reading(value, side) in stated

    pairs = zip(cells.raw, values, strict=True)
    return [MISSING if is_sentinel(cell, value) else value for cell, value in pairs]


def _with_amounts(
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


def _require_one_unit(cells: Cells, values: list[Value], reading: Reading) -> None:
    """A bare number is in the column's unit, but beside 12% it could be 0.12 or 12."""
    units = [value.unit if value.form is Form.NUMBER else "" for value in values]
    if not any(units):
        return
    first = reading.units.get(cells.name) or next(filter(None, units))
    for unit in dict.fromkeys(filter(None, units)):
        if not same_unit(unit, first):
            problem = f"is in {shown(unit)}, but the column is in {shown(first)}. Use one unit"
            raise cells.refusal(units.index(unit), f"{problem}, {_AS_CATEGORY}.", "mixed_units")
    for position, value in enumerate(values) if first == "%" else ():
        if value.form is Form.NUMBER and not value.unit and 0 < abs(value.readings[0] or 0) < 1:
            raise cells.refusal(position, "has no %, unlike the rest. Use one form throughout.")
    if reading.learning and cells.name not in reading.units:
        if reading.findings is None:
            raise NewUnit(f"{shown(cells.name)} has a unit that is new to the model.")
        reading.findings.units[cells.name] = first


def _inferred_kind(cells: Cells, values: list[Value]) -> Kind:
    """Words make a category only where they outnumber the rest, so that a typo does not."""
    distinct: dict[Form, set[object]] = {form: set() for form in Form}
    for cell, value in zip(cells.raw, values, strict=True):
        if value.form is not Form.NESTED:
            distinct[value.form].add(cell)
    numbers, moments = distinct[Form.NUMBER], distinct[Form.DATE]
    clocks = distinct[Form.CLOCK]
    if all(_is_digits(value) for value in values if value.form is Form.CLOCK):
        distinct[Form.WORD] |= clocks  # whole hours are few, and their effect is seldom a line
    else:
        numbers |= clocks
    if len(distinct[Form.WORD]) > len(numbers) + len(moments):
        return Kind.CATEGORY
    if moments and numbers:
        rarer = moments if len(moments) < len(numbers) else numbers
        position = min(at for at, cell in enumerate(cells.raw) if _is_among(cell, rarer))
        raise cells.refusal(position, "is in a column that mixes dates and numbers. Use one form.")
    if moments:
        return Kind.DATE
    if distinct[Form.CODE] and all(_is_digits(v) for v in values if v.form is Form.NUMBER):
        return Kind.CATEGORY
    return Kind.NUMBER


def _is_among(cell: object, cells: set[object]) -> bool:
    return not isinstance(cell, dict | list) and cell in cells


def _is_digits(value: Value) -> bool:
    number = value.readings[0]
    return number is not None and number >= 0 and number.is_integer()


def _category(cells: Cells, values: list[Value], reading: Reading) -> Column:
    texts: list[str | None] = []
    for cell, value in zip(cells.raw, values, strict=True):
        if value is MISSING:
            texts.append(None)
        elif value.form is Form.NESTED or (isinstance(cell, float) and math.isinf(cell)):
            raise cells.refusal(len(texts), *_problem(value, reading, cells.name))
        elif reading.decimal == "," and _is_bare(value) and "," in str(cell):
            texts.append(level_text(cell if value.readings[1] is None else value.readings[1]))
        else:
            texts.append(level_text(cell))
    spellings = _spellings(cells, texts, reading)
    levels = sorted(set(spellings.values()))
    codes: dict[str | None, float] = {level: code for code, level in enumerate(levels)}
    for text, level in spellings.items():
        codes[text] = codes[level]
    codes[None] = math.nan
    return Column(Kind.CATEGORY, [codes[text] for text in texts], levels)


def _is_bare(value: Value) -> bool:
    return value.form is Form.NUMBER and not value.unit


def _spellings(cells: Cells, texts: list[str | None], reading: Reading) -> dict[str, str]:
    """Each text's level. A word is spelled as the model has it, or else as it first came."""
    spellings: dict[str, str] = {}
    firsts: dict[str, str] = {}
    for text in dict.fromkeys(texts):
        if text is None:
            continue
        if known := reading.known.level(cells.name, text):
            spellings[text] = known
        elif fault := text_fault(text):
            problem = f"{fault}, so it cannot be a level. Change it, or list the column in ignore=."
            raise cells.refusal(texts.index(text), problem)
        else:
            spellings[text] = firsts.setdefault(text.casefold(), text) if is_word(text) else text
    return spellings


def _quantity(cells: Cells, values: list[Value], kind: Kind, reading: Reading) -> Column:
    sides: dict[Form, int] = {}
    numbers = []
    for position, value in enumerate(values):
        number, other = value.readings
        if value is not MISSING:
            if value.form is Form.WORD or (value.form is Form.CLOCK and kind is Kind.DATE):
                raise cells.refusal(position, *_problem(Value(Form.WORD), reading, cells.name))
            if number != other:
                if value.form not in sides:
                    sides[value.form] = _side(cells, values, value.form, reading)
                number = value.readings[sides[value.form]]
            misplaced = value.form is Form.DATE and is_label(cells.name, reading)
            if number is None or abs(number) > limits.MAGNITUDE or misplaced:
                raise cells.refusal(position, *_problem(value, reading, cells.name))
        numbers.append(math.nan if number is None else number)
    offsets = [value.offset for value in values] if kind is Kind.DATE else []
    return Column(kind, numbers, offsets=offsets if any(offsets) else None)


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
            problem = f"may have the day or the month first. {_DATE_FORMAT}."
            raise cells.refusal(position, problem, "needs_date_format")
        has_comma = "," in str(cells.raw[position])
        if has_comma and value.unit in POINT_CURRENCIES:
            continue
        is_other_money = is_currency(value.unit) and value.unit not in POINT_CURRENCIES
        if reading.decimal == UNSURE or has_comma or is_other_money:
            problem = f"may be {value.readings[0]:g} or {value.readings[1]:g}. {_DECIMAL}"
            raise cells.refusal(position, problem, "needs_decimal")
    return 0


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
        problem = f"is not a date in the column's format. Correct it. {_DATE_FORMAT}, if need be."
        return problem, "needs_date_format"
    if any(abs(number) > limits.MAGNITUDE for number in readings):
        problem = f"is infinite or beyond ±{limits.MAGNITUDE:g}. Rescale it, or leave it out."
        return problem, "bad_value"
    if readings:
        problem = f"has another decimal mark than the other numbers. Use one throughout. {_DECIMAL}"
        return problem, "needs_decimal"
    problem = f"is not a number or a date. Correct it, list it in missing_values, {_AS_CATEGORY}."
    return problem, "not_a_number"
