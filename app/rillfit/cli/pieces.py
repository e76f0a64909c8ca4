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
from rillfit.reading.tables.splitting import first_lines, separator_of, shows_data

_WIDEST_CHARACTER = 4  # in bytes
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
    opening = next((text for text in texts if text), "")
    texts = chain([opening], texts)
    is_csv = (format or _text_format(opening)) == "csv"
    content_type = "text/csv" if is_csv else "application/x-ndjson"
    for body in _bodies(texts, is_csv, limits):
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
    """A piece's worth of bytes at a time. What a slow pipe gave in time is followed by b""."""
    while chunk := bytearray(os.read(descriptor, limits.size)):
        deadline = time.monotonic() + limits.flush_seconds
        while len(chunk) < limits.size and (left := deadline - time.monotonic()) > 0:
            if select.select([descriptor], [], [], left)[0]:
                if not (more := os.read(descriptor, limits.size - len(chunk))):
                    yield bytes(chunk)
                    return
                chunk += more
        yield bytes(chunk)
        if len(chunk) < limits.size:
            yield b""


def _decoded(chunks: Iterable[bytes], encoding: str) -> Iterator[str | None]:
    """None stands for a pause."""
    try:
        "".encode(encoding)  # Refuses codecs that are not for text.
        decoder = codecs.getincrementaldecoder(encoding)()
        yield from (decoder.decode(chunk) if chunk else None for chunk in chunks)
        decoder.decode(b"", final=True)
    except (LookupError, UnicodeError) as error:
        raise InvalidInput(
            f"The file cannot be read as {encoding} text. Unpack it if it is compressed, "
            "or name its encoding, as in --encoding windows-1252."
        ) from error


def _bodies(texts: Iterable[str | None], is_csv: bool, limits: PieceLimits) -> Iterator[str]:
    """Whole rows. A CSV's first body has all the lines that settle its layout, unless it pauses."""
    rest, separator = "", None
    for text in texts:
        if text is None or len(rest) >= limits.size // _WIDEST_CHARACTER:
            if is_csv and not separator:
                separator = _settled_separator(rest, paused=text is None)
            end = _end_of_rows(rest, separator) if separator else 0
            end = end if is_csv else rest.rfind("\n") + 1
            if rest[:end].strip():
                yield rest[:end]
            rest = rest[end:]
            if len(rest) > limits.row_characters:
                raise TooLarge(
                    f"A row runs past {limits.row_characters:,} characters."
                    " Look for a quote that is not closed."
                )
        rest += text or ""
    if rest.strip():
        yield rest


def _settled_separator(text: str, paused: bool) -> str | None:
    lines = io.StringIO(text[: _end_of_lines(text)], newline="")
    first = first_lines(lines)
    return separator_of(first) if lines.readline() or (paused and shows_data(first)) else None


def _end_of_lines(text: str) -> int:
    return max(text.rfind("\n"), text.rfind("\r")) + 1


def _end_of_rows(text: str, separator: str) -> int:
    """Line breaks between quotes end no row. A quote opens only at the start of a field."""
    if '"' not in text:
        return _end_of_lines(text)
    mark = re.escape(separator)
    # The groups are atomic too, without which Python 3.11.2 keeps a repeat that failed halfway.
    field = rf' *+(?:"(?>[^"]++|"")*+"|(?!"))[^{mark}\r\n]*+'
    rows = re.match(rf"(?>{field}(?>{mark}{field})*+[\r\n])++", text)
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
    from rillfit.reading.tables.columnar import (
        parquet_parts,  # It loads slowly, and text needs none.
    )

    for body, progress in parquet_parts(file, limits.cells, 2 * limits.size):
        yield Piece(body, "application/vnd.apache.arrow.stream", progress)
