"""Handing ready-made records to a lane. Large ones are stored and folded ahead of it."""

import asyncio
from collections.abc import Callable, Sequence
from contextlib import suppress

from rillfit.errors import RillfitError
from rillfit.model.costs import memory_bytes
from rillfit.model.model import Model
from rillfit.model.records import Record
from rillfit.service.lanes import Lanes
from rillfit.service.replica import Rehearsal, fold_all
from rillfit.service.writes import Bulk, Written
from rillfit.store.log import Claim

STAGED_BYTES = 2 << 20


async def write(
    lanes: Lanes,
    name: str,
    claim: Claim | None,
    records: list[tuple[Record, bytes]],
    vet: Callable[[Model], bool],
    labels: Sequence[tuple[str, str]] = (),
) -> Written:
    sized = [(record, len(data)) for record, data in records]
    encoded = [data for _, data in records]
    bulk = Bulk(asyncio.Future(), claim, sized, encoded, vet, labels)
    if bulk.size <= STAGED_BYTES:
        lanes[name].write(bulk)
        return await bulk.future
    if not await lanes.peek(name):  # parts are kept with their model
        await asyncio.to_thread(vet, blank := Model.blank())
        await lanes.create(name, blank)
    rehearsing = asyncio.create_task(_rehearsed(lanes, name, bulk))
    try:
        async with lanes.log(name).staged(encoded) as bulk.stored:
            bulk.rehearsal = await rehearsing
            lanes[name].write(bulk)
            return await bulk.future
    finally:
        rehearsing.cancel()


async def _rehearsed(lanes: Lanes, name: str, bulk: Bulk) -> Rehearsal | None:
    """Fold a copy while Redis stores the parts. It stands if no other write comes first."""

    def work() -> Rehearsal:
        bulk.vet(model)
        return Rehearsal(cursor, model, fold_all(model, bulk.records))

    with suppress(RillfitError):  # the lane decides what is refused
        cached = lanes.cached(name)
        if not cached or memory_bytes(cached) < bulk.size:
            model, _, cursor = await lanes.copy(name)
            return await asyncio.to_thread(work)
    return None
