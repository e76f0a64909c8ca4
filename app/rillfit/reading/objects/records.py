"""Parsed JSON records, each split into its features and the values of its roles."""

from collections.abc import Sequence
from itertools import compress
from operator import itemgetter
from typing import Any

import msgspec

from rillfit.arrays import Mask
from rillfit.design.block import Block, Kind
from rillfit.reading import roles
from rillfit.reading.assembly import no_more_rows
from rillfit.reading.columns.cells import Cells, Column
from rillfit.reading.columns.rule import read_column
from rillfit.reading.names import flattened, spelled
from rillfit.reading.objects.dense import features_block
from rillfit.reading.reading import Batch, Reading
from rillfit.reading.values import shown

_X, _Y = itemgetter("x"), itemgetter("y")
_NESTED = frozenset({dict, list})


class JsonRows(msgspec.Struct, gc=False):
    """A `roles.Submission`."""

    rows: Sequence[int]
    xs: list[Any]  # each row's features, as an object or a list
    names: roles.Names
    values: dict[roles.Role, list[object]]

    def features(self, reading: Reading) -> Block:
        return features_block(self.xs, self.rows, reading)

    def column(self, role: roles.Role, kind: Kind, reading: Reading) -> Column:
        return read_column(Cells(self.names[role], self.values[role], self.rows), kind, reading)

    def raw(self, role: roles.Role) -> Sequence[object]:
        return self.values[role]

    def only(self, kept: Mask) -> "JsonRows":
        values = {role: [*compress(raw, kept)] for role, raw in self.values.items()}
        rows, xs = [*compress(self.rows, kept)], [*compress(self.xs, kept)]
        return JsonRows(rows, xs, self.names, values)


def records_batch(records: Sequence[Any], reading: Reading) -> Batch:
    if not records:
        return no_more_rows(reading)
    first = reading.first_row if reading.findings else 1  # spares lone samples the call
    rows = range(first, first + len(records))
    source = _plain_samples(records, rows, reading) or _any_records(records, rows, reading)
    return roles.read_batch(source, reading)


def _plain_samples(records: Sequence[Any], rows: range, reading: Reading) -> JsonRows | None:
    """At once, if all are {"x", "y"}, or {"x"} to predict, as most requests are."""
    try:
        xs = [*map(_X, records)]
        targets = [*map(_Y, records)] if reading.learning else []
    except (KeyError, TypeError):
        return None
    if sum(map(len, records)) > len(xs) + len(targets) or not _NESTED.issuperset(map(type, xs)):
        return None
    if reading.learning:
        return JsonRows(rows, xs, {"target": reading.target}, {"target": targets})
    return JsonRows(rows, xs, {}, {})


def _any_records(records: Sequence[Any], rows: range, reading: Reading) -> JsonRows:
    xs = []
    names: roles.Names = {}
    values: dict[roles.Role, list[object]] = {}
    dotted = "." in reading.target or "." in (reading.weight or "")
    for position, record in enumerate(records):
        if dotted and isinstance(record, dict) and type(record.get("x")) not in _NESTED:
            record = flattened(record, rows[position], reading.ignore, reading.kinds)
        x, keys = _split(record, rows[position], reading)
        xs.append(x)
        for role in keys:
            key = keys[role]
            if key in record and (reading.learning or record[key] is not None):
                if role not in names:
                    names[role] = roles.in_messages(role, reading)
                    values[role] = [None] * len(records)
                values[role][position] = record[key]
    if reading.learning and "target" not in names and rows[0] > 1:  # an earlier piece had it
        names["target"], values["target"] = reading.target, [None] * len(records)
    if reading.learning and "target" not in names:
        raise roles.no_target(flattened(records[0], 1, {"x", *reading.ignore}), reading)
    return JsonRows(rows, xs, names, values)


def _split(record: object, row: int, reading: Reading) -> tuple[object, roles.Names]:
    """A record's features, and the keys of its roles."""
    if not isinstance(record, dict):
        raise roles.bad_row(
            row, f' is {shown(record)}, not an object. Send {{"x": {{...}}, "y": 1.5}}.'
        )
    if "x" in record:
        nested = type(record["x"]) in _NESTED
        if nested or _is_lone_x(record, reading):
            _check_keys_beside_x(record, row, reading)
            names = roles.of_sample(record, reading)
            if reading.labels:
                return {}, names | {"id": "id"}
            if reading.learning and record.get("id") is not None and _keeps_ids(reading):
                names["own_id"] = "id"
            return record["x"] if nested else {"x": record["x"]}, names
    names = roles.of_flat_row(record, reading)
    if reading.learning and "id" in names:
        if record["id"] is None:
            raise roles.bad_row(row, " has no features and no id. Send one or the other.")
        return {}, names
    x = record.copy()
    for role in names:
        x.pop(names[role], None)
    return x, names


def _keeps_ids(reading: Reading) -> bool:
    return "id" not in reading.ignore and "id" not in (reading.target, reading.weight)


def _is_lone_x(record: dict[str, Any], reading: Reading) -> bool:
    """Whether this is a sample of one number, and not a flat row with a column called "x"."""
    if not roles.SAMPLE_KEYS.issuperset(record):
        return False
    if reading.target != "y" and reading.target in record:
        return False
    return not any(key in reading.kinds or key in reading.ignore for key in record if key != "x")


def _check_keys_beside_x(record: dict[str, Any], row: int, reading: Reading) -> None:
    if reading.labels:
        return
    if not roles.SAMPLE_KEYS.issuperset(record):
        target = spelled(reading.target, record, reading)
        known = {target, reading.weight, *roles.SAMPLE_KEYS, *reading.ignore}
        if strays := record.keys() - known:
            raise roles.bad_row(
                row,
                f': {shown(min(strays))} stands beside "x". A sample has only "x", "y",'
                ' "weight" and "id": correct the name, or move the feature into "x".',
            )
