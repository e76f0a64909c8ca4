"""Listing, showing and erasing a fleet's members."""

import time
from functools import partial

from rillfit.design.members import rows_of
from rillfit.model.members import erase_member, number_of
from rillfit.reports.members import (
    MemberDescription,
    MemberPage,
    Selection,
    describe_member,
    page_of,
)
from rillfit.service import amending
from rillfit.service.lanes import Lanes
from rillfit.service.once import once
from rillfit.store.receipts import Claim


async def page(lanes: Lanes, name: str, selection: Selection) -> MemberPage:
    now, size = time.time(), selection.limit
    return (await lanes.view(name, lambda model: page_of(model, selection, now), size)).value


async def describe(lanes: Lanes, name: str, key: str) -> MemberDescription:
    now = time.time()
    return (await lanes.view(name, lambda model: describe_member(model, key, now), 0)).value


async def erase(
    lanes: Lanes, name: str, key: str, claim: Claim | None
) -> tuple[amending.Reply, bool]:
    """The reply, and whether it was a repeat, for which the member need not exist."""
    require_member = partial(lanes.view, name, lambda model: number_of(model, key))
    await once(lanes.log(name), claim, require_member)
    return await amending.erase(
        lanes,
        name,
        claim,
        rows=lambda model, block: rows_of(model.layout, block, key),
        older=partial(erase_member, key=key),
    )
