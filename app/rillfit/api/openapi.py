"""What FastAPI cannot tell from a route's types: examples, files, refusals and the key."""

from typing import Any

from fastapi import APIRouter, FastAPI
from fastapi.openapi.utils import get_openapi
from pydantic import TypeAdapter

from rillfit.api.schemas import Refusal

Json = dict[str, Any]

MEANINGS = {
    401: "The key is missing or wrong.",
    403: "The key is read-only, or the caller is another site's page.",
    404: "No such model or id.",
    408: "The body stopped arriving; nothing was changed.",
    409: "The model's state does not allow it.",
    413: "Past a limit.",
    422: "Bad input; nothing was changed.",
    503: "Redis is away, or the worker is overloaded. See Retry-After.",
}
FILE = {"type": "string", "format": "binary"}


def _content(example: Json | None, files: dict[str, str] | None = None) -> Json:
    content = {kind: {"schema": FILE, "example": text} for kind, text in (files or {}).items()}
    return {"content": content | ({"application/json": {"example": example}} if example else {})}


def replies(example: Json | None = None, files: dict[str, str] | None = None) -> dict[Any, Json]:
    """For a route's `responses`. `files` has an example of each media type other than JSON."""
    return {200: _content(example, files)}


def takes(example: Json | None = None, files: dict[str, str] | None = None) -> Json:
    """For a route's `openapi_extra`."""
    return {"requestBody": _content(example, files)}


def _refusal(meaning: str) -> Json:
    """By reference: given the class, FastAPI builds a validator for each status of each route."""
    schema = {"$ref": "#/components/schemas/Refusal"}
    example = {"detail": meaning, "code": "a_stable_word"}
    content = {"application/json": {"schema": schema, "example": example}}
    return {"description": meaning, "content": content}


REFUSALS: dict[int | str, Json] = {status: _refusal(text) for status, text in MEANINGS.items()}


def complete_schema(app: FastAPI, unrouted: APIRouter) -> Json:
    routes = [*unrouted.routes, *app.routes]
    schema = get_openapi(title=app.title, version=app.version, summary=app.summary, routes=routes)
    schema["servers"] = [{"url": "."}]  # beside the schema itself, under any prefix of a proxy
    schema["security"] = [{}, {"key": []}]
    schema["components"]["schemas"]["Refusal"] = TypeAdapter(Refusal).json_schema()
    schema["components"]["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
    return schema
