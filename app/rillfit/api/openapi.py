"""Building blocks of the OpenAPI schema. Replies are msgspec types, and bodies pydantic ones."""

from typing import Any

import msgspec
from fastapi import FastAPI
from pydantic import TypeAdapter

from rillfit.api import examples, schemas

Json = dict[str, Any]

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
PLACES: dict[str, list[Json]] = {"": [], "/models/{name}": [NAME]}  # the root is `default`

_REFERENCE = "#/components/schemas/"
_components: Json = {}


def json_reply(*kinds: Any, example: object) -> Json:
    """Content that is any one of the kinds."""
    options, components = msgspec.json.schema_components(kinds, ref_template=_REFERENCE + "{name}")
    _components.update(components)
    schema = options[0] if len(options) == 1 else {"anyOf": list(options)}
    return {"application/json": {"schema": schema, "example": example}}


def json_body(kind: Any, example: object) -> Json:
    schema = TypeAdapter(kind).json_schema(ref_template=_REFERENCE + "{model}")
    _components.update(schema.pop("$defs", {}))
    return {"application/json": {"schema": schema, "example": example}}


def files(examples_by_type: dict[str, str]) -> Json:
    return {
        media_type: {"schema": {"type": "string", "format": "binary"}, "example": example}
        for media_type, example in examples_by_type.items()
    }


TABLES = files(examples.TABLES)


def operation(reply: Json, body: Json | None = None, **more: object) -> Json:
    """For a route's `openapi_extra`."""
    responses = {"200": {"description": "Done.", "content": reply}}
    for status, meaning in REFUSALS.items():
        content = json_reply(schemas.Refusal, example={"detail": meaning})
        responses[str(status)] = {"description": meaning, "content": content}
    return {"responses": responses} | ({"requestBody": {"content": body}} if body else {}) | more


def complete_schema(app: FastAPI, unrouted_paths: Json) -> None:
    """FastAPI builds its schema once and keeps it, so what it cannot know is added in place."""
    schema = app.openapi()
    schema["paths"] = unrouted_paths | schema["paths"]
    schema["security"] = [{}, {"key": []}]
    schema["components"] = {
        "schemas": _components,
        "securitySchemes": {"key": {"type": "http", "scheme": "bearer"}},
    }
