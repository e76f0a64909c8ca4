"""Handing ready-made records to a lane. Large ones are stored and folded ahead of it."""

import asyncio
from collections.abc import Callable
from contextlib import suppress

from rillfit.errors import RillfitError
from rillfit.model.model import Model
from rillfit.model.records import LogRecord
from rillfit.service.lanes import Lanes
from rillfit.service.replica import FoldedAhead, fold_all
from rillfit.service.writes import Bulk, Written
from rillfit.store.pending import Found
from rillfit.store.receipts import Claim


async def write(
    lanes: Lanes,
    name: str,
    claim: Claim | None,
    records: list[tuple[LogRecord, bytes]],
    vet: Callable[[Model], bool],
    labels: Found | None = None,
    note: str = "",
) -> Written:
    sized = [(record, len(data)) for record, data in records]
    encoded = [data for _, data in records]
    bulk = Bulk(asyncio.Future(), claim, sized, encoded, vet, labels, note)
    if bulk.size <= lanes.quotas.staged_bytes:
        lanes[name].write(bulk)
        return await bulk.future
    if not await lanes.peek(name):  # parts are kept with their model
        await asyncio.to_thread(vet, blank := Model())
        await lanes.create(name, blank)
    folding = asyncio.create_task(_folded_ahead(lanes, name, bulk))
    try:
        async with lanes.log(name).staged(encoded) as bulk.stored:
            bulk.ahead = await folding
            lanes[name].write(bulk)
            return await bulk.future
    finally:
        folding.cancel()


async def _folded_ahead(lanes: Lanes, name: str, bulk: Bulk) -> FoldedAhead | None:
    """Fold a copy while Redis stores the parts. It stands if no other write comes first."""

    def work() -> FoldedAhead:
        bulk.vet(model)
        return FoldedAhead(cursor, model, fold_all(model, bulk.records, lanes.quotas.trim_samples))

    with suppress(RillfitError):  # the lane decides what is refused
        cached = lanes.cached(name)
        if not cached or cached.nbytes < bulk.size:
            model, _, cursor = await lanes.copy(name)
            return await asyncio.to_thread(work)
    return None
