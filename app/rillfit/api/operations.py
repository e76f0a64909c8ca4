"""Routes about the service rather than a model."""

import asyncio
import contextlib

from fastapi import APIRouter, Request, Response
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4

from rillfit.api import schemas, telemetry
from rillfit.api.messages import json_response
from rillfit.api.openapi import TABLES, files, json_reply, operation
from rillfit.errors import Unavailable
from rillfit.reading.readers import read_columns
from rillfit.service import viewing

router = APIRouter(tags=["service"])


@router.get(
    "/healthz", openapi_extra=operation(json_reply(schemas.Status, example={"status": "ok"}))
)
async def healthz() -> Response:
    """The worker is alive."""
    return json_response({"status": "ok"})


@router.get(
    "/readyz", openapi_extra=operation(json_reply(schemas.Status, example={"status": "ready"}))
)
async def readyz(request: Request) -> Response:
    """Redis answers and takes writes; else a 503 that says why."""
    await request.state.lanes.probe()
    return json_response({"status": "ready"})


@router.get("/access", openapi_extra=operation(json_reply(schemas.Rights, example={"write": True})))
async def access(request: Request) -> Response:
    """Whether the caller's key may change models."""
    return json_response({"write": request.state.may_write})


@router.get("/metrics", openapi_extra=operation(files({"text/plain": "rillfit_models 1.0"})))
async def metrics(request: Request) -> Response:
    """Prometheus text. Accuracy is given for the first models by name."""
    page = None
    with contextlib.suppress(Unavailable):
        page = await viewing.list_models(request.state.lanes, "", 0, telemetry.REPORTED_MODELS)
    return Response(telemetry.exposition(page), media_type=CONTENT_TYPE_PLAIN_0_0_4)


@router.post(
    "/columns",
    openapi_extra=operation(
        json_reply(schemas.Columns, example={"columns": ["sqft", "y"]}), TABLES
    ),
)
async def columns(request: Request) -> Response:
    """The column names of a table, as /observe would read them. Nothing is stored."""
    content_type = request.headers.get("content-type", "")
    return json_response(
        {"columns": await asyncio.to_thread(read_columns, request.state.body, content_type)}
    )
