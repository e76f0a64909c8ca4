"""The two forms in which a row waits: packed from a table's, or spelled out as JSON."""

from collections.abc import Iterator, Sequence
from itertools import chain, groupby, repeat
from operator import attrgetter
from typing import NamedTuple

import msgspec
import numpy as np

from rillfit.arrays import Floats
from rillfit.design.block import Block, Header, Kind
from rillfit.reading.spelling import Value, feature_rows

STORED = np.dtype("<f8")


class Packed(msgspec.Struct, array_like=True, gc=False):
    """Rows of one shape are packed and unpacked together, with no work for each value."""

    shape: bytes  # a header without levels, and how many numbers were served
    numbers: bytes  # its values, then what was served
    levels: tuple[str, ...]  # for each category; empty if it is missing


class Spelled(msgspec.Struct, array_like=True):
    x: dict[str, Value]
    prediction: float | None
    spread: float | None
    rest: bytes = b""  # of what was served


class Table(NamedTuple):
    block: Block
    served: Floats  # a row for each


_decode_packed = msgspec.msgpack.Decoder(Packed).decode
_decode_shape = msgspec.msgpack.Decoder(tuple[Header, int]).decode
_decode_spelled = msgspec.json.Decoder(Spelled).decode


def encoded(block: Block, served: Floats) -> Iterator[bytes]:
    if not block.dense:
        rests = (row.tobytes() for row in served[:, 2:].astype(STORED))
        spelled = map(Spelled, feature_rows(block), *served[:, :2].T.tolist(), rests)
        return map(msgspec.json.encode, spelled)
    header, values = block.header, block.values.reshape(block.rows, -1)
    shape = msgspec.msgpack.encode((Header(header.names, header.kinds), served.shape[1]))
    numbers = np.ascontiguousarray(np.hstack([values, served]), STORED)
    each = numbers.view(f"V{numbers[0].nbytes}").ravel().tolist()
    codes = np.nan_to_num(values[:, _categories(header)], nan=-1).astype(int)
    levels = np.array([*header.levels, ""], object)[codes].tolist()
    return map(msgspec.msgpack.encode, map(Packed, repeat(shape), each, levels))


def as_table(rows: Sequence[bytes]) -> Table | None:
    """None unless all were packed in one shape."""
    try:
        tables = _tables([*map(_decode_packed, rows)])
    except msgspec.DecodeError:  # one is spelled out
        return None
    return tables[0] if len(tables) == 1 else None


def as_features(rows: Sequence[bytes]) -> tuple[list[dict[str, Value]], Floats]:
    """Also a row of what was served for each, filled up with NaN."""
    xs: list[dict[str, Value]] = []
    each: list[Floats] = []
    for is_spelled, alike in groupby(rows, _is_spelled):
        for row in map(_decode_spelled, alike) if is_spelled else ():
            xs.append(row.x)
            head = np.array([row.prediction, row.spread], float)
            each.append(np.concatenate([head, np.frombuffer(row.rest, STORED)]))
        for table in () if is_spelled else _tables([*map(_decode_packed, alike)]):
            xs += feature_rows(table.block)
            each += [*table.served]
    served = np.full((len(each), max(map(len, each))), np.nan)
    for place, numbers in enumerate(each):
        served[place, : len(numbers)] = numbers
    return xs, served


def _is_spelled(row: bytes) -> bool:
    return row.startswith(b"[")


def _tables(rows: list[Packed]) -> list[Table]:
    return [_table(shape, [*alike]) for shape, alike in groupby(rows, attrgetter("shape"))]


def _table(shape: bytes, rows: list[Packed]) -> Table:
    header, count = _decode_shape(shape)
    width, categories = len(header.names), _categories(header)
    data = b"".join([row.numbers for row in rows])
    numbers = np.frombuffer(data, STORED).reshape(len(rows), width + count)
    values = numbers[:, :width].astype(float)
    texts = [*chain.from_iterable(row.levels for row in rows)] if categories else []
    codes = {text: float(code) for code, text in enumerate(filter(None, dict.fromkeys(texts)))}
    values[:, categories] = np.reshape([*map(codes.get, texts, repeat(np.nan))], (len(rows), -1))
    block = Block(Header(header.names, header.kinds, tuple(codes)), len(rows), values.ravel())
    return Table(block, numbers[:, width:].astype(float))


def _categories(header: Header) -> list[int]:
    return [slot for slot, kind in enumerate(header.kinds) if kind == Kind.CATEGORY]
