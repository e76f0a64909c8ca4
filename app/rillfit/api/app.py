"""The ASGI application."""

import gc
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import cache, partial
from importlib.metadata import version

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp

from rillfit.api import (
    amendments,
    comparing,
    curves,
    fitting,
    inspecting,
    members,
    models,
    operations,
)
from rillfit.api.gateway import Gateway
from rillfit.api.misdirected import no_route
from rillfit.api.openapi import REFUSALS, Json, complete_schema
from rillfit.api.pages import add_pages
from rillfit.api.routing import for_each_model
from rillfit.api.telemetry import ROUND_TRIPS
from rillfit.config import Config
from rillfit.errors import InvalidInput
from rillfit.model.validation import complaints
from rillfit.service.compiling import kernels_ready
from rillfit.service.lanes import open_lanes
from rillfit.store.inspection import check_redis

# The event loop takes the GIL back many times a request, each after at most this long.
SWITCH_SECONDS = 0.0005
YOUNG_OBJECTS = 50_000


def create_app(config: Config, *, redis_is_checked: bool = False) -> ASGIApp:
    if not (redis_url := config.redis_url):
        raise InvalidInput("Set RILLFIT_REDIS_URL, or run `rillfit serve`, which starts a Redis.")

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        if not redis_is_checked:
            await check_redis(redis_url)
        async with kernels_ready(), open_lanes(redis_url, ROUND_TRIPS.inc) as app.state.lanes:
            sys.setswitchinterval(SWITCH_SECONDS)
            gc.freeze()
            gc.set_threshold(YOUNG_OBJECTS)
            yield

    app = FastAPI(
        title="Rillfit",
        version=version("rillfit"),
        summary="Streaming linear regression: the exact batch answer, online.",
        lifespan=lifespan,
        openapi_url=None,
        redirect_slashes=False,
        responses=REFUSALS,
        exception_handlers={RequestValidationError: _refuse_parameters},
    )
    app.exception_handler(HTTPException)(no_route)
    app.include_router(for_each_model(fitting.router()))
    for routes in models, amendments, comparing, curves, members, inspecting, operations:
        app.include_router(routes.router)
    add_pages(app)
    app.openapi = cache(partial(_schema, app))  # type: ignore[method-assign]
    app.add_route("/openapi.json", lambda _: JSONResponse(app.openapi()), include_in_schema=False)
    return Gateway(app, config)


def _schema(app: FastAPI) -> Json:
    """Made on a thread when it is first asked for, as it would prolong every start."""
    from rillfit.api import streaming_schema

    return complete_schema(app, for_each_model(streaming_schema.router))


async def _refuse_parameters(_: Request, error: RequestValidationError) -> Response:
    raise InvalidInput(complaints(error.errors()))
