"""The shapes of the reports that routes return."""

from typing import Any

import msgspec

ByColumn = dict[str, float | None]
Value = float | str


class Feature(msgspec.Struct, omit_defaults=True):
    type: str
    origin: float | None = None  # the first value, about which the fit is computed
    levels: list[str] | None = None
    knots: list[float] | None = None


class Description(msgspec.Struct):
    name: str
    settings: dict[str, Any]
    n: int
    columns: int
    warming_up: bool
    warnings: list[str]
    features: dict[str, Feature]
    intercept: float
    coefficients: ByColumn
    std_errors: ByColumn
    t_values: ByColumn
    p_values: ByColumn
    confidence_intervals: dict[str, tuple[float | None, float | None]]
    importances: ByColumn  # standardised coefficients
    intercept_std_error: float | None
    intercept_t_value: float | None
    intercept_p_value: float | None
    intercept_confidence_interval: tuple[float | None, float | None]
    rank: int | None = None
    dof: float | None = None
    residual_sd: float | None = None
    fit_r2: float | None = None
    adjusted_r2: float | None = None
    log_likelihood: float | None = None
    can_roll_back: bool = False
    replayed: int | msgspec.UnsetType = msgspec.UNSET  # after a rebuild


class Brief(msgspec.Struct):
    name: str
    n: int
    rate: float
    recent_mae: float | None
    trend: list[float]


class Sample(msgspec.Struct):
    n: int
    x: dict[str, Value]
    y: float
    weight: float
    outlier: bool


class Plot(msgspec.Struct):
    """With other features, `y` and `fitted` are adjusted to the average effect of those."""

    feature: str | None
    type: str | None
    adjusted: bool = False
    n: list[int] = []
    x: list[Value] = []
    y: list[float] = []
    fitted: list[float] = []
    outlier: list[bool] = []


class ModelPage(msgspec.Struct):
    models: list[Brief]
    total: int
    offset: int
    limit: int


class SamplePage(msgspec.Struct):
    """Oldest first. `total` counts the retained samples."""

    samples: list[Sample]
    total: int
    offset: int
    limit: int
