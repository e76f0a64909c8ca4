"""The shapes of the reports that routes return."""

from functools import cache
from typing import Any, Literal, NotRequired

import msgspec
from pydantic import GetCoreSchemaHandler
from pydantic_core import CoreSchema
from typing_extensions import TypedDict

ByColumn = dict[str, float | None]
Value = float | str
Status = Literal["bad", "warn", "unknown", "good"]


class Reply(msgspec.Struct):
    """A struct, to be quick to make and encode by the million, that FastAPI can describe."""

    @classmethod
    def __get_pydantic_core_schema__(cls, _: object, handler: GetCoreSchemaHandler) -> CoreSchema:
        return handler.generate_schema(_as_typed_dict(cls))


@cache
def _as_typed_dict(reply: type[Reply]) -> object:
    fields = {
        field.name: field.type if field.required else NotRequired[field.type]
        for field in msgspec.structs.fields(reply)
    }
    return TypedDict(reply.__name__, fields)  # type: ignore[operator]


class Notice(Reply, omit_defaults=True):
    """A warning. `cause` is `detail` without the way out; `cure` has settings to rebuild with."""

    code: str
    cause: str
    detail: str
    columns: list[str] = []
    value: float | None = None
    count: int | None = None
    cure: dict[str, Any] | None = None


class Verdict(Reply, omit_defaults=True):
    """`cure` has settings to rebuild with."""

    status: Status
    code: str
    title: str
    detail: str
    cure: dict[str, Any] | None = None


class Brief(Reply):
    name: str
    n: int
    rate: float
    recent_mae: float | None
    trend: list[float]
    skill: float | None
    verdict: Verdict
    coverage: float | None  # of the recent predictions
    drifts: int
    drifted_at: float | None
    observed_at: float | None


class Sample(Reply, omit_defaults=True):
    n: int
    x: dict[str, Value]
    y: float
    weight: float
    outlier: bool
    id: str = ""


class Plot(Reply):
    """With other features, `y` and `fitted` are adjusted to the median effect of those."""

    feature: str | None
    type: str | None
    adjusted: bool = False
    n: list[int] = []
    x: list[Value] = []
    y: list[float] = []
    actual: list[float] = []  # `y` as it was sent
    fitted: list[float] = []
    outlier: list[bool] = []


class Standing(Reply):
    """A fit, tried on the newest samples."""

    mae: float | None
    skill: float | None
    verdict: Verdict
    intercept: float
    coefficients: ByColumn
    plot: Plot


class Trial(Reply):
    """Both have the same columns, and plot the same feature."""

    n: int
    current: Standing
    preview: Standing


class Tried(Reply):
    settings: dict[str, Any]
    mae: float | None
    rmse: float | None
    coverage: float | None


class Skipped(Reply):
    settings: dict[str, Any]
    code: str
    detail: str


class Comparison(Reply):
    """`n` samples were replayed. Each `settings` has only what differs from the model's."""

    n: int
    results: list[Tried]
    skipped: list[Skipped]


class Features(Reply):
    """Each feature's levels, or null for a number or a date. Of very many, the first."""

    features: dict[str, list[str] | None]
    total: int


class ModelPage(Reply):
    models: list[Brief]
    total: int
    offset: int
    limit: int


class SamplePage(Reply):
    """Oldest first. `total` counts the retained samples."""

    samples: list[Sample]
    total: int
    offset: int
    limit: int
