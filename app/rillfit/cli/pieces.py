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

PIECE_BYTES = 4 * MIB
PIECE_CELLS = 500_000
ROW_CHARACTERS = 32 * MIB
FLUSH_SECONDS = 1.0

_FILLED = re.compile(r'[^\s,;|"]')
_JSON_ARRAY = re.compile(r"\s*\[\s*\{")


class Piece(NamedTuple):
    body: bytes
    content_type: str
    progress: float | None  # the share of the file that ends with this piece; None in a pipe


def cut(file: IO[bytes], format: str | None, encoding: str | None) -> Iterator[Piece]:
    chunks = _chunks(file.fileno())
    start = next(chunks, b"")
    chunks = chain([start], chunks)
    if format == "parquet" or (format is None and start.startswith(b"PAR1")):
        yield from _parquet_pieces(file, chunks)
        return
    texts = _decoded(chunks, encoding or json.detect_encoding(start))
    opening = next(texts, "")
    texts = chain([opening], texts)
    if (format or _text_format(opening)) == "csv":
        bodies, content_type = _csv_bodies(texts), "text/csv"
    else:
        bodies, content_type = _ndjson_bodies(texts), "application/x-ndjson"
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


def _chunks(descriptor: int) -> Iterator[bytes]:
    """A piece's worth of bytes at a time, or what a slow pipe gave within a second."""
    while chunk := bytearray(os.read(descriptor, PIECE_BYTES)):
        deadline = time.monotonic() + FLUSH_SECONDS
        while len(chunk) < PIECE_BYTES and (left := deadline - time.monotonic()) > 0:
            if select.select([descriptor], [], [], left)[0]:
                if not (more := os.read(descriptor, PIECE_BYTES - len(chunk))):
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


def _ndjson_bodies(texts: Iterable[str]) -> Iterator[str]:
    rest = ""
    for text in chain(texts, "\n"):
        rows, _, rest = _extended(rest, text).rpartition("\n")
        if rows.strip():
            yield rows


def _csv_bodies(texts: Iterable[str]) -> Iterator[str]:
    """Each body is the header, with any title rows, and then whole rows."""
    header = separator = rest = ""
    started = False
    for text in chain(texts, "\n"):
        rest = _extended(rest, text)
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


def _extended(unfinished_row: str, text: str) -> str:
    if len(unfinished_row) > ROW_CHARACTERS:
        raise TooLarge(
            f"A row runs past {ROW_CHARACTERS:,} characters. Look for a quote that is not closed."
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


def _parquet_pieces(file: IO[bytes], chunks: Iterable[bytes]) -> Iterator[Piece]:
    if file.seekable():
        yield from _row_batches(file)
        return
    with TemporaryFile() as copy:  # Parquet's index is at its end.
        copy.writelines(chunks)
        copy.flush()
        yield from _row_batches(copy)


def _row_batches(file: IO[bytes]) -> Iterator[Piece]:
    import polars as pl  # It takes a second to load, and text needs none of it.

    try:
        file.seek(0)
        table = pl.scan_parquet(file)
        total, done = table.select(pl.len()).collect().item(), 0
        rows = max(1, PIECE_CELLS // max(1, len(table.collect_schema())))
        for frame in table.collect_batches(chunk_size=rows):
            parts = 1 + int(frame.estimated_size()) // (2 * PIECE_BYTES)
            for part in frame.iter_slices(max(1, frame.height // parts)):
                body = io.BytesIO()
                part.write_parquet(body, compression="uncompressed", statistics=False)
                done += part.height
                yield Piece(body.getvalue(), "application/vnd.apache.parquet", done / total)
    except pl.exceptions.PolarsError as error:
        raise InvalidInput(f"The file is not whole Parquet: {error}.") from error
