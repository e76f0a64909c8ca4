"""What a refit may be asked."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

from rillfit import limits
from rillfit.fits import gd, hough, svd

Alpha = Annotated[float, Field(ge=0, le=limits.MAGNITUDE)]


class Options(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    apply: bool = Field(True, description="False only reports the fit.")
    last: int | None = Field(None, ge=1, le=2**53, description="Use only this many newest samples.")
    include_outliers: bool = False


class Svd(Options):
    method: Literal["svd"] = "svd"
    rcond: float = Field(svd.DEFAULT_RCOND, ge=0, lt=1)


class Ridge(Options):
    method: Literal["ridge"]
    alpha: Alpha | None = None


class Lasso(Options):
    method: Literal["lasso"]
    alpha: Alpha | None = None
    l1_ratio: float = Field(1.0, ge=0, le=1)


class Gd(Options):
    method: Literal["gd"]
    max_iter: int = Field(gd.MAX_ITER, ge=1, le=limits.GD_ITERATIONS)
    tol: float = Field(gd.TOL, ge=0, lt=1)
    alpha: Alpha = 0.0


class Ransac(Options):
    method: Literal["ransac"] = "ransac"
    threshold: float | None = Field(None, gt=0, le=limits.MAGNITUDE)
    max_trials: int | None = Field(None, ge=1, le=limits.RANSAC_TRIALS)
    min_inliers: (
        Annotated[int, Field(ge=1, le=2**53)] | Annotated[float, Field(gt=0, lt=1)] | None
    ) = None
    confidence: float = Field(0.99, gt=0, lt=1)
    seed: int = Field(0, ge=0, lt=2**32)


class Hough(Options):
    method: Literal["hough"]
    lines: int | None = Field(None, ge=1, le=hough.MAX_LINES)
    bins: int | None = Field(None, ge=hough.MIN_BINS, le=hough.MAX_BINS)


RefitOptions = Annotated[Svd | Ridge | Lasso | Gd | Ransac | Hough, Field(discriminator="method")]
