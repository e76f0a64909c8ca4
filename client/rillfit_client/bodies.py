"""Python values as request bodies. NumPy, pandas and Polars are known by their methods alone."""

import json
import math
import re
from collections.abc import Iterable, Mapping
from datetime import date
from itertools import starmap
from typing import Any, Literal, NamedTuple

import msgspec

from rillfit_client.errors import InvalidInput

JSON = "application/json"
ARROW = "application/vnd.apache.arrow.stream"

Features = Mapping[str, Any] | Iterable[Any] | float
Rows = Any  # a pandas or Polars frame, a NumPy matrix, or an iterable of rows
Id = str | int
Form = Literal["plain", "identified", "label"]


class Body(NamedTuple):
    content: bytes
    content_type: str = JSON


def _plain(value: Any) -> Any:
    if type(value).__name__ in ("NAType", "NaTType"):
        return None
    if isinstance(value, date):
        return value.isoformat()
    if hasattr(value, "keys"):
        return dict(value)
    if hasattr(value, "tolist"):
        kind = value.dtype.kind
        if kind == "M":  # `tolist` would turn nanoseconds into a bare count
            return value.astype("datetime64[us]").tolist()
        if kind != "m":
            return value.tolist()
    raise InvalidInput(
        f"A {type(value).__name__} cannot be sent. Convert it to a number, a date or text.",
        "bad_value",
    )


_encode = msgspec.json.Encoder(enc_hook=_plain).encode
_pack = msgspec.msgpack.Encoder(enc_hook=_plain).encode
_find_null = re.compile(b"null").search  # twice as quick as `in`


def encoded(value: object) -> bytes:
    text = _encode(value)
    # msgspec writes infinity as null, which the service would learn as a gap and not refuse.
    if _find_null(text) and _may_hold_infinity(value):
        return json.dumps(msgspec.to_builtins(value, enc_hook=_plain)).encode()
    return text


def _may_hold_infinity(value: object) -> bool:
    """Searching its MessagePack is ten times as quick as any look at the values in Python."""
    try:
        packed = _pack(value)
    except OverflowError:  # a whole number of over 64 bits
        return True
    return _pack(math.inf) in packed or _pack(-math.inf) in packed


def sample(
    x: Any, y: float | None = None, weight: float | None = None, id: Id | None = None
) -> Any:
    """A mapping that comes alone is the whole sample, such as a flat row with its target."""
    if type(x) is not dict and hasattr(x, "columns"):
        raise TypeError("This takes one row. Give a frame to observe_many or predict_many.")
    if y is None and weight is None and id is None and hasattr(x, "keys"):
        return x
    whole = {"x": x} if y is None else {"x": x, "y": y}
    if weight is not None:
        whole["weight"] = weight
    if id is not None:
        whole["id"] = id
    return whole


def form_of(sample: Any) -> Form:
    if "id" not in sample:
        return "plain"
    return "label" if len(sample) - ("weight" in sample) == 2 else "identified"


def table(rows: Rows, y: Iterable[float] | None = None, ids: Iterable[Id] | None = None) -> Body:
    given = {"y": y, "id": ids}
    if beside := {name: _listed(values) for name, values in given.items() if values is not None}:
        return Body(encoded(_objects({"x": _listed(rows), **beside})))
    if hasattr(rows, "write_ipc_stream"):
        return Body(rows.write_ipc_stream(None).getvalue(), ARROW)
    if hasattr(rows, "columns"):
        return Body(encoded(_listed(rows)))
    return Body(encoded([row if hasattr(row, "keys") else {"x": row} for row in _listed(rows)]))


def _listed(rows: Rows) -> list[Any]:
    if hasattr(rows, "iter_rows"):
        return _objects(rows.to_dict(as_series=False))
    if hasattr(rows, "itertuples"):
        return _objects(_pandas_columns(rows))
    if isinstance(rows, Mapping):
        raise TypeError("This takes many rows. Give one row to observe or predict.")
    return list(_plain(rows) if type(rows).__module__ == "numpy" else rows)


def _objects(columns: dict[str, list[Any]]) -> list[Any]:
    """A JSON object for each row. Structs are made five times as fast as dicts."""
    rows = zip(*columns.values(), strict=True)
    fields = {f"field{place}": name for place, name in enumerate(columns)}
    try:
        row_type = msgspec.defstruct("Row", fields, rename=fields, gc=False)
    except ValueError:  # a struct takes no name that JSON must escape
        return [dict(zip(columns, row, strict=True)) for row in rows]
    return list(starmap(row_type, rows))


def _pandas_columns(frame: Any) -> dict[str, list[Any]]:
    """As in a file that pandas writes, the index counts if it has a name or holds dates."""
    if any(frame.index.names):
        frame = frame.reset_index([name for name in frame.index.names if name])
    elif frame.index.dtype.kind == "M" and "time" not in frame.columns:
        frame = frame.reset_index(names="time")
    columns = {str(name): column.tolist() for name, column in frame.items()}
    if len(columns) < len(frame.columns):
        raise InvalidInput("Two columns of the frame have one name. Rename one.", "duplicate_name")
    return columns
