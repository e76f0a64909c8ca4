"""Python values as request bodies. NumPy, pandas and Polars are known by their methods alone."""

import json
from collections.abc import Iterable, Mapping
from datetime import date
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


def _plain(value: Any) -> object:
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


def encoded(value: object) -> bytes:
    text = _encode(value)
    if b"null" not in text:
        return text
    # msgspec writes infinity as null too, which the service would learn as a gap and not refuse.
    return json.dumps(msgspec.to_builtins(value, enc_hook=_plain)).encode()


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
    beside = {name: list(values) for name, values in [("y", y), ("id", ids)] if values is not None}
    if not beside and hasattr(rows, "write_ipc_stream"):
        return Body(rows.write_ipc_stream(None).getvalue(), ARROW)
    if not beside:
        return Body(encoded([sample(row) for row in _records(rows)]))
    columns = zip(_records(rows), *beside.values(), strict=True)
    return Body(encoded([dict(zip(["x", *beside], row, strict=True)) for row in columns]))


def _records(rows: Rows) -> Iterable[Any]:
    if hasattr(rows, "iter_rows"):
        return list(rows.iter_rows(named=True))
    if hasattr(rows, "itertuples"):
        return _pandas_records(rows)
    if isinstance(rows, Mapping):
        raise TypeError("This takes many rows. Give one row to observe or predict.")
    return list(rows)


def _pandas_records(frame: Any) -> list[dict[str, Any]]:
    """As in a file that pandas writes, the index counts if it has a name or holds dates."""
    if any(frame.index.names):
        frame = frame.reset_index([name for name in frame.index.names if name])
    elif frame.index.dtype.kind == "M" and "time" not in frame.columns:
        frame = frame.reset_index(names="time")
    names = [str(name) for name in frame.columns]
    if len(set(names)) < len(names):
        raise InvalidInput("Two columns of the frame have one name. Rename one.", "duplicate_name")
    columns = [column.tolist() for _, column in frame.items()]
    return [dict(zip(names, row, strict=True)) for row in zip(*columns, strict=True)]
