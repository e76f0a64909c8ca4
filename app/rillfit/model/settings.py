"""A model's settings."""

from functools import cached_property
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    StringConstraints,
    TypeAdapter,
    model_validator,
)

from rillfit import limits
from rillfit.design.bases import Calendar, FeatureSpec, Number
from rillfit.design.layout import Recipe
from rillfit.learners import registry
from rillfit.learners.protocol import Learner, Options
from rillfit.learners.registry import LEARNERS
from rillfit.model.durations import Duration, in_days
from rillfit.model.validation import from_json
from rillfit.reading.values import tidy

Name = Annotated[
    str,
    StringConstraints(strip_whitespace=True, min_length=1, max_length=limits.NAME_LENGTH),
    AfterValidator(tidy),
]
HalfLife = Annotated[float, Field(ge=0.5, le=1e12)]
WindowCount = Annotated[int, Field(ge=1, le=limits.WINDOW_SAMPLES)]
Key = Annotated[
    Name | Annotated[list[Name], Field(min_length=1, max_length=limits.KEY_COLUMNS)],
    AfterValidator(lambda key: key[0] if isinstance(key, list) and len(key) == 1 else key),
]
Rate = Annotated[float, Field(gt=0, le=limits.MAGNITUDE)]


def _registered(name: str) -> str:
    if name not in LEARNERS:
        raise ValueError(f"Input should be {' or '.join(map(repr, LEARNERS))}")
    return name


LearnerName = Annotated[
    str,
    AfterValidator(_registered),
    Field(json_schema_extra=lambda schema: schema.update(enum=list(LEARNERS))),
]

# These say how requests are read or kept, so changing them leaves what was learned valid.
CHANGEABLE = frozenset({"target", "ignore", "weight", "date_format", "units", "retain", "features"})


class Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    learner: LearnerName = "rls"
    intercept: bool = True
    shape: Literal["linear", "auto"] = "linear"
    transform: Literal["log", "sqrt", "auto", "none"] | None = Field(
        None, description='The scale to fit the target on. By default none, or "auto" as the shape.'
    )
    by: Key | None = Field(None, description="The column, or columns, that name a row's member.")
    time: Name | None = Field(None, description="The column of event time.")
    half_life: HalfLife | Literal["auto"] | Duration | None = Field(
        None, description="In samples, or a duration."
    )
    window: WindowCount | Duration | None = Field(
        None, description="Fit only so many of the newest samples, or those of a duration."
    )
    horizon: int = Field(1, ge=1, le=limits.HORIZON)
    ridge: float = Field(0.0, ge=0, le=limits.MAGNITUDE)
    robust: bool = False
    learning_rate: Rate | Literal["auto"] = "auto"
    features: dict[Name, FeatureSpec] = Field({}, max_length=limits.RLS_COLUMNS)
    interactions: list[tuple[Name, Name]] = Field([], max_length=limits.RLS_COLUMNS)
    target: Name = "y"
    ignore: list[Name] = Field([], max_length=limits.RLS_COLUMNS)
    weight: Name | None = None
    date_format: Name | None = None
    units: dict[Name, Name] = Field(
        {},
        max_length=limits.RLS_COLUMNS,
        description="The currency or unit of each column's amounts, as first seen.",
        exclude_if=lambda units: not units,
    )
    missing_values: list[Number | Name] = Field([], max_length=100)
    retain: int = Field(100_000, ge=0, le=limits.RETAINED_SAMPLES)

    @model_validator(mode="after")
    def _is_coherent(self) -> Self:
        registry.check_options(LEARNERS[self.learner], self.options)
        if self.target in self.ignore or self.target == self.weight:
            raise ValueError(f"the target {self.target!r} cannot also be ignored or the weight")
        for name in [*self.key_columns, self.time]:
            if name and name in (self.target, self.weight):
                raise ValueError(f"{name!r} cannot be the target or the weight, and `by` or `time`")
        if self.time in self.key_columns:
            raise ValueError(f"{self.time!r} cannot be both `by` and `time`")
        if not self.time and (self.options.half_span or self.options.window_span):
            raise ValueError('a duration needs event time: name its column in "time"')
        self.recipe()
        return self

    @property
    def base(self) -> type[Learner]:
        return registry.base_of(self.learner, self.options)

    @cached_property
    def options(self) -> Options:
        transform = self.transform or ("auto" if self.shape == "auto" else "none")
        return Options(
            intercept=self.intercept,
            ridge=self.ridge,
            half_life=None if in_days(self.half_life) else self.half_life,  # type: ignore[arg-type]
            learning_rate=self.learning_rate,
            horizon=self.horizon,
            robust=self.robust,
            half_span=in_days(self.half_life),
            window=self.window if isinstance(self.window, int) else None,
            window_span=in_days(self.window),
            shape=self.shape,
            transform=None if transform == "none" else transform,
            fleet=bool(self.by),
            timed=bool(self.time),
        )

    @property
    def key_columns(self) -> list[str]:
        return [self.by] if isinstance(self.by, str) else self.by or []

    @cached_property
    def unread(self) -> frozenset[str]:
        """An ignored column is still read if it names the member or gives the time."""
        return frozenset(self.ignore).difference(self.key_columns, [self.time])

    @property
    def column_limit(self) -> int:
        return registry.column_limit(self.base, self.options)

    def allows(self, width: int) -> bool:
        """Whether a design of this width, with its intercept, is within the column limit."""
        return width - self.intercept <= self.column_limit

    def changed(self, changes: dict[str, Any]) -> "Settings":
        return from_json(_adapter, self.model_dump(mode="json") | changes)

    def recipe(self) -> Recipe:
        pairs: dict[frozenset[str], tuple[str, str]] = {}
        meanings = self._calendar_parts()
        for left, right in self.interactions:
            pair = _part(left, meanings), _part(right, meanings)
            if pair[0] == pair[1]:
                raise ValueError(f"{left!r} cannot interact with itself: use a polynomial basis")
            pairs.setdefault(frozenset(pair), pair)
        return Recipe(
            intercept=self.intercept,
            sparse=self.base.sparse,
            # A penalty is stated in the user's units, which a shift would mix in curved terms.
            shift_curves=not self.ridge,
            specs=self.features,
            interactions=list(pairs.values()),
            ignore=frozenset([*self.ignore, *self.key_columns]),
            by=self.key_columns,
            time=self.time,
            shaped=self.shape == "auto",
        )

    def _calendar_parts(self) -> dict[str, list[str]]:
        """The full names that a short one may stand for: `hour` or `time` for `time.hour`."""
        meanings: dict[str, list[str]] = {}
        for feature, spec in self.features.items():
            for part in spec.parts if isinstance(spec, Calendar) else ():
                for short in (feature,) if part in self.features else (feature, part):
                    meanings.setdefault(short, []).append(f"{feature}.{part}")
        return meanings


def _part(name: str, meanings: dict[str, list[str]]) -> str:
    options = meanings.get(name, [name])
    if len(options) > 1:
        raise ValueError(f"in interactions, {name!r} could be any of {options[:8]}: name one")
    return options[0]


DEFAULTS = Settings()
_adapter = TypeAdapter(Settings)
