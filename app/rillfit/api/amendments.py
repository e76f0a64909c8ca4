"""Routes that correct and erase samples."""

from fastapi import APIRouter

from rillfit.api.routing import Route

router = APIRouter(prefix="/models", tags=["models"], route_class=Route)
