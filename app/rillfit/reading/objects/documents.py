"""JSON and NDJSON text, parsed."""

import codecs
import io
import re
from collections.abc import Iterator
from functools import reduce
from typing import Any

import msgspec
import numpy as np
import pydantic_core

from rillfit import limits
from rillfit.errors import InvalidInput, TooLarge
from rillfit.reading.reading import Reading

_SMALL_BYTES, _LARGE_BYTES = 1 << 12, 1 << 19
_PIECE_BYTES = 1 << 15  # other threads wait while a piece is parsed
_CELLS_A_CONTAINER = 8  # an object or a list takes the memory of several values
_BETWEEN_OBJECTS = re.compile(rb"\}\s*(,)\s*\{")
_ARRAY = re.compile(rb"\s*\[")
_TABLE = re.compile(rb"PAR1|ARROW1|\xff\xff\xff\xff|\s*+[^\s{\[].{0,1000}?[,;\t]", re.DOTALL)
_LINES = re.compile(rb"\s*+\{[^\n]*\}\s*\n\s*\{")


def document_of(body: bytes, in_lines: bool, reading: Reading) -> object:
    if in_lines:
        return _parse_lines(body, reading.most_cells, reading.first_row)
    return parse_json(body, reading.most_cells)


def parse_json(body: bytes, most_cells: int = limits.TABLE_CELLS) -> object:
    """Parse JSON, in which NaN and Infinity may stand."""
    body = body.removeprefix(codecs.BOM_UTF8)
    if len(body) > _LARGE_BYTES:
        _require_few_values(body, most_cells)
        if records := _array_in_pieces(body):
            return records
    try:
        return _parsed(body)
    except ValueError as error:
        if not body.strip():
            raise InvalidInput(
                'The body is empty. Send JSON, such as {"x": ...}.', "no_rows"
            ) from error
        raise InvalidInput(
            f"The body is not valid JSON: {error}.{_hint(body)}", "bad_json"
        ) from error


def _parse_lines(body: bytes, most_cells: int, first_row: int) -> list[object]:
    _require_few_values(body, most_cells)
    records: list[object] = []
    for line in io.BytesIO(body.removeprefix(codecs.BOM_UTF8)):
        try:
            if not line.isspace():
                records.append(_parsed(line))
        except ValueError as error:
            problem = str(error).replace("line 1 ", "")
            row = len(records) + first_row
            raise InvalidInput(
                f"Row {row} is not valid JSON: {problem}. Put one object on each line.",
                "bad_row",
                row=row,
            ) from error
    return records


def _parsed(text: bytes) -> Any:
    """msgspec is the quicker by half. Pydantic also takes NaN, and tells the line of a fault."""
    try:
        return msgspec.json.decode(text)
    except (ValueError, RecursionError):
        return pydantic_core.from_json(text)


def occurrences(body: bytes, text: str) -> int:
    """Count ASCII text faster than `bytes.count`, and without making other threads wait."""
    if len(body) <= _SMALL_BYTES:
        return body.count(text.encode())
    data, total = np.frombuffer(body, np.uint8), 0
    end = len(data) - len(text) + 1
    for start in range(0, end, _LARGE_BYTES):
        stop = min(start + _LARGE_BYTES, end)
        matches = (data[start + at : stop + at] == ord(mark) for at, mark in enumerate(text))
        total += int(np.count_nonzero(reduce(np.logical_and, matches)))
    return total


def values_in(body: bytes) -> int:
    containers = occurrences(body, "{") + occurrences(body, "[")
    return occurrences(body, ",") + _CELLS_A_CONTAINER * containers


def _require_few_values(body: bytes, most_cells: int) -> None:
    if values_in(body) > most_cells:
        raise TooLarge(
            f"The JSON has more than {most_cells:,} values, where an object or a list"
            f" counts as {_CELLS_A_CONTAINER}. Send it in parts, as `rillfit feed` does.",
            limit=most_cells,
        )


def _array_pieces(body: bytes) -> Iterator[bytes]:
    """Cut between objects. A cut inside a string or a row leaves a piece that does not parse."""
    start = body.index(b"[") + 1
    while cut := _BETWEEN_OBJECTS.search(body, start + _PIECE_BYTES):
        yield b"[%b]" % body[start : cut.start(1)]
        start = cut.end(1)
    yield b"[" + body[start:]


def _array_in_pieces(body: bytes) -> list[object] | None:
    if not _ARRAY.match(body):
        return None
    records: list[object] = []
    try:
        for piece in _array_pieces(body):
            records += _parsed(piece)
    except ValueError:
        return None
    return records


def _hint(body: bytes) -> str:
    if _LINES.match(body[:_LARGE_BYTES]):
        return " For one object a line, set 'Content-Type: application/x-ndjson'."
    if _TABLE.match(body):
        return " For a table, set its Content-Type, such as 'Content-Type: text/csv'."
    return ""
