"""Routes about the service rather than a model."""

import contextlib

from fastapi import APIRouter, Request, Response
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4

from rillfit.api import examples, schemas, telemetry
from rillfit.api.openapi import replies
from rillfit.api.queries import NoOptions
from rillfit.api.routing import Models, Route
from rillfit.errors import Unavailable
from rillfit.fits.registry import FITS
from rillfit.service import viewing

router = APIRouter(tags=["service"], route_class=Route)


@router.get("/healthz", responses=replies({"status": "ok"}))
async def healthz(_: NoOptions) -> schemas.Status:
    """The worker is alive."""
    return {"status": "ok"}


@router.get("/readyz", responses=replies({"status": "ready"}))
async def readyz(models: Models, _: NoOptions) -> schemas.Status:
    """Redis answers and takes writes; else a 503 that says why."""
    await models.probe()
    return {"status": "ready"}


@router.get("/access", responses=replies({"write": True}))
async def access(request: Request, _: NoOptions) -> schemas.Rights:
    """Whether the caller's key may change models."""
    return {"write": request.state.may_write}


@router.get("/fits", responses=replies(examples.FITS))
async def fits(_: NoOptions) -> schemas.Fits:
    """The methods that /refit takes, as the dashboard offers them."""
    return {"fits": {name: fit.menu_entry() for name, fit in FITS.items()}}


@router.get("/metrics", response_class=Response, responses=replies(files=examples.PROMETHEUS))
async def metrics(models: Models, _: NoOptions) -> Response:
    """Prometheus text. Accuracy is given for the models with the worst verdicts."""
    worst = None
    with contextlib.suppress(Unavailable):
        worst = await viewing.worst_models(models, telemetry.REPORTED_MODELS)
    text = telemetry.exposition(worst, await models.memory_usage())
    return Response(text, media_type=CONTENT_TYPE_PLAIN_0_0_4)
