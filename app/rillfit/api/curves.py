"""Routes that show what a model makes of each feature."""

from fastapi import APIRouter

from rillfit.api.routing import Route

router = APIRouter(prefix="/models", tags=["models"], route_class=Route)
