"""What FastAPI cannot tell from a route's types: examples, files, refusals and the key."""

from typing import Any

from fastapi import APIRouter, FastAPI
from fastapi.openapi.utils import get_openapi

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


REFUSALS: dict[int | str, Json] = {
    status: {"model": Refusal, "description": meaning}
    | _content({"detail": meaning, "code": "a_stable_word"})
    for status, meaning in MEANINGS.items()
}


def complete_schema(app: FastAPI, unrouted: APIRouter) -> None:
    routes = [*unrouted.routes, *app.routes]
    schema = get_openapi(title=app.title, version=app.version, summary=app.summary, routes=routes)
    schema["servers"] = [{"url": "."}]  # beside the schema itself, under any prefix of a proxy
    schema["security"] = [{}, {"key": []}]
    schema["components"]["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
    app.openapi = lambda: schema  # type: ignore[method-assign]
