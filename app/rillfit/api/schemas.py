"""The options that routes take, and the shapes of replies that have no class of their own."""

from typing import Any, Literal, NotRequired

from pydantic import BaseModel, ConfigDict, Field
from typing_extensions import TypedDict

from rillfit.errors import InvalidInput
from rillfit.model.forecast import Explanation
from rillfit.model.settings import Name, Settings
from rillfit.model.timeline import Event
from rillfit.reading.readers import parse_json
from rillfit.reports.replies import Plot
from rillfit.scoring.scores import ScoreReport

Numbers = list[float | None]
DEFAULT_LEVEL = 0.95


class TableOptions(BaseModel):
    model_config = ConfigDict(extra="forbid")

    target: Name | None = Field(None, description="The column to predict, in flat rows.")
    ignore: str | None = Field(None, description="Columns to leave out, separated by commas.")
    weight: Name | None = Field(None, description="The column of sample weights.")
    decimal: Literal[".", ","] | None = Field(None, description="The file's decimal mark.")
    date_format: Name | None = Field(None, description="As for strptime: %d/%m/%Y.")

    def stated(self) -> dict[str, Any]:
        """The settings among these."""
        stated = {"target": self.target, "weight": self.weight, "date_format": self.date_format}
        ignore = [name.strip() for name in (self.ignore or "").split(",") if name.strip()]
        return {key: value for key, value in (stated | {"ignore": ignore}).items() if value}


class ObserveOptions(TableOptions):
    predictions: bool = Field(False, description="Return each row's prediction before learning.")


class PredictOptions(TableOptions):
    level: float = Field(DEFAULT_LEVEL, alias="_level", gt=0, lt=1, description="Of the interval.")
    explain: bool = Field(False, alias="_explain", description="Return each feature's share.")


class SettingsBody(Settings):
    source: str | None = Field(None, alias="from", description="Replay that model's samples.")


def json_object(body: bytes) -> dict[str, Any]:
    """Whatever the Content-Type, since curl's default one stands for JSON."""
    document = parse_json(body) if body.strip() else {}
    if not isinstance(document, dict):
        raise InvalidInput("The body must be a JSON object, or empty.")
    return document


Cell = float | str | bool | None
Features = dict[str, Cell] | list[Cell] | float


class SampleIn(TypedDict):
    x: Features
    y: float
    weight: NotRequired[float]


class LabelIn(TypedDict):
    id: str | int
    y: float
    weight: NotRequired[float]


class RowIn(TypedDict):
    x: Features
    id: NotRequired[str | int]


ObserveBody = SampleIn | LabelIn | dict[str, Cell] | list[SampleIn | LabelIn | dict[str, Cell]]
PredictBody = RowIn | dict[str, Cell] | list[RowIn | dict[str, Cell]]


class Refusal(TypedDict):
    detail: str


class Status(TypedDict):
    status: str


class Rights(TypedDict):
    write: bool


class Columns(TypedDict):
    columns: list[str]


class Deleted(TypedDict):
    deleted: str


class ObservedOne(TypedDict):
    n: int
    prediction: float | None


class ObservedBatch(TypedDict):
    n: int
    accepted: int
    skipped: int
    warnings: list[str]
    predictions: NotRequired[Numbers]


class Remarks(TypedDict):
    n: int
    warming_up: NotRequired[bool]
    missing: NotRequired[list[str]]
    unseen: NotRequired[list[str]]
    stale: NotRequired[bool]


class PredictedOne(Remarks):
    prediction: float | None
    lower: float | None
    upper: float | None
    explanation: NotRequired[Explanation]


class PredictedBatch(Remarks):
    predictions: Numbers
    lower: Numbers
    upper: Numbers


class Paths(TypedDict):
    n: list[int]
    coefficients: dict[str, Numbers]


class Metrics(ScoreReport):
    n: int
    rate: float
    horizon: int
    events: list[Event]
    paths: Paths


class Line(TypedDict):
    slope: float
    intercept: float
    votes: int


class Fit(TypedDict):
    method: str
    applied: bool
    n_used: int
    intercept: float | None
    coefficients: dict[str, float | None]


class Refitted(Fit, total=False):
    rank: int
    singular_values: Numbers
    condition_number: float | None
    alpha: float
    path: list[dict[str, float | None]]
    iterations: int
    converged: bool
    loss: float | None
    n_inliers: int
    n_outliers: int
    outliers: list[int]
    threshold: float
    trials: int
    lines: list[Line]
    plot: Plot
