"""The route that says how a file would be read, and learns nothing."""

from fastapi import APIRouter

from rillfit.api.routing import Route

router = APIRouter(prefix="/models", tags=["models"], route_class=Route)
