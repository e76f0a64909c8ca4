"""Routes that refit a model: under /models/{name}, and at the root for the model `default`."""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from pydantic import TypeAdapter

from rillfit.api import examples, schemas
from rillfit.api.messages import json_response
from rillfit.api.models import DESCRIBED, Top
from rillfit.api.openapi import PLACES, json_body, json_reply, operation
from rillfit.api.telemetry import REFITS
from rillfit.errors import InvalidInput
from rillfit.model.refit_options import Ransac, RefitOptions
from rillfit.model.validation import from_json
from rillfit.service import refitting, viewing

Plotted = Annotated[
    str | None, Query(description="Also return a plot along this feature; empty for the main one.")
]
_options: TypeAdapter[RefitOptions] = TypeAdapter(RefitOptions)


async def refit(request: Request, top: Top = None, plot: Plotted = None) -> Response:
    """Fit a batch of the model's samples. Learning goes on from the fit, if it is applied."""
    return await _refit(request, schemas.json_object(request.state.body), top, plot)


async def ransac(request: Request, top: Top = None, plot: Plotted = None) -> Response:
    """Refit by RANSAC, leaving outliers out."""
    body = {"method": "ransac"} | schemas.json_object(request.state.body)
    if body["method"] != "ransac":
        raise InvalidInput("/ransac takes no other method. POST to /refit for that.")
    return await _refit(request, body, top, plot)


async def rollback(request: Request, top: Top = None) -> Response:
    """Go back to the fit before the last refit or rebuild, keeping the samples that came since."""
    await refitting.roll_back(request.state.lanes, _name(request))
    return json_response(await viewing.describe(request.state.lanes, _name(request), top))


def router() -> APIRouter:
    routes = APIRouter(tags=["refits"])
    refitted = json_reply(schemas.Refitted, example=examples.REFITTED)
    contents = {
        refit: (refitted, json_body(RefitOptions, {"method": "svd"})),
        ransac: (refitted, json_body(Ransac, {"seed": 1})),
        rollback: (DESCRIBED, None),
    }
    for prefix, name in PLACES.items():
        for endpoint, (reply, body) in contents.items():
            described = operation(reply, body, parameters=name)
            routes.post(f"{prefix}/{endpoint.__name__}", openapi_extra=described)(endpoint)
    return routes


def _name(request: Request) -> str:
    return str(request.path_params.get("name", "default"))


async def _refit(
    request: Request, body: dict[str, object], top: int | None, plot: str | None
) -> Response:
    def options_for(default_method: str) -> RefitOptions:
        return from_json(_options, {"method": default_method} | body)

    reply = await refitting.refit_model(request.state.lanes, _name(request), options_for, top, plot)
    REFITS.labels(reply["method"], str(reply["applied"]).lower()).inc()
    return json_response(reply)
