"""Routes that list, show and erase a fleet's members."""

from typing import Annotated

from fastapi import APIRouter, Path, Query
from pydantic import Field

from rillfit.api.amendments import Forgotten
from rillfit.api.openapi import replies
from rillfit.api.queries import NoOptions, RouteOptions
from rillfit.api.routing import Keyed, Models, Name, Route
from rillfit.reports.members import MemberDescription, MemberPage, Order, Selection
from rillfit.service import members

MemberKey = Annotated[str, Path(examples=["Waco"])]

_LISTED = {"key": "Waco", "n": 156, "rate": 0.0, "recent_n": 30, "recent_mae": 17.9, "skill": 0.26}
_PAGE = {"members": [_LISTED], "total": 1, "offset": 0, "limit": 50}
_DESCRIBED = _LISTED | {
    "baselines": {"mean": 31.5, "last": 24.2},
    "intercept": 88.4,
    "coefficients": {"listings": 0.07},
    "intercept_std_error": 9.1,
    "std_errors": {"listings": 0.01},
    "residual_std": 22.6,
    "corrected": False,
}


class MemberOptions(RouteOptions):
    search: str = Field("", description="Part of the key, in any letter case.")
    sort: Order = Field("name", description="The most come first, but the least skill does.")
    offset: int = Field(0, ge=0, le=10**12)
    limit: int = Field(50, ge=1, le=100_000)


router = APIRouter(prefix="/models", tags=["models"], route_class=Route)


@router.get("/{name}/members", responses=replies(_PAGE))
async def list_members(
    models: Models, name: Name, query: Annotated[MemberOptions, Query()]
) -> MemberPage:
    """A fleet's members, with their accuracy."""
    return await members.page(models, name, Selection(**query.model_dump()))


@router.get("/{name}/members/{key:path}", responses=replies(_DESCRIBED))
async def get_member(models: Models, name: Name, key: MemberKey, _: NoOptions) -> MemberDescription:
    """One member's coefficients and accuracy."""
    return await members.describe(models, name, key)


@router.delete(
    "/{name}/members/{key:path}",
    response_model=Forgotten,
    responses=replies({"removed": 156, "pending": 0, "unexamined": 0, "n": 7020}),
)
async def delete_member(
    models: Models, name: Name, key: MemberKey, write: Keyed, _: NoOptions
) -> object:
    """Erase a member: its fit, its scores and its samples, however old."""
    reply, write.repeated = await members.erase(models, name, key, write.claim)
    return reply
