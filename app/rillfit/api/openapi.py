"""OpenAPI. Replies are msgspec types and options are pydantic ones, so both add schemas."""

from typing import Any

import msgspec
from fastapi import FastAPI
from fastapi.openapi.utils import get_openapi
from pydantic import BaseModel, TypeAdapter

from rillfit.api import examples, schemas
from rillfit.api.streaming import QUERY_OPTIONS

REF = "#/components/schemas/"
TABLE_TYPES = (
    "text/csv",
    "application/x-ndjson",
    "application/vnd.apache.parquet",
    "application/vnd.apache.arrow.stream",
)
REFUSALS = {
    401: "The key is missing or wrong.",
    403: "The key is read-only, or the caller is another site's page.",
    404: "No such model or id.",
    409: "The model's state does not allow it.",
    413: "Past a limit.",
    422: "Bad input; nothing was changed.",
    503: "Redis is away, or the worker is overloaded. See Retry-After.",
}
NAME = {
    "name": "name",
    "in": "path",
    "required": True,
    "schema": {"type": "string"},
    "example": "houses",
}
IDEMPOTENCY_KEY = {
    "name": "Idempotency-Key",
    "in": "header",
    "description": "A request that is repeated under the same key is learned once.",
    "schema": {"type": "string"},
}
Json = dict[str, Any]

_components: Json = {}


def json_content(kind: Any, example: object) -> Json:
    (schema,), components = msgspec.json.schema_components([kind], ref_template=REF + "{name}")
    _components.update(components)
    return {"application/json": {"schema": schema, "example": example}}


def options_schema(kind: Any) -> Json:
    schema = TypeAdapter(kind).json_schema(ref_template=REF + "{model}")
    _components.update(schema.pop("$defs", {}))
    return schema


def described(schema: Json, example: object) -> Json:
    return {"application/json": {"schema": schema, "example": example}}


def file_content(media_type: str, example: str) -> Json:
    return {media_type: {"schema": {"type": "string", "format": "binary"}, "example": example}}


def table_content() -> Json:
    samples = examples.CSV, examples.NDJSON, "(a Parquet file)", "(an Arrow stream)"
    return {
        media: content
        for pair in zip(TABLE_TYPES, samples, strict=True)
        for media, content in file_content(*pair).items()
    }


def operation(reply: Json, body: Json | None = None) -> Json:
    """For a route's `openapi_extra`."""
    responses: Json = {"200": {"description": "Done.", "content": reply}}
    for status, meaning in REFUSALS.items():
        content = json_content(schemas.Refusal, {"detail": meaning})
        responses[str(status)] = {"description": meaning, "content": content}
    return {"responses": responses} | ({"requestBody": {"content": body}} if body else {})


def document(app: FastAPI) -> Json:
    whole = get_openapi(
        title=app.title, version=app.version, summary=app.summary, routes=app.routes
    )
    streaming: Json = {}
    for prefix, shared in ("", []), ("/models/{name}", [NAME]):
        for action, operations in _streaming_operations().items():
            streaming[f"{prefix}/{action}"] = {
                method: details
                | {"parameters": shared + details["parameters"], "tags": ["samples"]}
                for method, details in operations.items()
            }
    whole["paths"] = streaming | whole["paths"]
    components = whole.setdefault("components", {})
    components["schemas"] = components.get("schemas", {}) | _components
    components["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
    whole["security"] = [{}, {"key": []}]
    return whole


def _parameters(options: type[BaseModel]) -> list[Json]:
    return [
        {
            "name": name,
            "in": "query",
            "description": schema.pop("description"),
            "schema": schema.get("anyOf", [schema])[0],
        }
        for name, schema in options.model_json_schema()["properties"].items()
    ]


def _streaming_operations() -> dict[str, dict[str, Json]]:
    observed = described(_either(schemas.ObservedOne, schemas.ObservedBatch), examples.OBSERVED)
    predicted = json_content(schemas.PredictedOne, examples.PREDICTED)
    either = described(_either(schemas.PredictedOne, schemas.PredictedBatch), examples.PREDICTED)
    samples = described(options_schema(schemas.ObserveBody), examples.SAMPLE)
    rows = described(options_schema(schemas.PredictBody), examples.ROW)
    options = {parameter["name"]: parameter for parameter in _parameters(schemas.PredictOptions)}
    features = {
        "name": "features",
        "in": "query",
        "description": "One parameter a feature.",
        "schema": {"type": "object", "additionalProperties": {"type": ["string", "number"]}},
        "example": examples.ROW["x"],
    }
    return {
        "observe": {
            "post": operation(observed, samples | table_content())
            | {
                "summary": "Learn from one sample, a batch, or late labels",
                "parameters": [*_parameters(schemas.ObserveOptions), IDEMPOTENCY_KEY],
            }
        },
        "predict": {
            "get": operation(predicted)
            | {
                "summary": "Predict one row",
                "parameters": [
                    features,
                    *(options[field] | {"name": name} for name, field in QUERY_OPTIONS.items()),
                ],
            },
            "post": operation(either, rows | table_content())
            | {"summary": "Predict one row or a batch", "parameters": list(options.values())},
        },
    }


def _either(*kinds: Any) -> Json:
    return {"anyOf": [json_content(kind, None)["application/json"]["schema"] for kind in kinds]}
