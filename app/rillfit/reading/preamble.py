"""The top of a delimited file: its separator, title rows and header."""

import csv
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from itertools import islice

import msgspec

from rillfit.errors import InvalidInput
from rillfit.reading.values import Form, read_value

_SEPARATORS = "\t;,|"  # a tie goes to the earlier, which is the less likely inside a value
_SAMPLE_LINES = 64
_SAMPLE_CHARACTERS = 1 << 16
_FEWEST_LINES = 8

Row = tuple[int, list[str]]  # the number of the line that it ends on, and its fields


class Preamble(msgspec.Struct):
    separator: str
    lines: list[str]  # up to and including the header
    names: list[str]
    sample: list[list[str]]  # the first rows of data


def read_preamble(text: Iterable[str]) -> Preamble:
    lines = _first_lines(text)
    stated = lines[0].strip('\r\n"').lower() if lines else ""
    if stated.startswith("sep=") and stated[4:5] and stated[4] in _SEPARATORS:
        separator = stated[4]
        rows = _rows(lines, separator)[1:]
    else:
        whole = "".join(lines)
        splits = {mark: _rows(lines, mark) for mark in _SEPARATORS if mark in whole}
        counts = {mark: _usual_width(rows)[1] for mark, rows in splits.items()}
        separator = max(counts, key=counts.__getitem__) if any(counts.values()) else ","
        rows = splits.get(separator) or _rows(lines, separator)
    if not rows:
        raise InvalidInput("The table has no header. Start it with a line of column names.")
    position = _header_position(rows)
    last_line, names = rows[position]
    sample = [fields for _, fields in rows[position + 1 :]]
    return Preamble(separator, lines[:last_line], [name.strip() for name in names], sample)


def is_blank(fields: list[str]) -> bool:
    return not "".join(fields).strip()


def _first_lines(text: Iterable[str]) -> list[str]:
    lines: list[str] = []
    size = 0
    for line in islice(text, _SAMPLE_LINES):
        lines.append(line)
        size += len(line)
        if size > _SAMPLE_CHARACTERS and len(lines) >= _FEWEST_LINES:
            break
    return lines


def _rows(lines: list[str], separator: str) -> list[Row]:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    rows: list[Row] = []
    with suppress(csv.Error):  # the wrong separator can make a field too long
        rows.extend((reader.line_num, fields) for fields in reader if not is_blank(fields))
    return rows


def _usual_width(rows: list[Row]) -> tuple[int, int]:
    """The width that holds the most fields, and the number of rows that have it."""
    counts = Counter(len(fields) for _, fields in rows if len(fields) > 1)
    return max(counts.items(), key=lambda item: item[0] * item[1], default=(1, 0))


def _header_position(rows: list[Row]) -> int:
    """The first row that names every column in use, unless one above it has more words.

    The first column may be a row index, which has no name.
    """
    width, _ = _usual_width(rows)
    columns = zip(*[fields for _, fields in rows if len(fields) == width], strict=True)
    used = [index for index, column in enumerate(columns) if index and "".join(column).strip()]
    complete = (
        position
        for position, (_, fields) in enumerate(rows)
        if all(index < len(fields) and fields[index].strip() for index in used)
    )
    last = next(complete, 0)
    return max(range(last, -1, -1), key=lambda at: _word_count(rows[at][1])) if last else 0


def _word_count(fields: list[str]) -> int:
    return sum(read_value(field).form is Form.WORD for field in fields)
