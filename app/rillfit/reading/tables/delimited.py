"""CSV and its kin, as people and spreadsheets save them."""

import codecs
import io
import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

import msgspec
import polars as pl

from rillfit.design.block import Kind
from rillfit.errors import InvalidInput
from rillfit.reading.columns.quantities import DECIMAL_MARKS
from rillfit.reading.quick.delimited import uniform_csv
from rillfit.reading.reading import UNSURE, Batch, Findings, Reading
from rillfit.reading.tables.frames import table_batch
from rillfit.reading.tables.parsing import may_read_bytes, parsed_frame
from rillfit.reading.tables.preamble import Preamble, read_preamble
from rillfit.reading.values import Form, read_value, required_sides, shown

# Python's other codecs are not character sets, and some take quadratic time.
_CHARSETS = ("utf-", "ascii", "cp", "iso", "mac", "koi", "gb", "big5", "euc", "shift", "tis")


def delimited_batch(body: bytes, charset: str | None, reading: Reading) -> Batch:
    try:
        with _decoded(body, charset) as text:
            preamble, reading = _opened(text, reading)
            if may_read_bytes(text, preamble, reading) and (
                batch := uniform_csv(body, preamble, reading)
            ):
                return batch
            return table_batch(*parsed_frame(body, text, preamble, reading), reading)
    except InvalidInput as error:
        if error.code not in ("no_rows", "needs_columns") or b"\n" in body or b"\r" in body:
            raise
        hint = "With curl, send a file with --data-binary, since -d drops line ends."
        raise InvalidInput(f"{error} {hint}", error.code, **error.fields) from None


def delimited_frame(
    body: bytes, charset: str | None, reading: Reading
) -> tuple[list[str], pl.DataFrame, Reading]:
    """The column names, the columns, and the reading with the decimal mark that they show."""
    with _decoded(body, charset) as text:
        preamble, reading = _opened(text, reading)
        return *parsed_frame(body, text, preamble, reading), reading


def delimited_names(body: bytes, charset: str | None, reading: Reading) -> list[str]:
    with _decoded(body, charset) as text:
        return read_preamble(text, reading).names


@contextmanager
def _decoded(body: bytes, charset: str | None) -> Iterator[io.TextIOWrapper]:
    encoding = _codec(charset) if charset else json.detect_encoding(body)
    try:
        yield io.TextIOWrapper(io.BytesIO(body), encoding, newline="")
    except UnicodeError as error:
        raise InvalidInput(
            f"The file is not {charset or 'UTF-8'} text. Save it as UTF-8, or name its encoding,"
            " as in 'Content-Type: text/csv; charset=windows-1252'.",
            "needs_encoding",
        ) from error


def _codec(charset: str) -> str:
    try:
        name = codecs.lookup(charset).name
    except (LookupError, ValueError):
        name = ""
    if not name.startswith(_CHARSETS):
        raise InvalidInput(
            f"charset={shown(charset)} is unknown. Save the file as UTF-8.", "needs_encoding"
        )
    return "utf-8-sig" if name == "utf-8" else name


def _opened(text: Iterable[str], reading: Reading) -> tuple[Preamble, Reading]:
    preamble = read_preamble(text, reading)
    findings, shape = reading.findings or Findings(), preamble.shape
    if not findings.shape:
        findings.shape, shape.decimal = shape, _decimal(preamble, reading)
    return preamble, msgspec.structs.replace(reading, decimal=reading.decimal or shape.decimal)


def _decimal(preamble: Preamble, reading: Reading) -> str | None:
    """The decimal mark that the first rows show. Semicolons suggest that it may be a comma."""
    separator = preamble.shape.separator
    values = (
        read_value(field)
        for name, column in preamble.sample_columns()
        if name not in reading.ignore and reading.kinds.get(name) is not Kind.CATEGORY
        for field in set(column)
        if "." in field or "," in field
    )
    numbers = (value for value in values if value.form is Form.NUMBER)
    if separator != ";" and not any("," in "".join(row) for row in preamble.sample):
        return "." if any(value.readings[1] is None for value in numbers) else None
    sides = required_sides(numbers)
    if len(sides) == 1:
        return DECIMAL_MARKS[sides.pop()]
    return UNSURE if sides or separator == ";" else None
