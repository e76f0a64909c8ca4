"""The shapes of the replies that have no class of their own."""

from typing import Literal, NotRequired

from typing_extensions import TypedDict

from rillfit.fits.protocol import MenuEntry
from rillfit.reports.accuracy import ScoreReport
from rillfit.reports.replies import Verdict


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


class Paths(TypedDict):
    n: list[int]
    coefficients: dict[str, list[float | None]]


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
