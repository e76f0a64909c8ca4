"""Named state: records that kernels can change, and parts that dump it as named arrays."""

from collections.abc import Iterator
from operator import itemgetter
from typing import Any, ClassVar, Protocol, Self, TypeVar, cast, get_args, overload

import numpy as np

from rillfit.arrays import Floats

Item = TypeVar("Item", covariant=True)
Array = TypeVar("Array")
Arrays = dict[str, Floats]  # a number is an array of no dimensions

LARGEST = 1e250  # no samples within the limits give more


class Records(Protocol[Item]):
    """An array of records. A number picks one, and a name picks that field of all."""

    @overload
    def __getitem__(self, key: int) -> Item: ...
    @overload
    def __getitem__(self, key: str) -> Floats: ...
    @overload
    def __getitem__(self, key: slice | np.ndarray[Any, Any]) -> Self: ...
    def __setitem__(self, key: Any, value: Any) -> None: ...
    def __len__(self) -> int: ...


class Record:
    """Declares a NumPy record. A field is a float, an int, a bool or `Annotated[Floats, size]`."""

    _dtype: ClassVar[np.dtype[Any]]

    def __init_subclass__(cls) -> None:
        fields = [
            (name, kind) if isinstance(kind, type) else (name, float, get_args(kind)[1])
            for ancestor in reversed(cls.__mro__[:-2])
            for name, kind in ancestor.__annotations__.items()
        ]
        # As np.record, whose attributes take ten times as long.
        scalar = type(cls.__name__, (np.void,), {name: _attribute(name) for name, *_ in fields})
        cls._dtype = np.dtype((scalar, fields))

    @classmethod
    def many(cls, count: int) -> Records[Self]:
        return cast(Records[Self], np.zeros(count, cls._dtype))

    @classmethod
    def one(cls) -> Self:
        return cls.many(1)[0]


def _attribute(name: str) -> property:
    return property(itemgetter(name), lambda record, value: record.__setitem__(name, value))


def widened(array: Array, width: int) -> Array:
    """A copy with zeros appended along the last axis."""
    narrow = np.asarray(array)
    wider = np.zeros((*narrow.shape[:-1], width), narrow.dtype)
    wider[..., : narrow.shape[-1]] = narrow
    return cast(Array, wider)


def lengthened(table: Array, count: int) -> Array:
    """With blank rows appended. Spares are kept, as new columns or members may come often."""
    room: Any = table if (base := np.asarray(table).base) is None else base
    if count > len(room):
        rows, room = room, np.zeros((max(count, 2 * len(room)), *room.shape[1:]), room.dtype)
        room[: len(rows)] = rows
    return cast(Array, room[:count])


class Part:
    """A piece of a model that is stored, as its kind, its version and named arrays.

    `stored` lists attributes: numbers, arrays, records and named tuples of those. A change to
    them takes a new version, and a function in `formats/upgrades.py`.
    """

    kind: ClassVar[str]
    version: ClassVar[int] = 1
    stored: ClassVar[tuple[str, ...]]
    resizable: ClassVar[tuple[str, ...]] = ()  # of those, the arrays whose size the settings leave

    def dump(self) -> Arrays:
        leaves = (leaf for name in self.stored for leaf in _leaves(name, getattr(self, name)))
        return {name: np.asarray(value, float) for name, value in leaves}

    def load(self, arrays: Arrays) -> None:
        """Fill a blank part, whose shapes the arrays must have: kernels check no bounds."""
        for name in self.stored:
            setattr(self, name, _filled(name, getattr(self, name), arrays, name in self.resizable))

    def check(self) -> None:
        """Raise ValueError unless these numbers, which came from a file, can be worked with."""
        if not all((np.abs(array) < LARGEST).all() for array in self.dump().values()):
            raise ValueError(f"its {self.kind} holds a number that no samples could give")

    def count_bytes(self) -> int:
        return sum(_bytes(getattr(self, name)) for name in self.stored)


def _bytes(value: Any) -> int:
    return sum(map(_bytes, value)) if isinstance(value, tuple) else getattr(value, "nbytes", 0)


def _fields(value: Any) -> tuple[str, ...]:
    return getattr(value, "_fields", None) or getattr(value, "dtype", np.dtype(float)).names or ()


def _leaves(name: str, value: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(value, tuple):
        for field, part in zip(_fields(value), value, strict=True):
            yield from _leaves(f"{name}.{field}", part)
    elif fields := _fields(value):
        yield from ((f"{name}.{field}", value[field]) for field in fields)
    elif value is not None:
        yield name, value


def _filled(name: str, blank: Any, arrays: Arrays, resizable: bool) -> Any:
    if isinstance(blank, tuple):
        parts = zip(_fields(blank), blank, strict=True)
        return type(blank)(*(_filled(f"{name}.{f}", part, arrays, resizable) for f, part in parts))
    if fields := _fields(blank):
        for field in fields:
            blank[field] = _like(np.asarray(blank[field]), arrays[f"{name}.{field}"], False)
        return blank
    if isinstance(blank, np.ndarray):
        return np.array(_like(blank, arrays[name], resizable), blank.dtype, order="C")
    return None if blank is None else type(blank)(_like(np.asarray(blank), arrays[name], False))


def _like(blank: np.ndarray[Any, Any], array: Floats, resizable: bool) -> Floats:
    if array.shape != blank.shape and not (resizable and array.ndim == blank.ndim):
        raise ValueError(f"an array has shape {array.shape} where {blank.shape} belongs")
    if blank.dtype.kind == "i" and not (np.abs(array) <= 2**53).all():
        raise ValueError("a count is out of range")
    return array
