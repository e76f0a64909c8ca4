"""Parquet and Arrow files."""

import io

import polars as pl

from rillfit.errors import InvalidInput
from rillfit.features.assembly import require_size


def columnar_frame(body: bytes) -> pl.DataFrame:
    try:
        if body.startswith((b"PAR1", b"ARROW1")):
            scan = (pl.scan_parquet if body.startswith(b"PAR1") else pl.scan_ipc)(io.BytesIO(body))
            require_size(scan.select(pl.len()).collect().item(), len(scan.collect_schema()))
            return scan.collect()
        frame = pl.read_ipc_stream(io.BytesIO(body))
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        raise InvalidInput(
            "The body is not a whole Parquet or Arrow file. Write it again."
        ) from error
    require_size(frame.height, frame.width)
    return frame
