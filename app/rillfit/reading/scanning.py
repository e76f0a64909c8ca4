"""Rows of text that differ only in their values, read straight into an array.

It knows no format: it is told what follows each value, and gives up at the first byte that differs.
Only plain decimals are converted here, in a third of the time that a parser takes to make objects
or columns of them. Any other value is set aside for the JSON parser.
"""

import math
from collections.abc import Sequence
from typing import Annotated, NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from rillfit import limits
from rillfit.arrays import Floats, Indices, Mask
from rillfit.compiled import inlined, uncounted

Text = NDArray[np.uint8]
_Number = Annotated[float, msgspec.Meta(ge=-limits.MAGNITUDE, le=limits.MAGNITUDE)]

_ASIDE_BYTES = 1 << 21  # more takes longer ids and odder numbers, and makes other threads wait
_MOST_DIGITS = 18  # that always fit an int64
_TENS = np.array([float(10**power) for power in range(_MOST_DIGITS + 1)])
_FIVES = 5 ** np.arange(_MOST_DIGITS + 1)
_LEADING_BIT = 1 << 52  # of a float's mantissa
_ZERO, _NINE, _POINT, _MINUS, _COMMA, _SMALL_E, _LARGE_E = b"09.-,eE"
_ENDS_A_VALUE = np.array([byte < ord(" ") or byte in b",[]{}" for byte in range(256)])


class Pattern(NamedTuple):
    marks: Text  # what follows each field, end to end; the last leads to the next row
    ends: Indices  # of each field's mark
    are_numbers: Mask


def scanned(
    text: memoryview, marks: Sequence[bytes], are_numbers: Mask, most_rows: int
) -> tuple[Floats, list[object]] | None:
    """A table of the numbers, and the values of the other fields, row by row.

    The text runs from the first row's first value to the last row's last.
    """
    ends = np.cumsum([*map(len, marks)])
    pattern = Pattern(np.frombuffer(b"".join(marks), np.uint8), ends, are_numbers)
    table = np.empty((min(len(text) // (ends[-1] + len(ends)) + 1, most_rows), len(ends)))
    aside = np.empty(min(len(text) + 1, _ASIDE_BYTES), np.uint8)
    rows, used = _scan(np.frombuffer(text, np.uint8), pattern, table, aside)
    if not rows:
        return None
    table = table[:rows]
    if not used:
        return table, []
    cells = np.flatnonzero(np.isnan(table))
    try:
        listed = b"[%b]" % aside[: used - 1].tobytes()
        values = np.array(msgspec.json.decode(listed), object)
        if len(values) != len(cells):  # a comma stood in a text
            return None
        numeric = are_numbers[cells % len(ends)]
        table.flat[cells[numeric]] = msgspec.convert(values[numeric].tolist(), list[_Number])
    except (msgspec.DecodeError, UnicodeError):
        return None
    return table, values[~numeric].tolist()


@uncounted
def _scan(text: Text, pattern: Pattern, table: Floats, aside: Text) -> tuple[int, int]:
    """Gives the count of rows, or else 0, and of the bytes set aside. Those values are NaN."""
    at = used = 0
    for row in range(len(table)):
        mark = 0
        for field in range(len(pattern.ends)):
            end, value = at, math.nan
            if pattern.are_numbers[field]:
                end, value = _number(text, at)
                if end == at:
                    return 0, 0
            if math.isnan(value):
                end = at
                while not (_ENDS_A_VALUE[_byte(text, end)] or text[end] == pattern.marks[mark]):
                    end += 1
                if used + end - at >= len(aside):
                    return 0, 0
                for place in range(at, end + 1):
                    aside[used] = text[place] if place < end else _COMMA
                    used += 1
            at, table[row, field] = end, value
            if at == len(text) and field == len(pattern.ends) - 1:
                return row + 1, used
            while mark < pattern.ends[field]:
                if _byte(text, at) != pattern.marks[np.uint64(mark)]:
                    return 0, 0
                at, mark = at + 1, mark + 1
    return 0, 0


@inlined
def _byte(text: Text, at: int) -> int:
    return np.int64(text[np.uint64(at)]) if at < len(text) else 0  # type: ignore[return-value]


@inlined
def _number(text: Text, start: int) -> tuple[int, float]:
    """Where its digits end, and its value; NaN unless it is a plain decimal, as JSON spells one."""
    negative = _byte(text, start) == _MINUS
    first = start + negative
    point, digits = _digits(text, first, 0)
    end, places, below_one = point, 0, _byte(text, first) == _ZERO
    if _byte(text, point) == _POINT:
        end, digits = _digits(text, point + 1, digits)
        places = end - point - 1
    is_plain = point > first and end != point + 1 and not (below_one and point > first + 1)
    is_short = point - first - below_one + places <= _MOST_DIGITS
    if not (is_plain and is_short) or _byte(text, end) in (_SMALL_E, _LARGE_E):
        return end, math.nan
    return end, _quotient(digits, places) * (1 - 2 * negative)


@inlined
def _digits(text: Text, at: int, number: int) -> tuple[int, int]:
    while _ZERO <= _byte(text, at) <= _NINE:
        at, number = at + 1, 10 * number + _byte(text, at) - _ZERO
    return at, number


@inlined
def _quotient(digits: int, places: int) -> float:
    """The float nearest to digits / 10^places, or else NaN.

    Up to 2^53 both are exact as floats, so one division rounds rightly (Clinger 1990). Beyond, it
    may be off by one in the last bit. The true mantissa is digits · 2^shift / 5^places, and the
    remainder is so small that whole numbers give it exactly, even as they overflow.
    """
    estimate = digits / _TENS[places]
    if digits <= 2 * _LEADING_BIT:
        return float(estimate)
    bits = np.float64(estimate).view(np.int64)
    fraction, shift = bits & (_LEADING_BIT - 1), 1075 - (bits >> 52) - places
    if shift < 0 or not 1 < fraction < _LEADING_BIT - 2:  # the last bit's worth may change
        return math.nan
    remainder = (digits << shift) - (_LEADING_BIT + fraction) * _FIVES[places]
    return np.int64(bits + math.floor(remainder / _FIVES[places] + 0.5)).view(np.float64)
