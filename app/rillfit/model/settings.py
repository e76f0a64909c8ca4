"""A model's settings."""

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
from rillfit.model.validation import from_json
from rillfit.reading.values import tidy

Name = Annotated[
    str,
    StringConstraints(strip_whitespace=True, min_length=1, max_length=limits.NAME_LENGTH),
    AfterValidator(tidy),
]
HalfLife = Annotated[float, Field(ge=0.5, le=1e12)]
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
    half_life: HalfLife | Literal["auto"] | None = Field(None, description="In samples.")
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
        registry.check_options(self.base, self.options)
        if self.target in self.ignore or self.target == self.weight:
            raise ValueError(f"the target {self.target!r} cannot also be ignored or the weight")
        self.recipe()
        return self

    @property
    def base(self) -> type[Learner]:
        return LEARNERS[self.learner]

    @property
    def options(self) -> Options:
        return Options._make(getattr(self, name) for name in Options._fields)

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
            ignore=frozenset(self.ignore),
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
