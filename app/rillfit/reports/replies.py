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


class Sample(Reply):
    n: int
    x: dict[str, Value]
    y: float
    weight: float
    outlier: bool


class Plot(Reply):
    """With other features, `y` and `fitted` are adjusted to the average effect of those."""

    feature: str | None
    type: str | None
    adjusted: bool = False
    n: list[int] = []
    x: list[Value] = []
    y: list[float] = []
    fitted: list[float] = []
    outlier: list[bool] = []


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
