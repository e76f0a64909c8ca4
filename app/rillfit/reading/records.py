"""Parsed JSON samples, read as a block. Single requests come this way, so it is kept lean."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import chain, compress, repeat
from operator import itemgetter
from typing import Any

import msgspec
import numpy as np

from rillfit.design.block import Block, Header, Kind
from rillfit.errors import InvalidInput
from rillfit.reading import dates, roles
from rillfit.reading.assembly import (
    dense_batch,
    name_order,
    no_rows,
    require_distinct,
    require_size,
)
from rillfit.reading.columns import Cells, plain_numbers, read_column
from rillfit.reading.reading import Batch, Reading
from rillfit.reading.sparse import sparse_batch
from rillfit.reading.values import feature_name, shown, tidy

_SAMPLE_KEYS = frozenset({"x", "y", "weight", "id"})
_CELLS_AT_ONCE = 1 << 17  # other threads wait while these are converted
_WIDEST_CACHED = 512

Features = dict[str, Any] | list[Any]


class Samples(msgspec.Struct, gc=False):
    """The parts of each record. A part that no record has is left empty."""

    xs: list[Features]
    targets: Sequence[object] = ()
    weights: Sequence[object] = ()
    ids: Sequence[object] = ()


class Shape(msgspec.Struct, frozen=True):
    """How to read rows that all have the same keys."""

    header: Header  # as if every feature were a number
    keys: tuple[Any, ...]  # each slot's key in a row, or its index in a list
    pick: Callable[[Any], Sequence[Any]]


def records_batch(records: Sequence[Any], reading: Reading) -> Batch:
    if not records:
        raise no_rows()
    samples = _usual_samples(records, reading) or _any_samples(records, reading)
    rows: Sequence[int] = range(1, len(records) + 1)
    skipped: Sequence[int] = ()
    targets = plain_numbers(samples.targets, reading) if reading.learning else ()
    if targets is None:
        column = read_column(Cells(reading.target, samples.targets, rows), Kind.NUMBER, reading)
        present = [target == target for target in column.values]
        skipped = [position for position, kept in enumerate(present) if not kept]
        targets, rows = list(compress(column.values, present)), list(compress(rows, present))
        parts = msgspec.structs.astuple(samples)
        samples = Samples(*[list(compress(part, present)) for part in parts])

    batch = _features(samples.xs, rows, reading) if rows else dense_batch({}, 0)
    if targets:
        batch.block.targets = np.array(targets, np.float64)
    if samples.weights:
        cells = Cells(reading.weight or "weight", samples.weights, rows)
        column = read_column(cells, Kind.NUMBER, roles.for_weights(reading, cells.name))
        batch.block.weights = roles.checked_weights(cells.name, column.values, rows)
    if samples.ids:
        batch.ids = roles.read_ids(samples.ids, rows)
    if skipped:
        batch.skipped, batch.row_numbers = skipped, rows
    return batch


def _usual_samples(records: Sequence[Any], reading: Reading) -> Samples | None:
    """Records that are all {"x", "y"}, or all {"x"} to predict."""
    try:
        xs = [record["x"] for record in records]
        targets = [record["y"] for record in records] if reading.learning else ()
    except (KeyError, TypeError):
        return None
    if sum(map(len, records)) == len(xs) + len(targets) and {*map(type, xs)} <= {dict, list}:
        return Samples(xs, targets)
    return None


def _any_samples(records: Sequence[Any], reading: Reading) -> Samples:
    xs, targets, weights, ids = [], [], [], []
    has_target = False
    flat_ids = roles.names_prediction_id(reading)
    for row, record in enumerate(records, 1):
        if not isinstance(record, dict):
            raise InvalidInput(
                f'Row {row} is {shown(record)}, not an object. Send {{"x": {{...}}, "y": 1.5}}.'
            )
        x, target, weight, has_id = _parts(record, row, reading, flat_ids)
        xs.append(x)
        targets.append(record.get(target))
        weights.append(record.get(weight))
        ids.append(record.get("id") if has_id else None)
        has_target = has_target or target in record
    samples = Samples(xs, ids=ids if ids.count(None) < len(ids) else ())
    if reading.learning:
        if not has_target:
            raise roles.no_target(records[0], reading)
        samples.targets = targets
        samples.weights = weights if weights.count(None) < len(weights) else ()
    return samples


def _parts(
    record: dict[str, Any], row: int, reading: Reading, flat_ids: bool
) -> tuple[Features, str, str | None, bool]:
    """A record's features, the keys of its target and weight, and whether it has an id."""
    x = record.get("x")
    if isinstance(x, dict | list):
        for key in sorted(record.keys() - _SAMPLE_KEYS - reading.ignore):
            if key not in (reading.target, reading.weight):
                raise InvalidInput(
                    f'Row {row}: {shown(key)} stands beside "x". A sample has only "x", "y",'
                    ' "weight" and "id": correct the name, or move the feature into "x".'
                )
    elif "x" in record and record.keys() <= _SAMPLE_KEYS and not _is_flat(record, reading):
        x = {"x": x}
    elif "id" in record and roles.is_late_label(record, reading):
        if record["id"] is None:
            raise InvalidInput(f"Row {row} has no features and no id. Send one or the other.")
        return {}, *roles.label_names(record, reading), True
    else:
        x = record.copy()
        if reading.learning:
            x.pop(reading.target, None)
            if reading.weight:
                x.pop(reading.weight, None)
        elif flat_ids:
            x.pop("id", None)
        return x, reading.target, reading.weight, flat_ids
    if reading.learning and record.get("id") is not None and "id" not in reading.ignore:
        raise InvalidInput(
            f'Row {row} has both "x" and "id". Send one or the other: {{"x", "y"}} learns a'
            ' sample, and {"id", "y"} labels a row that was predicted with that id.'
        )
    return x, *roles.label_names(record, reading), not reading.learning


def _is_flat(record: dict[str, Any], reading: Reading) -> bool:
    """Whether a row with a lone "x" uses the other keys of a sample for columns of its own."""
    if reading.target != "y" and reading.target in record:
        return True
    return any(key in reading.kinds or key in reading.ignore for key in record if key != "x")


def _features(xs: list[Any], rows: Sequence[int], reading: Reading) -> Batch:
    first = xs[0]
    if len(xs) == 1 or (len({*map(len, xs)}) == 1 and len({*map(type, xs)}) == 1):
        keys = tuple(first) if isinstance(first, dict) else len(first)
        passed = roles.passed_over(reading)
        shape = (_cached_shape if len(first) <= _WIDEST_CACHED else _shape)(keys, passed)
        # Picking finds a row that lacks a feature, but not one with a feature for an ignored name.
        if len(shape.keys) == len(first) or type(keys) is int or _same_keys(xs):
            try:
                return _dense(xs, shape, rows, reading)
            except KeyError:
                pass
    dicts = [x if isinstance(x, dict) else {f"x{i}": cell for i, cell in enumerate(x)} for x in xs]
    return sparse_batch(dicts, rows, reading)


def _same_keys(xs: list[Any]) -> bool:
    keys = xs[0].keys()
    return all(x.keys() == keys for x in xs)


def _dense(xs: list[Any], shape: Shape, rows: Sequence[int], reading: Reading) -> Batch:
    names = shape.header.names
    columns: Any
    if len(xs) * len(names) > _CELLS_AT_ONCE:
        require_size(len(xs), len(names))
        columns = [[x[key] for x in xs] for key in shape.keys]
    else:
        raw = shape.pick(xs[0]) if len(xs) == 1 else [*chain.from_iterable(map(shape.pick, xs))]
        unsettled = Kind.DATE if dates.spells_digits(reading.date_format) else Kind.NUMBER
        if not any(map(reading.kinds.get, names, repeat(unsettled))):
            numbers = plain_numbers(raw, reading)
            if numbers is not None:
                values = np.fromiter(numbers, np.float64, len(numbers))
                return Batch(Block(shape.header, len(xs), values))
        columns = [raw[slot :: len(names)] for slot in range(len(names))]
    typed = {
        name: read_column(Cells(name, column, rows), reading.kinds.get(name), reading)
        for name, column in zip(names, columns, strict=True)
    }
    return dense_batch(typed, len(xs))


def _shape(keys: tuple[str, ...] | int, passed: frozenset[str]) -> Shape:
    """The shape of objects with these keys, or of lists of this length."""
    pairs: list[tuple[str, Any]]
    if isinstance(keys, int):
        require_size(1, keys)
        pairs = [(f"x{index}", index) for index in range(keys) if f"x{index}" not in passed]
    else:
        require_size(1, len(keys))
        pairs = [(feature_name(key), key) for key in keys if tidy(key) not in passed]
        pairs.sort(key=lambda pair: name_order(pair[0]))
    names = tuple(name for name, _ in pairs)
    require_distinct(names)
    picked = tuple(key for _, key in pairs)
    pick = itemgetter(*picked) if len(picked) > 1 else lambda x: [x[key] for key in picked]
    return Shape(Header(names, bytes(len(names))), picked, pick)


_cached_shape = lru_cache(maxsize=256)(_shape)
