"""The two forms in which a row waits: packed from a table's, or spelled out as JSON.

A packed row has its shape, its values, what was served, and the text of each category. Rows of
one shape are packed and unpacked together, with no work for each value.
"""

from collections.abc import Iterator, Sequence
from itertools import chain, groupby, repeat
from operator import add
from typing import NamedTuple

import msgspec
import numpy as np

from rillfit.arrays import Floats
from rillfit.design.block import Block, Header, Kind
from rillfit.design.joining import joined
from rillfit.reading.spelling import Value, feature_rows

STORED = np.dtype("<f8")
SPARSEST = 4  # cells for each value. Sparser rows are spelled out, which is slower and smaller.
LENGTH_BYTES = 4  # before a shape, which is a header without levels and how many were served


class Spelled(msgspec.Struct, array_like=True):
    x: dict[str, Value]
    prediction: float | None
    spread: float | None
    rest: bytes = b""  # of what was served


class Table(NamedTuple):
    block: Block
    served: Floats  # a row for each


_decode_shape = msgspec.msgpack.Decoder(tuple[Header, int]).decode
_decode_levels = msgspec.msgpack.Decoder(list[str]).decode
_decode_spelled = msgspec.json.Decoder(Spelled).decode


def encoded(block: Block, served: Floats) -> Iterator[bytes]:
    if block.rows * len(block.header.names) > SPARSEST * len(block.values):
        rests = (row.tobytes() for row in served[:, 2:].astype(STORED))
        spelled = map(Spelled, feature_rows(block), *served[:, :2].T.tolist(), rests)
        return map(msgspec.json.encode, spelled)
    header, values = block.header, _cells(block)
    shape = msgspec.msgpack.encode((Header(header.names, header.kinds), served.shape[1]))
    numbers = np.ascontiguousarray(np.hstack([values, served]), STORED)
    each = numbers.view(f"V{numbers[0].nbytes}").ravel().tolist()
    rows = map(add, repeat(len(shape).to_bytes(LENGTH_BYTES) + shape), each)
    if not (categories := _categories(header)):
        return rows
    codes = np.nan_to_num(values[:, categories], nan=-1).astype(int)
    levels = np.array([*header.levels, ""], object)[codes].tolist()
    return map(add, rows, map(msgspec.msgpack.encode, levels))


def as_table(rows: Sequence[bytes]) -> Table | None:
    """None if any is spelled out, or if their features or what was served differ in kind."""
    if (shape := _shape_of(rows[0])) and all(map(bytes.startswith, rows, repeat(shape))):
        return _table(shape, rows)
    if not all(map(_shape_of, rows)):
        return None
    tables = (_table(shape, [*alike]) for shape, alike in groupby(rows, _shape_of))
    blocks, served = zip(*tables, strict=True)
    block = len({each.shape[1] for each in served}) == 1 and joined(blocks)
    return Table(block, np.vstack(served)) if block else None


def as_features(rows: Sequence[bytes]) -> tuple[list[dict[str, Value]], Floats]:
    """Also a row of what was served for each, filled up with NaN."""
    xs: list[dict[str, Value]] = []
    each: list[Floats] = []
    for shape, alike in groupby(rows, _shape_of):
        if shape:
            table = _table(shape, [*alike])
            xs += feature_rows(table.block)
            each += [*table.served]
            continue
        for row in map(_decode_spelled, alike):
            xs.append(row.x)
            head = np.array([row.prediction, row.spread], float)
            each.append(np.concatenate([head, np.frombuffer(row.rest, STORED)]))
    served = np.full((len(each), max(map(len, each))), np.nan)
    for place, numbers in enumerate(each):
        served[place, : len(numbers)] = numbers
    return xs, served


def _cells(block: Block) -> Floats:
    if block.dense:
        return block.values.reshape(block.rows, -1)
    cells = np.full((block.rows, len(block.header.names)), np.nan)
    cells[block.entry_rows(), block.slots] = block.values
    return cells


def _shape_of(row: bytes) -> bytes:
    """With its length; nothing for a row that is spelled out."""
    return b"" if row.startswith(b"[") else row[: LENGTH_BYTES + int.from_bytes(row[:LENGTH_BYTES])]


def _table(shape: bytes, rows: Sequence[bytes]) -> Table:
    header, count = _decode_shape(shape[LENGTH_BYTES:])
    width, start = len(header.names), len(shape)
    stop = start + (width + count) * STORED.itemsize
    data = b"".join([row[start:stop] for row in rows])
    numbers = np.frombuffer(data, STORED).reshape(len(rows), width + count)
    values = numbers[:, :width].astype(float)
    if categories := _categories(header):
        texts = [*chain.from_iterable(_decode_levels(row[stop:]) for row in rows)]
        codes = {text: float(code) for code, text in enumerate(filter(None, dict.fromkeys(texts)))}
        values[:, categories] = np.reshape([codes.get(t, np.nan) for t in texts], (len(rows), -1))
        header = Header(header.names, header.kinds, tuple(codes))
    return Table(Block(header, len(rows), values.ravel()), numbers[:, width:].astype(float))


def _categories(header: Header) -> list[int]:
    return [slot for slot, kind in enumerate(header.kinds) if kind == Kind.CATEGORY]
