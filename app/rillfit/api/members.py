"""Routes that list, show and erase a fleet's members."""

from fastapi import APIRouter

from rillfit.api.routing import Route

router = APIRouter(prefix="/models", tags=["models"], route_class=Route)
