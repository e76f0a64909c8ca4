"""Rows of text that differ only in their values, read straight into an array.

It knows no format: it is told what follows each value, and gives up at the first byte that differs.
Only plain decimals are converted here, in a third of the time that a parser takes to make objects
or columns of them. Any other value is set aside for the JSON parser.
"""

import math
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Annotated, NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from rillfit import limits
from rillfit.arrays import Floats, Indices
from rillfit.compiled import inlined, uncounted

Text = NDArray[np.uint8]
_Number = Annotated[float, msgspec.Meta(ge=-limits.MAGNITUDE, le=limits.MAGNITUDE)]

_PIECE_BYTES = 1 << 19  # smaller pieces share out a smaller body, and each costs some calls
_MOST_DIGITS = 18  # that always fit an int64
_TENS = np.array([float(10**power) for power in range(_MOST_DIGITS + 1)])
_FIVES = 5 ** np.arange(_MOST_DIGITS + 1)
_LEADING_BIT = 1 << 52  # of a float's mantissa
_ZERO, _NINE, _POINT, _MINUS, _COMMA, _SMALL_E, _LARGE_E = b"09.-,eE"
_ENDS_A_VALUE = np.array([byte < ord(" ") or byte in b",[]{}" for byte in range(256)])


class Rows(NamedTuple):
    body: bytes
    start: int  # of the first row's first value
    stop: int  # after the last row's last
    marks: Sequence[bytes]  # what follows each field; the last leads to the next row


class Piece(NamedTuple):
    numbers: Floats  # a table
    others: list[object]  # the values of the other fields, row by row


class _Pattern(NamedTuple):
    marks: Text  # end to end
    ends: Indices  # of each field's mark
    columns: Indices  # each field's in the table, or -1


def scanned(rows: Rows, numbers: Sequence[int], most_rows: int) -> list[Piece] | None:
    """`numbers` are the fields that must hold numbers, in the order that the tables have them."""
    columns, marks = np.full(len(rows.marks), -1), np.frombuffer(b"".join(rows.marks), np.uint8)
    columns[numbers] = range(len(numbers))
    pattern = _Pattern(marks, np.cumsum([*map(len, rows.marks)]), columns)
    texts = [*_cut(rows)]

    def scan_all(texts: list[Text]) -> list[Piece]:
        pieces, room = [], most_rows
        for text in texts:
            if not (piece := _piece(text, pattern, len(numbers), room)):
                break
            pieces.append(piece)
            room -= len(piece.numbers)
        return pieces

    if half := len(texts) // 2:
        with ThreadPoolExecutor(1) as other_thread:
            later = other_thread.submit(scan_all, texts[half:])
            pieces = scan_all(texts[:half]) + later.result()
    else:
        pieces = scan_all(texts)
    fits = sum(len(piece.numbers) for piece in pieces) <= most_rows
    return pieces if fits and len(pieces) == len(texts) else None


def _cut(rows: Rows) -> Iterator[Text]:
    body, start, stop, (*_, between) = rows
    while (end := body.find(between, start + _PIECE_BYTES, stop)) >= 0:
        yield np.frombuffer(body, np.uint8)[start:end]
        start = end + len(between)
    yield np.frombuffer(body, np.uint8)[start:stop]


def _piece(text: Text, pattern: _Pattern, width: int, most_rows: int) -> Piece | None:
    shortest_row = len(pattern.marks) + len(pattern.ends)
    table = np.empty((min(len(text) // shortest_row + 1, most_rows), width))
    aside = np.empty(len(text) + 1, np.uint8)
    cells = np.empty(len(table) * len(pattern.ends), np.int64)
    rows, size, count = _scan(text, pattern, table, aside, cells)
    if not (rows and count):
        return Piece(table[:rows], []) if rows else None
    try:
        values = np.array(msgspec.json.decode(b"[%b]" % aside[: size - 1].tobytes()), object)
        if len(values) != count:  # a comma stood in a text
            return None
        numeric = np.flatnonzero(cells[:count] >= 0)
        table.flat[cells[numeric]] = msgspec.convert(values[numeric].tolist(), list[_Number])
    except (msgspec.DecodeError, UnicodeError):
        return None
    return Piece(table[:rows], np.delete(values, numeric).tolist())


@uncounted
def _scan(
    text: Text, pattern: _Pattern, table: Floats, aside: Text, cells: Indices
) -> tuple[int, int, int]:
    """Gives the count of rows, or else 0, and of the bytes and the values that it has set aside.

    `cells` says where in the table each of those belongs, or has -1.
    """
    at = size = count = 0
    for row in range(len(table)):
        mark = 0
        for field in range(len(pattern.ends)):
            column = pattern.columns[field]
            end, value = _number(text, at)
            if column >= 0 and not math.isnan(value):
                at, table[row, column] = end, value
            elif column >= 0 and end == at:
                return 0, 0, 0
            else:
                while not (_ENDS_A_VALUE[byte_at(text, at)] or text[at] == pattern.marks[mark]):
                    aside[size] = text[at]
                    at, size = at + 1, size + 1
                aside[size], cells[count] = (
                    _COMMA,
                    -1 if column < 0 else row * table.shape[1] + column,
                )
                size, count = size + 1, count + 1
            if at == len(text) and field == len(pattern.ends) - 1:
                return row + 1, size, count
            while mark < pattern.ends[field]:
                if byte_at(text, at) != pattern.marks[np.uint64(mark)]:
                    return 0, 0, 0
                at, mark = at + 1, mark + 1
    return 0, 0, 0


@inlined
def byte_at(text: Text, at: int) -> int:
    """0 past the end. An unsigned index spares the test for a negative one."""
    return np.int64(text[np.uint64(at)]) if at < len(text) else 0  # type: ignore[return-value]


@inlined
def _number(text: Text, start: int) -> tuple[int, float]:
    """Where its digits end, and its value; NaN unless it is a plain decimal, as JSON spells one."""
    negative = byte_at(text, start) == _MINUS
    first = start + negative
    point, digits = _digits(text, first, 0)
    end, places, below_one = point, 0, byte_at(text, first) == _ZERO
    if byte_at(text, point) == _POINT:
        end, digits = _digits(text, point + 1, digits)
        places = end - point - 1
    is_plain = point > first and end != point + 1 and not (below_one and point > first + 1)
    is_short = point - first - below_one + places <= _MOST_DIGITS
    if not (is_plain and is_short) or byte_at(text, end) in (_SMALL_E, _LARGE_E):
        return end, math.nan
    return end, _quotient(digits, places) * (1 - 2 * negative)


@inlined
def _digits(text: Text, at: int, number: int) -> tuple[int, int]:
    while _ZERO <= byte_at(text, at) <= _NINE:
        at, number = at + 1, 10 * number + byte_at(text, at) - _ZERO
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
