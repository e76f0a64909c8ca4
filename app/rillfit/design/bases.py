"""What a user may say of a feature: its type, or a basis that expands it into columns.

A basis gives one or more parts. Each part has labelled columns, and gives for every row the
positions among those labels and their values. `shifted` is the raw value less its origin.
"""

from collections.abc import Callable
from typing import Annotated, Any, ClassVar, Literal, NamedTuple

import numpy as np
from pydantic import BaseModel, ConfigDict, Discriminator, Field, Tag, field_validator

from rillfit import limits
from rillfit.arrays import Floats, Indices, Mask
from rillfit.design.block import Kind

Number = Annotated[float, Field(ge=-limits.MAGNITUDE, le=limits.MAGNITUDE)]
FAINTEST_WAVE = 1e-8  # covers the rounding of a value up to a million periods past the first
CYCLE_PLACES = 140  # of all calendar parts together
Terms = tuple[Indices, Floats]


class Spec(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)
    type: str

    @property
    def kind(self) -> Kind:
        return Kind[self.type.upper()]


class Plain(Spec):
    type: Literal["number", "date", "category"] = "number"


class Basis(Spec):
    type: Literal["number", "date"] = "number"
    reach: ClassVar[float] = limits.MAGNITUDE  # the largest raw value that makes sense

    @property
    def powers(self) -> int:
        """How many leading columns are the powers of `shifted`."""
        return 0

    def grain_of(self, raw_grain: float) -> list[float]:
        """How far rounding of the raw value can move each of its first columns."""
        return [raw_grain] if self.powers else []

    def labels(self, name: str) -> dict[str, list[str]]:
        """Column names, by the name of the part."""
        raise NotImplementedError

    def terms(self, raw: Floats, shifted: Floats, offsets: Floats) -> list[Terms]:
        raise NotImplementedError


class Cyclic(Basis):
    """A basis of where a value falls in one or more cycles, whose places are numbered in turn."""

    @property
    def place_count(self) -> int:
        raise NotImplementedError

    def places(self, raw: Floats, offsets: Floats) -> Indices:
        """A row for each value, and a column for each cycle."""
        raise NotImplementedError

    def covered(self, seen: Mask) -> Mask:
        """The places that are known from those seen."""
        return seen


def whole_part(values: Floats) -> list[Terms]:
    return [(np.broadcast_to(np.arange(values.shape[1]), values.shape), values)]


class Polynomial(Basis):
    basis: Literal["polynomial"]
    degree: int = Field(2, ge=1, le=20)

    @property
    def powers(self) -> int:
        return self.degree

    def labels(self, name: str) -> dict[str, list[str]]:
        return {name: [name, *(f"{name}^{power}" for power in range(2, self.degree + 1))]}

    def terms(self, raw: Floats, shifted: Floats, offsets: Floats) -> list[Terms]:
        return whole_part(shifted[:, None] ** np.arange(1, self.degree + 1))


class Fourier(Cyclic):
    basis: Literal["fourier"]
    period: float = Field(ge=1e-30, le=limits.MAGNITUDE, description="In days, for a date.")
    order: int = Field(1, ge=1, le=200)

    def grain_of(self, raw_grain: float) -> list[float]:
        slopes = (2 * np.pi * k / self.period for k in range(1, self.order + 1) for _ in "sc")
        return [min(max(slope * raw_grain, FAINTEST_WAVE), 0.1) for slope in slopes]

    def labels(self, name: str) -> dict[str, list[str]]:
        orders = range(1, self.order + 1)
        return {name: [f"{wave}{k}({name})" for k in orders for wave in ("sin", "cos")]}

    def terms(self, raw: Floats, shifted: Floats, offsets: Floats) -> list[Terms]:
        turns = np.mod(raw, self.period)[:, None] / self.period * np.arange(1, self.order + 1)
        angles = 2 * np.pi * np.mod(turns, 1.0)
        waves = np.stack([np.sin(angles), np.cos(angles)], axis=2).reshape(len(raw), -1)
        waves[np.abs(waves) < FAINTEST_WAVE] = 0.0  # or sin(π) would pass for a column in use
        return whole_part(waves)

    @property
    def place_count(self) -> int:
        return CYCLE_PLACES

    def places(self, raw: Floats, offsets: Floats) -> Indices:
        phases = np.mod(raw, self.period)[:, None] / self.period
        return np.rint(phases * CYCLE_PLACES).astype(np.int64) % CYCLE_PLACES

    def covered(self, seen: Mask) -> Mask:
        """To an eighth of the shortest wave."""
        reach = max(CYCLE_PLACES // (8 * self.order), 1)
        nearby = np.arange(CYCLE_PLACES)[:, None] + np.arange(-reach, reach + 1)
        return np.asarray(seen[nearby % CYCLE_PLACES].any(axis=1))


class Spline(Basis):
    """A natural cubic spline, in truncated powers."""

    basis: Literal["spline"]
    knots: Annotated[list[Number], Field(max_length=200)] | Annotated[int, Field(ge=3, le=200)] = (
        Field(5, description="Positions, or how many to place at the first batch's quantiles.")
    )

    @field_validator("knots")
    @classmethod
    def _ordered(cls, knots: list[float] | int) -> list[float] | int:
        if isinstance(knots, list) and len(set(knots)) < 3:
            raise ValueError("a spline needs at least 3 different knots")
        return knots if isinstance(knots, int) else sorted(set(knots))

    @property
    def count(self) -> int:
        return self.knots if isinstance(self.knots, int) else len(self.knots)

    def positions(self, values: Floats) -> list[float]:
        """The knots; none if they are a count and the values are too few to place them."""
        if isinstance(self.knots, list):
            return self.knots
        distinct = np.unique(values[~np.isnan(values)])
        enough = len(distinct) >= self.knots
        return np.quantile(distinct, np.linspace(0, 1, self.knots)).tolist() if enough else []

    def spread_from(self, value: float) -> list[float]:
        return [value + index * max(abs(value), 1.0) for index in range(self.count)]

    @property
    def powers(self) -> int:
        return 1

    def labels(self, name: str) -> dict[str, list[str]]:
        return {name: [name, *(f"spline{k}({name})" for k in range(1, self.count - 1))]}

    def terms(self, raw: Floats, shifted: Floats, offsets: Floats) -> list[Terms]:
        knots = np.array(self.knots)
        inside = np.maximum(np.minimum(raw, knots[-1])[:, None] - knots[:-1], 0.0)
        beyond = np.maximum(raw - knots[-1], 0.0)[:, None]
        ramps = inside**2 * (inside + 3 * beyond) / (knots[-1] - knots[:-1])
        bends = (ramps[:, :-1] - ramps[:, -1:]) / (knots[-1] - knots[0])
        return whole_part(np.column_stack([shifted, bends]))


class CalendarPart(NamedTuple):
    labels: list[str]
    position: Callable[[Indices], Indices]  # from local seconds since 1970


def _numbered(first: int, count: int) -> list[str]:
    return [str(number) for number in range(first, first + count)]


def _months(seconds: Indices) -> Indices:
    return seconds.astype("M8[s]").astype("M8[M]").astype(np.int64)


def _weekday(seconds: Indices) -> Indices:
    return (seconds // 86_400 + 3) % 7


def _day(seconds: Indices) -> Indices:
    return seconds // 86_400 - _months(seconds).astype("M8[M]").astype("M8[D]").astype(np.int64)


CALENDAR = {
    "minute": CalendarPart(_numbered(0, 60), lambda seconds: seconds // 60 % 60),
    "hour": CalendarPart(_numbered(0, 24), lambda seconds: seconds // 3600 % 24),
    "weekday": CalendarPart(["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"], _weekday),
    "weekend": CalendarPart(["false", "true"], lambda seconds: _weekday(seconds) // 5),
    "day": CalendarPart(_numbered(1, 31), _day),
    "month": CalendarPart(_numbered(1, 12), lambda seconds: _months(seconds) % 12),
    "quarter": CalendarPart(_numbered(1, 4), lambda seconds: _months(seconds) % 12 // 3),
}
PartName = Literal["minute", "hour", "weekday", "weekend", "day", "month", "quarter"]


class Calendar(Cyclic):
    basis: Literal["calendar"]
    type: Literal["date"] = "date"
    parts: list[PartName] = Field(["hour", "weekday"], min_length=1, max_length=len(CALENDAR))
    reach: ClassVar[float] = 3e6  # days to the year 10000: larger numbers are seconds by mistake

    @field_validator("parts")
    @classmethod
    def _distinct(cls, parts: list[PartName]) -> list[PartName]:
        return list(dict.fromkeys(parts))

    def labels(self, name: str) -> dict[str, list[str]]:
        return {
            f"{name}.{part}": [f"{name}.{part}={label}" for label in CALENDAR[part].labels]
            for part in self.parts
        }

    def terms(self, raw: Floats, shifted: Floats, offsets: Floats) -> list[Terms]:
        days = np.clip(raw + offsets, -self.reach, self.reach)
        seconds = np.floor(days * 86_400 + 1e-4).astype(np.int64)
        ones = np.ones((len(raw), 1))
        return [(CALENDAR[part].position(seconds)[:, None], ones) for part in self.parts]

    @property
    def place_count(self) -> int:
        return sum(len(CALENDAR[part].labels) for part in self.parts)

    def places(self, raw: Floats, offsets: Floats) -> Indices:
        firsts = np.cumsum([0] + [len(CALENDAR[part].labels) for part in self.parts])[:-1]
        positions = np.hstack([positions for positions, _ in self.terms(raw, raw, offsets)])
        return np.asarray(positions + firsts)


def _basis_name(spec: Any) -> Any:
    return spec.get("basis", "none") if isinstance(spec, dict) else getattr(spec, "basis", "none")


FeatureSpec = Annotated[
    Annotated[Plain, Tag("none")]
    | Annotated[Polynomial, Tag("polynomial")]
    | Annotated[Fourier, Tag("fourier")]
    | Annotated[Spline, Tag("spline")]
    | Annotated[Calendar, Tag("calendar")],
    Discriminator(
        _basis_name,
        custom_error_type="basis",
        custom_error_message="basis must be polynomial, fourier, spline or calendar",
    ),
]
