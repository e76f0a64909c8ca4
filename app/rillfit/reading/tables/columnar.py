"""Parquet and Arrow files, sized from their metadata before anything is decompressed.

PyArrow reads them because it checks what it reads: Polars aborts the process on some damage.
"""

import struct
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from functools import cache
from typing import IO
from zoneinfo import available_timezones

import polars as pl
import pyarrow as pa  # type: ignore[import-untyped, unused-ignore]
import pyarrow.compute as pc  # type: ignore[import-untyped, unused-ignore]
import pyarrow.parquet as pq  # type: ignore[import-untyped, unused-ignore]

from rillfit import limits
from rillfit.errors import InvalidInput, TooLarge
from rillfit.reading.assembly import require_size
from rillfit.reading.tables.arrow_size import FILE_MARK, batch_sizes
from rillfit.reading.values import shown

_UNPACKED_BYTES_A_CELL = 16
_INT96_UNIT = "us"  # in nanoseconds, dates past 2262 wrap around
_DELTA_TEXT = frozenset({"DELTA_BYTE_ARRAY", "DELTA_LENGTH_BYTE_ARRAY"})
_DAMAGE = (
    pa.ArrowException,
    OSError,
    EOFError,
    IndexError,
    OverflowError,
    ValueError,
    struct.error,
    pl.exceptions.PolarsError,
    pl.exceptions.PanicException,
)


def columnar_frame(
    body: bytes, most_cells: int, ignore: Collection[str]
) -> tuple[list[str], pl.DataFrame]:
    """The column names, which may repeat, and the columns."""
    with _refusing_damage():
        read = _parquet_table if body.startswith(b"PAR1") else _arrow_table
        table = read(body, most_cells)
        table.validate(full=True)
        table = _flattened(table, ignore)
        _require_unpacked_size(sum(map(_spelled_out_bytes, table.columns)), most_cells)
        columns = {str(index): _portable(column) for index, column in enumerate(table.columns)}
        return table.column_names, pl.DataFrame(pa.table(columns))


def parquet_parts(source: IO[bytes], cells: int, size: int) -> Iterator[tuple[bytes, float]]:
    """A file as Arrow streams of about so many cells or bytes, each with the share then done."""
    with _refusing_damage():
        file, done = pq.ParquetFile(source, coerce_int96_timestamp_unit=_INT96_UNIT), 0
        for table in _tables(file, max(1, cells // max(1, file.metadata.num_columns))):
            rows = max(1, len(table) // (1 + table.nbytes // size))
            for part in table.to_batches(rows):
                sink = pa.BufferOutputStream()
                with pa.ipc.new_stream(sink, part.schema) as stream:
                    stream.write(part)
                done += len(part)
                yield sink.getvalue().to_pybytes(), done / file.metadata.num_rows


@contextmanager
def _refusing_damage() -> Iterator[None]:
    try:
        yield
    except _DAMAGE as error:
        raise InvalidInput(
            f"The body is not a whole Parquet or Arrow file: {shown(str(error))}."
            " Write it again, and send it as it is (with curl, use --data-binary).",
            "bad_file",
        ) from error


def _parquet_table(body: bytes, most_cells: int) -> pa.Table:
    metadata = pq.read_metadata(pa.BufferReader(body))
    groups = [metadata.row_group(index) for index in range(metadata.num_row_groups)]
    rows = sum(abs(group.num_rows) for group in groups)
    require_size(rows, metadata.num_columns, most_cells)
    _require_unpacked_size(sum(abs(group.total_byte_size) for group in groups), most_cells)
    # As dictionaries, texts that repeat are held once. PyArrow cannot read delta-encoded ones so.
    deltas: dict[int, int] = {}
    for group in groups:
        for index, chunk in enumerate(map(group.column, range(group.num_columns))):
            if not _DELTA_TEXT.isdisjoint(chunk.encodings):
                deltas[index] = max(deltas.get(index, 0), abs(chunk.total_uncompressed_size))
    file = pq.ParquetFile(
        pa.BufferReader(body),
        metadata=metadata,
        read_dictionary=[index for index in range(metadata.num_columns) if index not in deltas],
        coerce_int96_timestamp_unit=_INT96_UNIT,
    )
    # Each such text may be as long as its whole chunk, so only a few rows are unpacked at a time.
    step = (
        _UNPACKED_BYTES_A_CELL * most_cells // sum(deltas.values())
        if any(deltas.values())
        else rows
    )
    tables, size = [], 0
    for table in _tables(file, max(step, 1)):
        tables.append(table)
        size += table.get_total_buffer_size() if deltas else 0
        _require_unpacked_size(size, most_cells)
    return pa.concat_tables(tables) if tables else file.schema_arrow.empty_table()


def _tables(file: pq.ParquetFile, rows: int) -> Iterator[pa.Table]:
    """A list may unpack to any size. A stand-in for it is refused, or ignored, just as well."""
    lists = [field.name for field in file.schema_arrow if _holds_lists(field.type)]
    others = [name for name in file.schema_arrow.names if name not in lists] if lists else None
    for batch in file.iter_batches(rows, columns=others):
        table = pa.Table.from_batches([batch])
        for name in lists:
            table = table.append_column(name, _unreadable(len(batch)))
        yield table


def _holds_lists(kind: pa.DataType) -> bool:
    kind = getattr(kind, "storage_type", kind)
    if pa.types.is_struct(kind):
        return any(_holds_lists(field.type) for field in kind)
    return bool(pa.types.is_nested(kind))


def _flattened(table: pa.Table, ignore: Collection[str]) -> pa.Table:
    for _ in range(limits.NESTING - 1):
        if any(map(pa.types.is_struct, table.schema.types)):
            for index, field in enumerate(table.schema):
                if field.name in ignore and pa.types.is_struct(field.type):
                    table = table.set_column(index, field.name, _unreadable(len(table)))
            table = table.flatten()
    return table


def _arrow_table(body: bytes, most_cells: int) -> pa.Table:
    reader = (pa.ipc.open_file if body.startswith(FILE_MARK) else pa.ipc.open_stream)(body)
    sizes = list(batch_sizes(body))
    require_size(sum(rows for rows, _ in sizes), len(reader.schema), most_cells)
    _require_unpacked_size(sum(size for _, size in sizes), most_cells)
    return reader.read_all()


def _portable(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """The column in a type that Polars takes. One that has none can still be ignored."""
    kind = column.type
    if isinstance(kind, pa.BaseExtensionType):
        stored = pa.chunked_array([chunk.storage for chunk in column.chunks], kind.storage_type)
        return stored.cast(pa.bool_()) if kind == pa.bool8() else _portable(stored)
    if pa.types.is_decimal(kind) and not (pa.types.is_decimal128(kind) and kind.scale >= 0):
        return column.cast(pa.string()).cast(pa.float64())
    if (zone := getattr(kind, "tz", None)) and zone not in _zones():
        if zone.startswith(("+", "-")):  # Polars knows no zone like +05:30, but reads it as text
            return column.cast(pa.string())
        is_utc = zone.upper() in ("Z", "UTC")
        return column.cast(pa.timestamp(kind.unit, "UTC")) if is_utc else _unreadable(len(column))
    if pa.types.is_nested(kind) or pa.types.is_interval(kind):
        return _unreadable(len(column))
    return column


@cache
def _zones() -> set[str]:
    return available_timezones() | {"UTC"}


def _unreadable(rows: int) -> pa.Array:
    return pa.nulls(rows, pa.list_(pa.null()))


def _spelled_out_bytes(column: pa.ChunkedArray) -> int:
    """The size of a dictionary column once every row has its own text."""
    if not pa.types.is_dictionary(column.type) or pa.types.is_primitive(column.type.value_type):
        return 0
    lengths = (
        pc.binary_length(chunk.dictionary.cast(pa.large_binary())).take(chunk.indices)
        for chunk in column.chunks
    )
    return sum(pc.sum(chunk).as_py() or 0 for chunk in lengths)


def _require_unpacked_size(size: int, most_cells: int) -> None:
    if size > (most_bytes := _UNPACKED_BYTES_A_CELL * most_cells):
        raise TooLarge(
            f"The file unpacks to more than {most_bytes // limits.MIB:,} MiB."
            " Send it in parts, as `rillfit feed` does.",
            limit=most_bytes,
        )
