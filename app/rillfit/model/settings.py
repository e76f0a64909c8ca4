"""A model's settings."""

from collections.abc import Sequence
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    StringConstraints,
    ValidationError,
    model_validator,
)

from rillfit import limits
from rillfit.errors import InvalidInput
from rillfit.features.bases import Calendar, FeatureSpec, Number
from rillfit.features.layout import Recipe

Name = Annotated[
    str, StringConstraints(strip_whitespace=True, min_length=1, max_length=limits.NAME_LENGTH)
]
HalfLife = Annotated[float, Field(ge=0.5, le=1e12)]
Rate = Annotated[float, Field(gt=0, le=limits.MAGNITUDE)]

# These say how requests are read or kept, so changing them leaves what was learned valid.
CHANGEABLE = frozenset({"target", "ignore", "weight", "date_format", "retain", "features"})


class Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    learner: Literal["rls", "sgd"] = "rls"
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
    missing_values: list[Number | Name] = Field([], max_length=100)
    retain: int = Field(100_000, ge=0, le=limits.RETAINED_SAMPLES)

    @model_validator(mode="after")
    def _is_coherent(self) -> Self:
        if self.learning_rate != "auto" and self.learner != "sgd":
            raise ValueError('learning_rate is for SGD only: also set "learner": "sgd"')
        if self.target in self.ignore or self.target == self.weight:
            raise ValueError(f"the target {self.target!r} cannot also be ignored or the weight")
        self.recipe()
        return self

    @property
    def column_limit(self) -> int:
        limit = limits.RLS_COLUMNS if self.half_life != "auto" else limits.AUTO_COLUMNS
        if self.learner == "sgd":
            limit = limits.SGD_COLUMNS
        past_vectors = self.horizon * (
            8 if self.half_life == "auto" and self.learner == "rls" else 1
        )
        return min(limit, limits.HORIZON_CELLS // past_vectors)

    def changed(self, changes: dict[str, Any]) -> "Settings":
        try:
            return Settings.model_validate(self.model_dump() | changes)
        except ValidationError as error:
            raise InvalidInput(complaints(error.errors())) from None

    def recipe(self) -> Recipe:
        pairs: dict[frozenset[str], tuple[str, str]] = {}
        for left, right in self.interactions:
            pair = self._part(left), self._part(right)
            if pair[0] == pair[1]:
                raise ValueError(f"{left!r} cannot interact with itself: use a polynomial basis")
            pairs.setdefault(frozenset(pair), pair)
        # A penalty is stated in the user's units, which a shift would mix in curved terms.
        return Recipe(
            self.intercept, self.learner == "sgd", not self.ridge,
            self.features, list(pairs.values()), frozenset(self.ignore),
        )  # fmt: skip

    def _part(self, name: str) -> str:
        """The full name of one side of an interaction: `hour` may stand for `time.hour`."""
        spec = self.features.get(name)
        if isinstance(spec, Calendar):
            options = [f"{name}.{part}" for part in spec.parts]
        else:
            options = [
                f"{feature}.{name}"
                for feature, other in self.features.items()
                if spec is None and isinstance(other, Calendar) and name in other.parts
            ]
        if len(options) > 1:
            raise ValueError(f"in interactions, {name!r} could be any of {options}: name one")
        return options[0] if options else name


DEFAULTS = Settings()


def complaints(faults: Sequence[Any]) -> str:
    """Pydantic's complaints, without the input that they would echo."""
    return "; ".join(
        f"{'.'.join(str(part)[:60] for part in fault['loc'] if '[' not in str(part))}: "
        f"{fault['msg'].removeprefix('Value error, ')}".removeprefix(": ")
        for fault in faults[:5]
    )
