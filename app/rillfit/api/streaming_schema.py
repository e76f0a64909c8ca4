"""/observe and /predict for OpenAPI alone, as the gateway answers them in front of the router."""

from typing import Annotated, NotRequired

from fastapi import APIRouter, Body, Query
from typing_extensions import TypedDict

from rillfit.api import examples
from rillfit.api.openapi import REFUSALS, replies, takes
from rillfit.api.routing import IdempotencyKey
from rillfit.api.streaming_options import QUERY_OPTIONS, ObserveOptions, PredictOptions
from rillfit.model.explanation import Explanation
from rillfit.reports.replies import Notice
from rillfit_client import replies as shapes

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


# The client's shapes, with what it leaves open spelled out. An empty model predicts null.
class ObservedOne(shapes.Observed):
    pass


class ObservedBatch(shapes.ObservedBatch):
    notices: list[Notice]  # type: ignore[misc]


class PredictedOne(shapes.Predicted):
    prediction: float | None  # type: ignore[misc]
    explanation: NotRequired[Explanation]  # type: ignore[misc]


class PredictedBatch(shapes.PredictedBatch):
    predictions: shapes.Numbers  # type: ignore[misc]


FEATURES = {
    "name": "features",
    "in": "query",
    "description": "One parameter a feature.",
    "schema": {"type": "object", "additionalProperties": {"type": ["string", "number"]}},
    "example": examples.ROW["x"],
}
OPTION_SCHEMAS = PredictOptions.model_json_schema()["properties"]
ROW_OPTIONS = [
    {"name": name, "in": "query", "schema": OPTION_SCHEMAS[option]}
    for name, option in QUERY_OPTIONS.items()
]

router = APIRouter(tags=["samples"], responses=REFUSALS)


@router.post(
    "/observe",
    response_model=ObservedOne | ObservedBatch,
    responses=replies(examples.OBSERVED),
    openapi_extra=takes(examples.SAMPLE, examples.TABLES),
)
def observe(
    body: Annotated[ObserveBody, Body()],
    options: Annotated[ObserveOptions, Query()],
    key: IdempotencyKey = None,
) -> None:
    """Learn from one sample, a batch, or late labels."""


@router.get(
    "/predict",
    response_model=PredictedOne,
    responses=replies(examples.PREDICTED),
    openapi_extra={"parameters": [FEATURES, *ROW_OPTIONS]},
)
def predict_one_row() -> None:
    """Predict the row in the query string."""


@router.post(
    "/predict",
    response_model=PredictedOne | PredictedBatch,
    responses=replies(examples.PREDICTED),
    openapi_extra=takes(examples.ROW, examples.TABLES),
)
def predict(
    body: Annotated[PredictBody, Body()], options: Annotated[PredictOptions, Query()]
) -> None:
    """Predict one row or a batch."""
