"""Routes that refit a model. Their bodies and replies follow from the fits that there are."""

import operator
from collections.abc import Iterable
from functools import reduce
from types import new_class
from typing import Annotated, Any, NotRequired

from fastapi import APIRouter, Query
from pydantic import BaseModel, Field, TypeAdapter
from typing_extensions import TypedDict

from rillfit.api import examples
from rillfit.api.openapi import replies, takes
from rillfit.api.queries import PreviewOptions, Top
from rillfit.api.routing import MAY_BE_EMPTY, Keyed, Models, NameOrDefault, Route, json_body
from rillfit.api.telemetry import REFITS
from rillfit.errors import InvalidInput
from rillfit.fits.protocol import Fit
from rillfit.fits.registry import FITS
from rillfit.model.validation import from_json
from rillfit.reports.description import Description
from rillfit.reports.replies import ByColumn, Plot, Trial
from rillfit.service import refitting, viewing

Preview = Annotated[PreviewOptions, Query()]


class DefaultFit(BaseModel, extra="allow", json_schema_extra={"not": {"required": ["method"]}}):
    """With no `method` the model picks one, and the options are those of that method."""


class Refitted(TypedDict):
    method: str
    applied: bool
    intercept: float | None
    coefficients: ByColumn
    plot: NotRequired[Plot]
    trial: NotRequired[Trial]


def router() -> APIRouter:
    routes = APIRouter(tags=["refits"], route_class=Route)
    reply_types = {method: _reply_type(fit) for method, fit in FITS.items()}
    any_fit = _one_of(FITS.values())
    adapter: TypeAdapter[Any] = TypeAdapter(any_fit)

    def fit_or_default(body: dict[str, Any]) -> object:
        return from_json(adapter, body) if "method" in body else DefaultFit.model_validate(body)

    def ransac_only(body: dict[str, Any]) -> object:
        if body.setdefault("method", "ransac") != "ransac":
            raise InvalidInput("/ransac takes no other method. POST to /refit for that.")
        return from_json(adapter, body)

    @routes.post(
        "/refit",
        response_model=_one_of(reply_types.values()),
        responses=replies(examples.REFITTED),
        openapi_extra=takes({"method": "svd"}),
    )
    async def refit(
        models: Models,
        name: NameOrDefault,
        query: Preview,
        key: Keyed,
        fit: Annotated[object, json_body(any_fit | DefaultFit, fit_or_default), MAY_BE_EMPTY],
    ) -> dict[str, Any]:
        """Fit a batch of the model's samples. Learning goes on from the fit, if it is applied."""

        def options_for(default_method: str) -> Any:
            if isinstance(fit, DefaultFit):
                return from_json(adapter, {"method": default_method, **(fit.model_extra or {})})
            return fit

        reply, key.repeated = await refitting.refit_model(
            models, name, key.claim, options_for, query.top, query.plot, query.trial
        )
        REFITS.labels(reply["method"], str(reply["applied"]).lower()).inc(not key.repeated)
        return reply

    @routes.post(
        "/ransac",
        response_model=reply_types["ransac"],
        responses=replies(examples.REFITTED_BY_RANSAC),
        openapi_extra=takes({"seed": 1}),
    )
    async def ransac(
        models: Models,
        name: NameOrDefault,
        query: Preview,
        key: Keyed,
        fit: Annotated[object, json_body(FITS["ransac"], ransac_only), MAY_BE_EMPTY],
    ) -> dict[str, Any]:
        """Refit by RANSAC, leaving outliers out."""
        return await refit(models, name, query, key, fit)

    @routes.post("/rollback", responses=replies(examples.MODEL))
    async def rollback(models: Models, name: NameOrDefault, query: Top, key: Keyed) -> Description:
        """Go back to the fit before the last refit or rebuild, keeping the samples since."""
        key.repeated = await refitting.roll_back(models, name, key.claim)
        return await viewing.describe(models, name, query.top)

    return routes


def _reply_type(fit: type[Fit]) -> type:
    def narrow_method(namespace: dict[str, Any]) -> None:
        namespace["__annotations__"] = {"method": fit.model_fields["method"].annotation}

    return new_class(f"{fit.__name__}Refit", (Refitted, fit.Report), exec_body=narrow_method)


def _one_of(kinds: Iterable[type]) -> Any:
    return Annotated[reduce(operator.or_, kinds), Field(discriminator="method")]
