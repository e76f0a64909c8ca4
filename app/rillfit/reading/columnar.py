"""Parquet and Arrow files, sized from their metadata before anything is decompressed.

PyArrow reads them because it checks what it reads: Polars aborts the process on some damage.
"""

import struct

import polars as pl
import pyarrow as pa  # type: ignore[import-untyped, unused-ignore]
import pyarrow.compute as pc  # type: ignore[import-untyped, unused-ignore]
import pyarrow.parquet as pq  # type: ignore[import-untyped, unused-ignore]

from rillfit import limits
from rillfit.errors import InvalidInput, TooLarge
from rillfit.reading.arrow_size import FILE_MARK, batch_sizes
from rillfit.reading.assembly import require_size
from rillfit.reading.values import shown

_UNPACKED_BYTES_A_CELL = 16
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


def columnar_frame(body: bytes, most_cells: int) -> tuple[list[str], pl.DataFrame]:
    """The column names, which may repeat, and the columns."""
    try:
        read = _parquet_table if body.startswith(b"PAR1") else _arrow_table
        table = read(body, most_cells)
        table.validate(full=True)
        _require_unpacked_size(sum(map(_spelled_out_bytes, table.columns)), most_cells)
        columns = {str(index): _portable(column) for index, column in enumerate(table.columns)}
        return table.column_names, pl.DataFrame(pa.table(columns))
    except _DAMAGE as error:
        raise InvalidInput(
            f"The body is not a whole Parquet or Arrow file of plain types: {shown(str(error))}."
            " Write it again, and send it as it is (with curl, use --data-binary)."
        ) from error


def _parquet_table(body: bytes, most_cells: int) -> pa.Table:
    metadata = pq.read_metadata(pa.BufferReader(body))
    groups = [metadata.row_group(index) for index in range(metadata.num_row_groups)]
    require_size(sum(abs(group.num_rows) for group in groups), metadata.num_columns, most_cells)
    _require_unpacked_size(sum(abs(group.total_byte_size) for group in groups), most_cells)
    # As dictionaries, texts that repeat are held once.
    file = pq.ParquetFile(
        pa.BufferReader(body), metadata=metadata, read_dictionary=range(metadata.num_columns)
    )
    flat = [field.name for field in file.schema_arrow if not pa.types.is_nested(field.type)]
    if len(flat) == len(file.schema_arrow):
        return file.read()
    # A list may unpack to any size. An empty one in its place is refused, or ignored, just as well.
    table = file.read(flat)
    for field in file.schema_arrow:
        if pa.types.is_nested(field.type):
            table = table.append_column(field.name, pa.nulls(len(table), pa.list_(pa.null())))
    return table


def _arrow_table(body: bytes, most_cells: int) -> pa.Table:
    reader = (pa.ipc.open_file if body.startswith(FILE_MARK) else pa.ipc.open_stream)(body)
    sizes = list(batch_sizes(body))
    require_size(sum(rows for rows, _ in sizes), len(reader.schema), most_cells)
    _require_unpacked_size(sum(size for _, size in sizes), most_cells)
    return reader.read_all()


def _portable(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Polars knows no time zone like +05:30, so such timestamps go as text."""
    zone = getattr(column.type, "tz", None) or ""
    return column.cast(pa.string()) if zone.startswith(("+", "-")) else column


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
            " Send it in parts, as `rillfit feed` does."
        )
