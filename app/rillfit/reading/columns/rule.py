"""The one typing rule: all the values of a feature become a number, date or category column."""

import math
from collections.abc import Iterable, Sequence
from itertools import repeat
from typing import Any

import msgspec

from rillfit import limits
from rillfit.design.block import Kind
from rillfit.reading import dates
from rillfit.reading.columns.categories import category
from rillfit.reading.columns.cells import Cells, Column, sentinels, value_of
from rillfit.reading.columns.quantities import quantity, with_amounts
from rillfit.reading.reading import Reading
from rillfit.reading.values import (
    MISSING,
    Form,
    Value,
)


def read_column(cells: Cells, kind: Kind | None, reading: Reading) -> Column:
    """Type the cells as `kind`, or by what they hold when that is not settled."""
    if kind is Kind.CATEGORY:
        return category(cells, reading)
    if kind is Kind.NUMBER or (kind is None and not dates.spells_digits(reading.date_format)):
        if numbers := plain_numbers(cells.raw, reading):
            return Column(Kind.NUMBER, numbers, complete=True)
        if numbers := _numbers_with_gaps(cells.raw, reading):
            return Column(Kind.NUMBER, numbers)
    values = [value_of(cell, kind, reading) for cell in cells.raw]
    if values.count(MISSING) == len(values):
        return Column(None, [math.nan] * len(values))
    values = with_amounts(cells, values, kind, reading)
    if kind is None and (kind := _inferred_kind(cells, values)) is Kind.CATEGORY:
        return category(cells, reading)
    return quantity(cells, values, kind, reading)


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


def _numbers_with_gaps(raw: Sequence[object], reading: Reading) -> list[float] | None:
    present = [cell for cell in raw if cell is not None]
    numbers = plain_numbers(present, reading) if len(present) < len(raw) else None
    if not numbers:
        return None
    following = iter(numbers)
    return [math.nan if cell is None else next(following) for cell in raw]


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
