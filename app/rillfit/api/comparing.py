"""The route that replays a model's samples under other settings."""

from functools import partial
from typing import Annotated, Any

from fastapi import APIRouter
from pydantic import BaseModel, Field, TypeAdapter

from rillfit.api import examples
from rillfit.api.openapi import replies, takes
from rillfit.api.queries import NoOptions
from rillfit.api.routing import MAY_BE_EMPTY, Models, Name, Route, json_body
from rillfit.model.validation import from_json
from rillfit.reports.replies import Comparison
from rillfit.service import comparing

MOST_CANDIDATES = 20

router = APIRouter(prefix="/models", tags=["models"], route_class=Route)


class Candidates(BaseModel, extra="forbid"):
    candidates: list[dict[str, Any]] | None = Field(
        None,
        min_length=1,
        max_length=MOST_CANDIDATES,
        description="Each has the settings to change. By default, a standard list.",
    )


BODY = json_body(Candidates, partial(from_json, TypeAdapter(Candidates)))


@router.post(
    "/{name}/compare", responses=replies(examples.COMPARED), openapi_extra=takes(examples.COMPARE)
)
async def compare(
    models: Models, name: Name, _: NoOptions, body: Annotated[Candidates, BODY, MAY_BE_EMPTY]
) -> Comparison:
    """Replay the newest samples under other settings, best first. Nothing changes."""
    return await comparing.compare(models, name, body.candidates)
