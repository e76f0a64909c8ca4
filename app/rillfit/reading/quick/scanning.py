"""Rows of text that differ only in their values, read straight into an array.

It knows no format: it is told what follows each value, and gives up at the first byte that differs.
Only plain decimals are converted here, in a third of the time that a parser takes to make objects
or columns of them. Any other value is set aside for the JSON parser.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import accumulate, pairwise
from typing import Annotated, NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from rillfit import limits
from rillfit.arrays import Floats, Indices
from rillfit.compiled import inlined, uncounted

Text = NDArray[np.uint8]
_Number = Annotated[float, msgspec.Meta(ge=-limits.MAGNITUDE, le=limits.MAGNITUDE)]

_PIECE_BYTES = 1 << 19  # other threads wait while the values set aside from one are parsed
_FEW_PIECES = 4  # are read before a second thread has paid for its start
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
    gap: bytes = b"null"  # stands for a missing number


class Scanned(NamedTuple):
    rows: int
    groups: list[Floats]  # for each group of fields, their numbers, row by row
    others: list[object]  # the values of the other fields, row by row


class _Pattern(NamedTuple):
    marks: Text  # end to end
    ends: Indices  # of each field's mark
    gap: Text
    firsts: Indices  # where each field's number belongs in the first row, or -1
    strides: Indices  # and how much further in each next one


class _Piece(NamedTuple):
    text: Text
    first_row: int
    rows: int


def scanned(rows: Rows, groups: Sequence[Sequence[int]], most_rows: int) -> Scanned | None:
    """The fields in `groups` must hold numbers, or gaps, which become NaN."""
    pieces = [*_pieces(rows)]
    if (count := sum(piece.rows for piece in pieces)) > most_rows:
        return None
    firsts, strides = np.full(len(rows.marks), -1), np.zeros(len(rows.marks), np.int64)
    edges = [0, *accumulate(count * len(group) for group in groups)]
    for group, edge in zip(groups, edges, strict=False):
        for place, field in enumerate(group):
            firsts[field], strides[field] = edge + place, len(group)
    marks, ends = np.frombuffer(b"".join(rows.marks), np.uint8), np.cumsum([*map(len, rows.marks)])
    numbers = np.empty(edges[-1])
    pattern = _Pattern(marks, ends, np.frombuffer(rows.gap, np.uint8), firsts, strides)
    read = partial(_read, pattern, numbers)
    try:
        others = _read_in_halves(read, pieces) if len(pieces) > _FEW_PIECES else read(pieces)
    except ValueError:
        return None
    return Scanned(count, [numbers[start:stop] for start, stop in pairwise(edges)], others)


def _pieces(rows: Rows) -> Iterator[_Piece]:
    """Rows are counted by the brace or the line break between them, which no value may hold."""
    body, start, stop, marks, _ = rows
    between, first_row = marks[-1], 0
    sign = ord("{") if b"{" in between else between[-1]
    signs_a_row = b"".join(marks).count(sign)
    while start <= stop:
        end = body.find(between, start + _PIECE_BYTES, stop)
        text = np.frombuffer(body, np.uint8)[start : stop if end < 0 else end]
        count = (int(np.count_nonzero(text == sign)) + between.count(sign)) // signs_a_row
        yield _Piece(text, first_row, count)
        start, first_row = start + len(text) + len(between), first_row + count


def _read_in_halves(
    read: Callable[[list[_Piece]], list[object]], pieces: list[_Piece]
) -> list[object]:
    half = len(pieces) // 2
    with ThreadPoolExecutor(1) as other_thread:
        later = other_thread.submit(read, pieces[half:])
        return read(pieces[:half]) + later.result()


def _read(pattern: _Pattern, numbers: Floats, pieces: list[_Piece]) -> list[object]:
    """Fill in the numbers, and give the other values. Raises ValueError if a row is unlike."""
    others: list[object] = []
    for piece in pieces:
        aside = np.empty(len(piece.text) + 1, np.uint8)
        places = np.empty(piece.rows * len(pattern.ends), np.int64)
        size, count = _scan(piece, pattern, numbers, aside, places)
        if count < 0:
            raise ValueError("a row is unlike the first")
        if count:
            values = np.array(msgspec.json.decode(b"[%b]" % aside[: size - 1].tobytes()), object)
            if len(values) != count:
                raise ValueError("a comma stands in a text")
            numeric = np.flatnonzero(places[:count] >= 0)
            numbers[places[numeric]] = msgspec.convert(values[numeric].tolist(), list[_Number])
            others += np.delete(values, numeric).tolist()
    return others


@uncounted
def _scan(
    piece: _Piece, pattern: _Pattern, numbers: Floats, aside: Text, places: Indices
) -> tuple[int, int]:
    """Gives the size and the count of the values set aside; -1 if the text is not as expected.

    `places` says where each of those belongs among the numbers, or has -1.
    """
    text, last_row = piece.text, piece.first_row + piece.rows - 1
    at = size = count = 0
    for row in range(piece.first_row, last_row + 1):
        mark = 0
        for field in range(len(pattern.ends)):
            place = pattern.firsts[field] + row * pattern.strides[field]
            end, value = _number(text, at)
            if place >= 0 and not math.isnan(value):
                at, numbers[np.uint64(place)] = end, value
            elif place >= 0 and end == at:
                at, numbers[place] = _after(text, at, pattern.gap, 0, len(pattern.gap)), math.nan
                if at < 0:
                    return -1, -1
            else:
                while not (_ENDS_A_VALUE[byte_at(text, at)] or text[at] == pattern.marks[mark]):
                    aside[size] = text[at]
                    at, size = at + 1, size + 1
                aside[size], places[count] = _COMMA, place
                size, count = size + 1, count + 1
            if at == len(text) and row == last_row and field == len(pattern.ends) - 1:
                return size, count
            at = _after(text, at, pattern.marks, mark, pattern.ends[field])
            mark = pattern.ends[field]
            if at < 0:
                return -1, -1
    return -1, -1


@inlined
def _after(text: Text, at: int, expected: Text, start: int, stop: int) -> int:
    """The position after `expected[start:stop]`, or -1 if the text does not have that here."""
    while start < stop:
        if byte_at(text, at) != expected[np.uint64(start)]:
            return -1
        at, start = at + 1, start + 1
    return at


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
