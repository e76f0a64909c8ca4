"""Handing ready-made records to a lane. Large ones are stored and folded ahead of it."""

import asyncio
from collections.abc import Callable
from contextlib import suppress

from rillfit.errors import RillfitError
from rillfit.formats import snapshots
from rillfit.model.model import Model
from rillfit.model.records import LogRecord
from rillfit.service.lanes import Lanes
from rillfit.service.offloading import computed
from rillfit.service.replica import FoldedAhead, fold_all, loaded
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
    if await lanes.peek(name):
        folding = asyncio.create_task(_fold_copy(lanes, name, bulk))
    else:
        folding = await _create_and_fold(lanes, name, bulk)  # parts are kept with their model
    try:
        async with lanes.log(name).staged(encoded) as bulk.stored:
            bulk.ahead = await folding
            lanes[name].write(bulk)
            return await bulk.future
    finally:
        folding.cancel()


async def _fold_copy(lanes: Lanes, name: str, bulk: Bulk) -> FoldedAhead | None:
    """While Redis stores the parts. The copy stands if no other write comes first."""

    def work() -> FoldedAhead:
        bulk.vet(model)
        return FoldedAhead(cursor, model, fold_all(model, bulk.records, lanes.quotas.trim_samples))

    with suppress(RillfitError):  # the lane decides what is refused
        cached = lanes.cached(name)
        if not cached or cached.nbytes < bulk.size:
            model, _, cursor = await lanes.copy(name)
            return await asyncio.to_thread(work)
    return None


async def _create_and_fold(lanes: Lanes, name: str, bulk: Bulk) -> asyncio.Task[FoldedAhead | None]:
    """A blank model begins to fold before Redis has one. A refusal leaves none behind."""

    async def ahead() -> FoldedAhead | None:
        with suppress(RillfitError):
            snapshot, cursor, _ = await lanes.view(name, snapshots.dump, size=0)
            if snapshot == unlearned:  # else another request has made it
                return FoldedAhead(cursor, model, await folded)
        return None

    unlearned = snapshots.dump(blank := Model())
    model, loop = await loaded(unlearned, lanes.quotas, name), asyncio.get_running_loop()
    await computed((bulk.size,), bulk.vet, model)
    folded = loop.run_in_executor(None, fold_all, model, bulk.records, lanes.quotas.trim_samples)
    await lanes.create(name, blank)
    return asyncio.create_task(ahead())
