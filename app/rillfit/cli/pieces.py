"""Cut a file into request bodies of whole rows. The server does all the reading of values."""

import codecs
import io
import json
import os
import re
import select
import time
from collections.abc import Iterable, Iterator
from itertools import chain
from tempfile import TemporaryFile
from typing import IO, NamedTuple

from rillfit.errors import InvalidInput, TooLarge
from rillfit.limits import MIB
from rillfit.reading.preamble import read_preamble

_FILLED = re.compile(r'[^\s,;|"]')
_JSON_ARRAY = re.compile(r"\s*\[\s*\{")


class PieceLimits(NamedTuple):
    size: int = 4 * MIB  # in bytes
    cells: int = 500_000
    row_characters: int = 32 * MIB
    flush_seconds: float = 1.0


LIMITS = PieceLimits()


class Piece(NamedTuple):
    body: bytes
    content_type: str
    progress: float | None  # the share of the file that ends with this piece; None in a pipe


def cut(
    file: IO[bytes], format: str | None, encoding: str | None, limits: PieceLimits = LIMITS
) -> Iterator[Piece]:
    chunks = _chunks(file.fileno(), limits)
    start = next(chunks, b"")
    chunks = chain([start], chunks)
    if format == "parquet" or (format is None and start.startswith(b"PAR1")):
        yield from _parquet_pieces(file, chunks, limits)
        return
    texts = _decoded(chunks, encoding or json.detect_encoding(start))
    opening = next(texts, "")
    texts = chain([opening], texts)
    if (format or _text_format(opening)) == "csv":
        bodies, content_type = _csv_bodies(texts, limits.row_characters), "text/csv"
    else:
        bodies, content_type = _ndjson_bodies(texts, limits.row_characters), "application/x-ndjson"
    for body in bodies:
        yield Piece(body.encode(), content_type, _progress(file))


def _text_format(opening: str) -> str:
    if _JSON_ARRAY.match(opening):
        raise InvalidInput(
            "A JSON array cannot be streamed. Put one object on each line, as `jq -c '.[]'` does."
        )
    return "ndjson" if opening.lstrip().startswith("{") else "csv"


def _progress(file: IO[bytes]) -> float | None:
    size = os.fstat(file.fileno()).st_size if file.seekable() else 0
    return os.lseek(file.fileno(), 0, os.SEEK_CUR) / size if size else None


def _chunks(descriptor: int, limits: PieceLimits) -> Iterator[bytes]:
    """A piece's worth of bytes at a time, or what a slow pipe gave in time."""
    while chunk := bytearray(os.read(descriptor, limits.size)):
        deadline = time.monotonic() + limits.flush_seconds
        while len(chunk) < limits.size and (left := deadline - time.monotonic()) > 0:
            if select.select([descriptor], [], [], left)[0]:
                if not (more := os.read(descriptor, limits.size - len(chunk))):
                    yield bytes(chunk)
                    return
                chunk += more
        yield bytes(chunk)


def _decoded(chunks: Iterable[bytes], encoding: str) -> Iterator[str]:
    try:
        "".encode(encoding)  # Refuses codecs that are not for text.
        yield from codecs.iterdecode(chunks, encoding)
    except (LookupError, UnicodeError) as error:
        raise InvalidInput(
            f"The file cannot be read as {encoding} text. Unpack it if it is compressed, "
            "or name its encoding, as in --encoding windows-1252."
        ) from error


def _ndjson_bodies(texts: Iterable[str], longest_row: int) -> Iterator[str]:
    rest = ""
    for text in chain(texts, "\n"):
        rows, _, rest = _extended(rest, text, longest_row).rpartition("\n")
        if rows.strip():
            yield rows


def _csv_bodies(texts: Iterable[str], longest_row: int) -> Iterator[str]:
    """Each body is the header, with any title rows, and then whole rows."""
    header = separator = rest = ""
    started = False
    for text in chain(texts, "\n"):
        rest = _extended(rest, text, longest_row)
        if not started:  # Only rows of data settle which line is the header.
            lines = rest[: _end_of_lines(rest)]
            if not _FILLED.search(lines):
                continue
            preamble = read_preamble(io.StringIO(lines, newline=""))
            header, separator = "".join(preamble.lines), preamble.separator
            if not (started := bool(preamble.sample)):
                continue
            rest = rest[len(header) :]
        end = _end_of_rows(rest, separator)
        rows, rest = rest[:end], rest[end:]
        if _FILLED.search(rows):
            yield header + rows
    if started and rest:  # An unclosed quote, whose row the server will name.
        yield header + rest


def _extended(unfinished_row: str, text: str, longest_row: int) -> str:
    if len(unfinished_row) > longest_row:
        raise TooLarge(
            f"A row runs past {longest_row:,} characters. Look for a quote that is not closed."
        )
    return unfinished_row + text


def _end_of_lines(text: str) -> int:
    return max(text.rfind("\n"), text.rfind("\r")) + 1


def _end_of_rows(text: str, separator: str) -> int:
    """Line breaks between quotes end no row. A quote opens only at the start of a field."""
    if '"' not in text:
        return _end_of_lines(text)
    mark = re.escape(separator)
    field = rf' *+(?:"(?:[^"]++|"")*+"|(?!"))[^{mark}\r\n]*+'
    rows = re.match(rf"(?:{field}(?:{mark}{field})*+[\r\n])++", text)
    return rows.end() if rows else 0


def _parquet_pieces(
    file: IO[bytes], chunks: Iterable[bytes], limits: PieceLimits
) -> Iterator[Piece]:
    if file.seekable():
        yield from _row_batches(file, limits)
        return
    with TemporaryFile() as copy:  # Parquet's index is at its end.
        copy.writelines(chunks)
        copy.flush()
        yield from _row_batches(copy, limits)


def _row_batches(file: IO[bytes], limits: PieceLimits) -> Iterator[Piece]:
    import polars as pl  # It takes a second to load, and text needs none of it.

    try:
        file.seek(0)
        table = pl.scan_parquet(file)
        total, done = table.select(pl.len()).collect().item(), 0
        rows = max(1, limits.cells // max(1, len(table.collect_schema())))
        for frame in table.collect_batches(chunk_size=rows):
            parts = 1 + int(frame.estimated_size()) // (2 * limits.size)
            for part in frame.iter_slices(max(1, frame.height // parts)):
                body = io.BytesIO()
                part.write_parquet(body, compression="uncompressed", statistics=False)
                done += part.height
                yield Piece(body.getvalue(), "application/vnd.apache.parquet", done / total)
    except pl.exceptions.PolarsError as error:
        raise InvalidInput(f"The file is not whole Parquet: {error}.") from error
