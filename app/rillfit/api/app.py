"""The ASGI application."""

import gc
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import cache, partial
from importlib.metadata import version

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.types import ASGIApp

from rillfit.api import fitting, models, operations
from rillfit.api.access import Access
from rillfit.api.gateway import Gateway
from rillfit.api.messages import refusal
from rillfit.api.openapi import document
from rillfit.api.pages import add_pages
from rillfit.api.telemetry import ROUND_TRIPS
from rillfit.config import Config
from rillfit.errors import InvalidInput, RillfitError
from rillfit.model.settings import complaints
from rillfit.service.lanes import open_lanes
from rillfit.service.warmup import warm_up

# The event loop takes the GIL back many times a request, each after at most this long.
SWITCH_SECONDS = 0.0005
YOUNG_OBJECTS = 50_000


def create_app(config: Config | None = None) -> ASGIApp:
    config = config or Config()
    if not (redis_url := config.redis_url):
        raise InvalidInput("Set RILLFIT_REDIS_URL, or run `rillfit serve`, which starts a Redis.")

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[dict[str, object]]:
        warm_up()
        async with open_lanes(redis_url, ROUND_TRIPS.inc) as lanes:
            sys.setswitchinterval(SWITCH_SECONDS)
            gc.freeze()
            gc.set_threshold(YOUNG_OBJECTS)
            yield {"lanes": lanes}

    app = FastAPI(
        title="Rillfit",
        version=version("rillfit"),
        summary="Streaming linear regression: the exact batch answer, online.",
        lifespan=lifespan,
        docs_url=None,
        redoc_url=None,
        exception_handlers={RillfitError: _refuse, RequestValidationError: _refuse},
    )
    for router in fitting.router(), models.router, operations.router:
        app.include_router(router)
    add_pages(app)
    app.openapi = cache(partial(document, app))  # type: ignore[method-assign]
    return Gateway(app, Access(config))


async def _refuse(_: Request, error: RillfitError | RequestValidationError) -> Response:
    if isinstance(error, RequestValidationError):
        error = InvalidInput(complaints(error.errors()))
    answer = refusal(error)
    headers = {name.decode(): value.decode() for name, value in answer.headers}
    return Response(answer.body, answer.status, headers, "application/json")
