"""The shapes of samples, and of the replies that have no class of their own."""

from typing import Literal, NotRequired

from typing_extensions import TypedDict

from rillfit.fits.protocol import MenuEntry
from rillfit.model.explanation import Explanation
from rillfit.reports.accuracy import ScoreReport
from rillfit.reports.replies import Notice, Verdict

Numbers = list[float | None]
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
    code: str


class Status(TypedDict):
    status: str


class Rights(TypedDict):
    write: bool


class Fits(TypedDict):
    fits: dict[str, MenuEntry]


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
    notices: list[Notice]
    predictions: NotRequired[Numbers]
    unknown: NotRequired[list[str]]
    skipped_rows: NotRequired[list[int]]
    next_piece: NotRequired[str]
    head_lines: NotRequired[int]


class Remarks(TypedDict):
    n: int
    warming_up: NotRequired[bool]
    missing: NotRequired[list[str]]
    unseen: NotRequired[list[str]]
    extrapolated: NotRequired[list[str]]
    stale: NotRequired[bool]


class PredictedOne(Remarks):
    prediction: float | None
    lower: float | None
    upper: float | None
    quantile: NotRequired[float | None]
    member_n: NotRequired[int]
    explanation: NotRequired[Explanation]


class PredictedBatch(Remarks):
    rows: NotRequired[dict[str, dict[str, list[int]]]]
    predictions: Numbers
    lower: Numbers
    upper: Numbers
    quantiles: NotRequired[Numbers]
    member_n: NotRequired[list[int]]


class Paths(TypedDict):
    n: list[int]
    coefficients: dict[str, Numbers]


class ReportedEvent(TypedDict):
    kind: Literal["refit", "rebuild", "rollback", "merge", "drift"]
    n: int
    time: NotRequired[float]
    method: NotRequired[str]


class Metrics(ScoreReport):
    n: int
    rate: float
    horizon: int
    rejected: int
    skill: float | None
    verdict: Verdict
    events: list[ReportedEvent]
    paths: Paths
