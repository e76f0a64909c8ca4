"""The ASGI application."""

import gc
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version

from fastapi import Depends, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp

from rillfit.api import fitting, models, operations
from rillfit.api.access import Access
from rillfit.api.gateway import Gateway
from rillfit.api.misdirected import no_route, refuse_unknown_parameters
from rillfit.api.openapi import complete_schema
from rillfit.api.pages import add_pages
from rillfit.api.streaming_schema import streaming_paths
from rillfit.api.telemetry import ROUND_TRIPS
from rillfit.config import Config
from rillfit.errors import InvalidInput
from rillfit.model.validation import complaints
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
        redirect_slashes=False,
        default_response_class=Response,
        exception_handlers={HTTPException: no_route, RequestValidationError: _refuse_parameters},
    )
    for router in fitting.router(), models.router, operations.router:
        app.include_router(router, dependencies=[Depends(refuse_unknown_parameters)])
    add_pages(app)
    complete_schema(app, streaming_paths())
    return Gateway(app, Access(config))


async def _refuse_parameters(_: Request, error: RequestValidationError) -> Response:
    raise InvalidInput(complaints(error.errors()))
