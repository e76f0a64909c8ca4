"""The route that replays a model's samples under other settings."""

from fastapi import APIRouter

from rillfit.api.routing import Route

router = APIRouter(prefix="/models", tags=["models"], route_class=Route)
