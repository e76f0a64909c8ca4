"""Routes that show what a model makes of each feature."""

from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import Field

from rillfit.api.openapi import replies
from rillfit.api.queries import RouteOptions
from rillfit.api.routing import Models, Name, Route
from rillfit.reports.curves import CURVE_POINTS, SURFACE_POINTS, Curve, Surface, curve, surface

CURVE = {
    "feature": "sqft",
    "type": "number",
    "average": 350.0,
    "x": [55, 70],
    "y": [295.0, 405.0],
    "lower": [281.0, 391.0],
    "upper": [309.0, 419.0],
}
SURFACE = {
    "features": ["sqft", "city"],
    "types": ["number", "category"],
    "average": 350.0,
    "x": [55, 70],
    "y": ["Oslo", "Bergen"],
    "z": [[311.0, 279.0], [421.0, 389.0]],
}


class CurveOptions(RouteOptions):
    feature: str = Field(description="Or a part of a date, as in when.hour.", examples=["sqft"])


class SurfaceOptions(RouteOptions):
    feature: list[str] = Field(description="Give it twice.", examples=[["sqft", "city"]])


router = APIRouter(prefix="/models", tags=["models"], route_class=Route)


@router.get("/{name}/curve", responses=replies(CURVE))
async def get_curve(models: Models, name: Name, query: Annotated[CurveOptions, Query()]) -> Curve:
    """The prediction along one feature, with the others average, and its 95% band."""
    return (await models.view(name, lambda model: curve(model, query.feature), CURVE_POINTS)).value


@router.get("/{name}/surface", responses=replies(SURFACE))
async def get_surface(
    models: Models, name: Name, query: Annotated[SurfaceOptions, Query()]
) -> Surface:
    """The prediction over a grid of two features, with the others average."""
    seen = await models.view(name, lambda model: surface(model, query.feature), SURFACE_POINTS**2)
    return seen.value
