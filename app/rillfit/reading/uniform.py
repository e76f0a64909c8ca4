"""A JSON array whose rows all hold the same numbers, decoded with no dict for each.

The general reader settles what the first row means. Anything unlike that row is left to it too.
"""

import re
from collections.abc import Callable, Iterator
from functools import lru_cache
from itertools import chain
from operator import attrgetter
from typing import Any

import msgspec
import numpy as np

from rillfit import limits
from rillfit.arrays import Floats
from rillfit.design.block import Block
from rillfit.errors import RillfitError
from rillfit.reading.columns import sentinels
from rillfit.reading.documents import array_pieces, require_few_values
from rillfit.reading.reading import Batch, Reading
from rillfit.reading.records import records_batch
from rillfit.reading.roles import plain_ids

FEWEST_BYTES = 1 << 13  # below this, the look at the first row costs more than it saves
_FIRST_ROW = re.compile(rb"\s*\[\s*(\{[^{}\[]{0,50000}+(?:\{[^{}\[]{0,50000}+\}[^{}\[]{0,99}+)?\})")

Decoder = Callable[[bytes], tuple[Floats, Floats, list[str | int]]]  # values, targets and ids


def uniform_batch(body: bytes, reading: Reading) -> Batch | None:
    first = _FIRST_ROW.match(body) if len(body) >= FEWEST_BYTES else None
    if not first or reading.date_format or reading.labels:
        return None
    try:
        row = msgspec.json.decode(first[1])
        pattern = records_batch([row], msgspec.structs.replace(reading, findings=None))
        if not (decode := _decoder_like(row, pattern, reading)):
            return None
        require_few_values(body, reading.most_cells)
        *arrays, cells = zip(*map(decode, array_pieces(body)), strict=True)
        values, targets = map(np.concatenate, arrays)
        ids = plain_ids([*chain.from_iterable(cells)])
    except (msgspec.DecodeError, UnicodeError, RillfitError):
        return None
    if ids is None or len(ids) > reading.most_ids:
        return None
    stated = [item for item in sentinels(reading) if not isinstance(item, str)]
    for numbers in values, targets:
        if (np.abs(numbers) > limits.MAGNITUDE).any() or np.isin(numbers, stated).any():
            return None
    header = pattern.block.header
    batch = Batch(Block(header, len(values) // len(header.names), values, targets=targets))
    batch.ids, batch.own_ids = ids if pattern.ids else (), ids if pattern.own_ids else ()
    if reading.first_row > 1:
        batch.row_numbers = range(reading.first_row, reading.first_row + batch.block.rows)
    return batch


def _decoder_like(row: dict[str, Any], pattern: Batch, reading: Reading) -> Decoder | None:
    """If each key of the row is the target, an id or, as it is spelled, a number feature."""
    names, kinds = pattern.block.header.names, pattern.block.header.kinds
    nested = type(row.get("x")) is dict
    target = ("y" if nested else reading.target) if reading.learning else None
    has_id = nested and bool(pattern.ids or pattern.own_ids)
    beside = {key for key in (target, "id" if has_id else None) if key}
    if nested:
        is_alike = row.keys() == {"x", *beside} and row["x"].keys() == {*names}
    else:
        is_alike = row.keys() == {*names, *beside} and target not in names
    if not (is_alike and names and pattern.block.rows and not any(kinds)):
        return None
    if any(re.search(r'["\\\x00-\x1f]', key) for key in (*names, *beside)):  # as msgspec asks
        return None
    return _decoder(tuple(names), target, nested, has_id)


@lru_cache(maxsize=64)
def _decoder(names: tuple[str, ...], target: str | None, nested: bool, has_id: bool) -> Decoder:
    beside: dict[str, Any] = {target: float} if target else {}
    beside |= {"id": str | int} if has_id else {}
    features: dict[str, Any] = dict.fromkeys(names, float)
    row_type = _struct(({"x": _struct(features)} if nested else features) | beside)
    decode_rows = msgspec.json.Decoder(list[row_type]).decode  # type: ignore[valid-type]

    def cells(structs: Iterator[Any] | list[Any], count: int) -> Floats:
        return np.fromiter(chain.from_iterable(map(msgspec.structs.astuple, structs)), float, count)

    def decode(piece: bytes) -> tuple[Floats, Floats, list[str | int]]:
        rows = decode_rows(piece)
        if nested:
            values = cells(map(attrgetter("field0"), rows), len(rows) * len(names))
            targets = np.fromiter(map(attrgetter("field1"), rows if target else ()), float)
            return (
                values,
                targets,
                [*map(attrgetter(f"field{len(beside)}"), rows if has_id else ())],
            )
        table = cells(rows, -1).reshape(len(rows), len(names) + len(beside))
        return table[:, : len(names)].ravel(), table[:, len(names) :].ravel(), []

    return decode


def _struct(types: dict[str, Any]) -> type[msgspec.Struct]:
    keys = {f"field{place}": key for place, key in enumerate(types)}
    fields = [(field, types[key]) for field, key in keys.items()]
    return msgspec.defstruct("Row", fields, rename=keys, forbid_unknown_fields=True, gc=False)
