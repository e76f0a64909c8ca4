"""CSV and its kin, as people and spreadsheets save them."""

import codecs
import csv
import io
import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from itertools import islice

import msgspec
import polars as pl

from rillfit.design.block import Kind
from rillfit.errors import InvalidInput
from rillfit.reading import roles
from rillfit.reading.assembly import no_rows, require_size
from rillfit.reading.columns import DECIMAL_MARKS
from rillfit.reading.documents import occurrences
from rillfit.reading.preamble import Preamble, is_blank, read_preamble
from rillfit.reading.reading import UNSURE, Batch, Reading
from rillfit.reading.tables import gaps, needs_spelling, table_batch
from rillfit.reading.values import Form, read_value, required_sides, shown, tidy

# Python's other codecs are not character sets, and some take quadratic time.
_CHARSETS = ("utf-", "ascii", "cp", "iso", "mac", "koi", "gb", "big5", "euc", "shift", "tis")
_NUMBER_LINES = re.compile(r"(?:[-+]?\d*+\.?\d*+(?:[eE][-+]?\d++)?(?:\n|$))*+", re.ASCII)
_FRACTION = re.compile(r"\.0*[1-9]")


def delimited_batch(body: bytes, charset: str | None, reading: Reading) -> Batch:
    with _decoded(body, charset) as text:
        preamble = read_preamble(text)
        if not reading.decimal:
            reading = msgspec.structs.replace(reading, decimal=_decimal(preamble, reading))
        schema = _schema(preamble, reading)
        is_utf8 = codecs.lookup(text.encoding).name.startswith("utf-8")
        frame = _regular_frame(body, preamble, schema, reading.most_cells) if is_utf8 else None
        if frame is None:
            text.seek(0)
            frame = _tidied_frame(text, preamble, schema, reading.most_cells)
    return table_batch(preamble.names, frame, reading)


def delimited_names(body: bytes, charset: str | None) -> list[str]:
    with _decoded(body, charset) as text:
        return read_preamble(text).names


@contextmanager
def _decoded(body: bytes, charset: str | None) -> Iterator[io.TextIOWrapper]:
    encoding = _codec(charset) if charset else json.detect_encoding(body)
    try:
        yield io.TextIOWrapper(io.BytesIO(body), encoding, newline="")
    except UnicodeError as error:
        raise InvalidInput(
            f"The file is not {charset or 'UTF-8'} text. Save it as UTF-8, or name its encoding,"
            " as in 'Content-Type: text/csv; charset=windows-1252'."
        ) from error


def _codec(charset: str) -> str:
    try:
        name = codecs.lookup(charset).name
    except (LookupError, ValueError):
        name = ""
    if not name.startswith(_CHARSETS):
        raise InvalidInput(f"charset={shown(charset)} is unknown. Save the file as UTF-8.")
    return "utf-8-sig" if name == "utf-8" else name


def _sample_columns(preamble: Preamble) -> Iterator[tuple[str, tuple[str, ...]]]:
    width = len(preamble.names)
    rows = [fields for fields in preamble.sample if len(fields) == width] or [[""] * width]
    return zip(map(tidy, preamble.names), zip(*rows, strict=True), strict=True)


def _decimal(preamble: Preamble, reading: Reading) -> str | None:
    """The decimal mark that the first rows show. Semicolons suggest that it may be a comma."""
    if preamble.separator != ";" and not any("," in "".join(row) for row in preamble.sample):
        return None
    values = (
        read_value(field)
        for name, column in _sample_columns(preamble)
        if name not in reading.ignore and reading.kinds.get(name) is not Kind.CATEGORY
        for field in set(column)
        if "." in field or "," in field
    )
    sides = required_sides(value for value in values if value.form is Form.NUMBER)
    if len(sides) == 1:
        return DECIMAL_MARKS[sides.pop()]
    return UNSURE if sides or preamble.separator == ";" else None


def _schema(preamble: Preamble, reading: Reading) -> pl.Schema:
    """Floats for the columns that start with numbers and cannot turn out to be codes."""
    dtypes = {}
    has_ids = "id" in roles.of_flat_row(preamble.names, reading)
    for position, (name, column) in enumerate(_sample_columns(preamble)):
        kind = Kind.NUMBER if name == reading.target else reading.kinds.get(name)
        text = "\n".join(column)
        is_float = (
            reading.decimal in (None, ".")
            and not (name == "id" and has_ids)
            and not needs_spelling(kind, reading)
            and (kind is Kind.NUMBER or _FRACTION.search(text))
            and _NUMBER_LINES.fullmatch(text)
        )
        dtypes[str(position)] = pl.Float64() if is_float else pl.String()
    return pl.Schema(dtypes)


def _regular_frame(
    body: bytes, preamble: Preamble, schema: pl.Schema, most_cells: int
) -> pl.DataFrame | None:
    """The table as Polars reads it, or None if rows may be ragged, blank or oddly quoted."""
    separator, head = preamble.separator, "".join(preamble.lines)
    if _is_irregular(body, separator):
        return None
    if body.endswith((b"\n\n", b"\n\r\n")):
        body = body.rstrip(b"\r\n")
    require_size(occurrences(body, "\n") - len(preamble.lines), len(schema), most_cells)
    try:
        frame = _frame(body, separator, len(preamble.lines), schema)
    except pl.exceptions.PolarsError:
        return None
    # Polars pads a short row with nulls, so a last column without gaps shows that there is none.
    if frame.height and not gaps(frame[:, -1]).any():
        return frame
    expected = head.count(separator) + frame.height * (frame.width - 1)
    if b'"' in body or not frame.height or occurrences(body, separator) != expected:
        return None
    return None if pl.select(pl.all_horizontal(map(gaps, frame))).to_series().any() else frame


def _is_irregular(body: bytes, separator: str) -> bool:
    """Whether a line ends in a lone return, or a quote follows a space: Polars reads neither."""
    if b"\r" in body and occurrences(body, "\r") > occurrences(body, "\r\n"):
        return True
    return b'"' in body and any(occurrences(body, f'{mark} "') for mark in (separator, "\n", " "))


def _tidied_frame(
    text: io.TextIOWrapper, preamble: Preamble, schema: pl.Schema, most_cells: int
) -> pl.DataFrame:
    """Rewrite the rows as regular CSV, which Polars then reads."""
    width = len(preamble.names)
    named = max(position for position, name in enumerate(preamble.names, 1) if name)
    lines = islice(text, len(preamble.lines), None)
    reader = csv.reader(lines, delimiter=preamble.separator, skipinitialspace=True, strict=True)
    tidied = io.BytesIO()
    writer = csv.writer(io.TextIOWrapper(tidied, "utf-8", newline="", write_through=True))
    row = 0
    try:
        for fields in reader:
            if is_blank(fields):
                continue
            row += 1
            require_size(row, width, most_cells)
            if len(fields) < named or not is_blank(fields[width:]):
                raise InvalidInput(
                    f"Row {row} has {len(fields)} fields where the header has {named}:"
                    f" {shown(preamble.separator.join(fields))}. Complete or remove it, and put"
                    f" quotes around values that contain {shown(preamble.separator)}."
                )
            writer.writerow(fields[:width] + [""] * (width - len(fields)))
    except csv.Error as error:
        raise InvalidInput(
            f"Row {row + 1} is not valid CSV ({error}). Check its quotes."
        ) from error
    if not row:
        raise no_rows()
    return _frame(tidied.getvalue(), ",", 0, schema)


def _frame(body: bytes, separator: str, skipped_lines: int, schema: pl.Schema) -> pl.DataFrame:
    read = partial(
        pl.read_csv, body, has_header=False, separator=separator, skip_lines=skipped_lines
    )
    try:
        return read(schema=schema)
    except pl.exceptions.ComputeError:  # further down, a column holds more than numbers
        return read(schema=dict.fromkeys(schema, pl.String()))
