"""The rows of a delimited file as a data frame. Polars reads them, after tidying if need be."""

import codecs
import csv
import io
import re
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import filterfalse, islice

import polars as pl

from rillfit.design.block import Kind
from rillfit.errors import InvalidInput
from rillfit.reading import roles
from rillfit.reading.assembly import require_size
from rillfit.reading.objects.documents import occurrences
from rillfit.reading.reading import Findings, Reading
from rillfit.reading.tables import lines
from rillfit.reading.tables.preamble import Preamble
from rillfit.reading.tables.series import gaps, needs_spelling
from rillfit.reading.tables.splitting import split_rows, trimmed
from rillfit.reading.values import shown

_NUMBER_LINES = re.compile(r"(?>[-+]?\d*+\.?\d*+(?:[eE][-+]?\d++)?(?:\n|$))*+", re.ASCII)
_LAST_ROWS = 64  # where notes are looked for before a file is taken as regular
_FRACTION = re.compile(r"\.0*[1-9]")


def parsed_frame(
    body: bytes, text: io.TextIOWrapper, preamble: Preamble, reading: Reading
) -> tuple[list[str], pl.DataFrame]:
    """The column names and the columns. `text` is the body, decoded."""
    schema, is_plain = _schema(preamble, reading), may_read_bytes(text, preamble, reading)
    frame = _regular_frame(body, preamble, schema, reading) if is_plain else None
    if frame is None or _has_asides(frame, preamble):
        text.seek(0)
        frame = _tidied_frame(_data_rows(text, preamble, reading), schema)
    if preamble.shape.row_names:
        reading.pass_over("the row names")
        return preamble.names[1:], frame[:, 1:]
    return preamble.names, frame


def may_read_bytes(text: io.TextIOWrapper, preamble: Preamble, reading: Reading) -> bool:
    """Whether the bytes may be read as they are, without Python's `csv`."""
    is_utf8 = codecs.lookup(text.encoding).name.startswith("utf-8")
    past_data = reading.findings and reading.findings.note
    return is_utf8 and preamble.shape.separator != " " and not past_data


def _schema(preamble: Preamble, reading: Reading) -> pl.Schema:
    """Floats for the columns that start with numbers and cannot turn out to be codes."""
    dtypes = {}
    has_ids = "id" in roles.of_flat_row(preamble.names, reading)
    for position, (name, column) in enumerate(preamble.sample_columns()):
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
    body: bytes, preamble: Preamble, schema: pl.Schema, reading: Reading
) -> pl.DataFrame | None:
    """The table as Polars reads it, or None if rows may be ragged, blank or oddly quoted."""
    separator, head = preamble.shape.separator, "".join(preamble.lines)
    if _is_irregular(body, separator):
        return None
    if b"#" in body and occurrences(body, "\n#") > head.count("\n#"):
        return None
    if body.endswith((b"\n\n", b"\n\r\n")):
        body = body.rstrip(b"\r\n")
    require_size(occurrences(body, "\n") - len(preamble.lines), len(schema), reading.most_cells)
    try:
        frame = _frame(body, separator, len(preamble.lines), schema)
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException):  # as a lone quote causes
        return None
    # Polars pads a short row with nulls, so a last column without gaps shows that there is none.
    last = frame.to_series(-1)
    if frame.height and not (last.has_nulls() or (last.dtype == pl.String and gaps(last).any())):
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


def _has_asides(frame: pl.DataFrame, preamble: Preamble) -> bool:
    """Whether Polars has taken a note, or the header once more, for a row."""
    measured = [at for at in preamble.shape.measured if at < frame.width]
    texts = [at for at in measured if frame.to_series(at).dtype == pl.String]
    if not texts:
        return False
    if (frame.to_series(texts[-1]) == preamble.names[texts[-1]]).any():
        return True
    last = frame.tail(_LAST_ROWS)
    firsts = enumerate(last.to_series(0).to_list())
    return any(
        lines.begins_notes([str(cell or "") for cell in last.row(at)], frame.width, measured)
        for at, first in firsts
        if isinstance(first, str) and lines.is_prose(first, measured)
    )


def _data_rows(text: Iterable[str], preamble: Preamble, reading: Reading) -> Iterator[list[str]]:
    """The rows at the header's width, without comments, repeated headers and final notes."""
    names, separator, measured = preamble.names, preamble.shape.separator, preamble.shape.measured
    width, named = len(names), max(position for position, name in enumerate(names, 1) if name)
    head = {tuple(row.fields) for row in split_rows(preamble.lines, separator)}
    starts = {fields[0] for fields in head}
    rest = trimmed(islice(text, len(preamble.lines), None), separator)
    reader = csv.reader(rest, delimiter=separator, skipinitialspace=True, strict=True)
    row, asides, findings = reading.first_row, 0, reading.findings or Findings()
    try:
        for count, fields in enumerate(filterfalse(lines.is_blank, reader), 1):
            require_size(count, width, reading.most_cells)
            first, fits = fields[0], len(fields) >= named and lines.is_blank(fields[width:])
            repeats = first in starts and (tuple(fields) in head or lines.is_marked(fields))
            if (repeats and lines.has_wording(fields, measured)) or lines.is_comment(
                fields, width, measured
            ):
                asides += 1
            elif findings.note:
                if fits and lines.is_data(fields, measured):
                    raise InvalidInput(
                        f"Row {row} is a note among the data: {shown(findings.note)}. Remove it,"
                        " or start it with #.",
                        "bad_row",
                        row=row,
                    )
            elif (not fits or lines.is_prose(first, measured)) and lines.begins_notes(
                fields, len(fields) if fits else width, measured
            ):
                findings.note = separator.join(fields)[:60]
                reading.pass_over(f"the notes after the data ({shown(findings.note)})")
            elif fits:
                row += 1
                yield fields[:width] + [""] * (width - len(fields))
            else:
                raise InvalidInput(
                    f"Row {row} has {len(fields)} fields where the header has {named}:"
                    f" {shown(separator.join(fields))}. Complete or remove it, and put"
                    f" quotes around values that contain {shown(separator)}.",
                    "bad_row",
                    row=row,
                )
    except csv.Error as error:
        raise InvalidInput(
            f"Row {row} is not valid CSV ({error}). Check its quotes.", "bad_row", row=row
        ) from error
    if asides:
        reading.pass_over("the comments and repeated headers among the rows")


def _tidied_frame(rows: Iterable[list[str]], schema: pl.Schema) -> pl.DataFrame:
    """Rewrite the rows as regular CSV, which Polars then reads."""
    tidied = io.BytesIO()
    text = io.TextIOWrapper(tidied, "utf-8", newline="", write_through=True)
    csv.writer(text).writerows(rows)
    return _frame(tidied.getvalue(), ",", 0, schema) if tidied.tell() else schema.to_frame()


def _frame(body: bytes, separator: str, skipped_lines: int, schema: pl.Schema) -> pl.DataFrame:
    read = partial(
        pl.read_csv, body, has_header=False, separator=separator, skip_lines=skipped_lines
    )
    try:
        return read(schema=schema)
    except pl.exceptions.ComputeError:  # further down, a column holds more than numbers
        return read(schema=dict.fromkeys(schema, pl.String()))
