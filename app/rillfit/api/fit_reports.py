"""Each fit's options, and the fields that it adds to the reply of a refit."""

from pydantic import BaseModel
from typing_extensions import TypedDict

from rillfit.model.refit_options import Gd, Hough, Lasso, Ransac, Ridge, Svd


class SvdReport(TypedDict):
    rank: int
    singular_values: list[float | None]
    condition_number: float | None


class PenalisedReport(TypedDict):
    alpha: float
    path: list[dict[str, float | None]]


class GdReport(TypedDict):
    iterations: int
    converged: bool
    loss: float | None


class RansacReport(TypedDict):
    n_inliers: int
    n_outliers: int
    outliers: list[int]
    threshold: float
    trials: int


class Line(TypedDict):
    slope: float
    intercept: float
    votes: int


class HoughReport(TypedDict):
    lines: list[Line]


FIT_REPORTS: dict[type[BaseModel], type] = {
    Svd: SvdReport,
    Ridge: PenalisedReport,
    Lasso: PenalisedReport,
    Gd: GdReport,
    Ransac: RansacReport,
    Hough: HoughReport,
}
