"""The OpenAPI description of /observe and /predict, which the router never sees."""

from pydantic import BaseModel

from rillfit.api import examples, schemas
from rillfit.api.openapi import (
    IDEMPOTENCY_KEY,
    PLACES,
    TABLES,
    Json,
    json_body,
    json_reply,
    operation,
)
from rillfit.api.streaming import QUERY_OPTIONS

FEATURES = {
    "name": "features",
    "in": "query",
    "description": "One parameter a feature.",
    "schema": {"type": "object", "additionalProperties": {"type": ["string", "number"]}},
    "example": examples.ROW["x"],
}


def streaming_paths() -> Json:
    options = _parameters(schemas.PredictOptions)
    observe = operation(
        json_reply(schemas.ObservedOne, schemas.ObservedBatch, example=examples.OBSERVED),
        json_body(schemas.ObserveBody, examples.SAMPLE) | TABLES,
        summary="Learn from one sample, a batch, or late labels",
        parameters=[*_parameters(schemas.ObserveOptions).values(), IDEMPOTENCY_KEY],
        tags=["samples"],
    )
    predict_query = operation(
        json_reply(schemas.PredictedOne, example=examples.PREDICTED),
        summary="Predict one row",
        parameters=[
            FEATURES,
            *(options[own] | {"name": key} for key, own in QUERY_OPTIONS.items()),
        ],
        tags=["samples"],
    )
    predict_body = operation(
        json_reply(schemas.PredictedOne, schemas.PredictedBatch, example=examples.PREDICTED),
        json_body(schemas.PredictBody, examples.ROW) | TABLES,
        summary="Predict one row or a batch",
        parameters=list(options.values()),
        tags=["samples"],
    )
    paths: Json = {}
    for prefix, name in PLACES.items():
        paths[f"{prefix}/observe"] = {"post": _with(name, observe)}
        paths[f"{prefix}/predict"] = {
            "get": _with(name, predict_query),
            "post": _with(name, predict_body),
        }
    return paths


def _with(parameters: list[Json], described: Json) -> Json:
    return described | {"parameters": parameters + described["parameters"]}


def _parameters(options: type[BaseModel]) -> dict[str, Json]:
    return {
        name: {
            "name": name,
            "in": "query",
            "description": schema.pop("description"),
            "schema": schema.get("anyOf", [schema])[0],  # a query string has no null
        }
        for name, schema in options.model_json_schema()["properties"].items()
    }
