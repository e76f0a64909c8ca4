"""/observe and /predict for OpenAPI alone, as the gateway answers them in front of the router."""

from typing import Annotated

from fastapi import APIRouter, Body, Query

from rillfit.api import examples, schemas
from rillfit.api.openapi import REFUSALS, replies, takes
from rillfit.api.routing import IdempotencyKey
from rillfit.api.streaming_options import QUERY_OPTIONS, ObserveOptions, PredictOptions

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
    response_model=schemas.ObservedOne | schemas.ObservedBatch,
    responses=replies(examples.OBSERVED),
    openapi_extra=takes(examples.SAMPLE, examples.TABLES),
)
def observe(
    body: Annotated[schemas.ObserveBody, Body()],
    options: Annotated[ObserveOptions, Query()],
    key: IdempotencyKey = None,
) -> None:
    """Learn from one sample, a batch, or late labels."""


@router.get(
    "/predict",
    response_model=schemas.PredictedOne,
    responses=replies(examples.PREDICTED),
    openapi_extra={"parameters": [FEATURES, *ROW_OPTIONS]},
)
def predict_one_row() -> None:
    """Predict the row in the query string."""


@router.post(
    "/predict",
    response_model=schemas.PredictedOne | schemas.PredictedBatch,
    responses=replies(examples.PREDICTED),
    openapi_extra=takes(examples.ROW, examples.TABLES),
)
def predict(
    body: Annotated[schemas.PredictBody, Body()], options: Annotated[PredictOptions, Query()]
) -> None:
    """Predict one row or a batch."""
