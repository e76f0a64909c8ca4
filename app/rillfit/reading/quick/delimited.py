"""CSV in which every field is a number."""

import codecs
import re
from functools import partial

import numpy as np
import polars as pl

from rillfit.reading.quick.scanning import Rows
from rillfit.reading.quick.uniform import FEWEST_BYTES, FIRST_FIELD, uniform_batch
from rillfit.reading.reading import Batch, Reading
from rillfit.reading.tables.frames import INDEX_NAME, table_batch
from rillfit.reading.tables.preamble import Preamble
from rillfit.reading.values import tidy

_PLAIN_DECIMAL = re.compile(r"-?[\d.]*")


def uniform_csv(body: bytes, preamble: Preamble, reading: Reading) -> Batch | None:
    """An unnamed index is left to the general reader, as only its values tell what it is."""
    names, head = preamble.names, "".join(preamble.lines).encode()
    if len(body) < FEWEST_BYTES or reading.decimal not in (None, ".") or not preamble.sample:
        return None
    if not all(map(_PLAIN_DECIMAL.fullmatch, preamble.sample[0])) or preamble.shape.row_names:
        return None
    if any(INDEX_NAME.fullmatch(name) or not name for name in map(tidy, names)):
        return None
    start = len(head) + len(codecs.BOM_UTF8) * body.startswith(codecs.BOM_UTF8)
    ending = body[-FEWEST_BYTES:]
    end = len(body) - len(ending) + len(ending.rstrip(b"\r\n"))
    line_end = b"\r\n" if head.endswith(b"\r\n") else b"\n"
    numbered = pl.DataFrame(np.arange(len(names), dtype=float)[None] + FIRST_FIELD)
    marks = [preamble.shape.separator.encode()] * (len(names) - 1) + [line_end]
    batch = uniform_batch(
        Rows(body, start, end, marks, gap=b""),
        partial(table_batch, names, numbered),
        reading,
        most_rows=reading.most_cells // len(names),
        only_numbers=True,
    )
    if batch and reading.findings:
        reading.findings.total += float(batch.block.targets.sum())
    return batch
