"""Correcting and forgetting: replay the amended history off the loop, and rewrite the log."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from typing import NamedTuple

import msgspec
import numpy as np

from rillfit.model.amendment import Amendment
from rillfit.model.choosing import Correction, Retained, Span
from rillfit.model.matching import RowTest
from rillfit.model.pending import passing
from rillfit.model.runs import between
from rillfit.service.history import read_past
from rillfit.service.lanes import Lanes
from rillfit.service.once import once
from rillfit.service.rewriting import Eraser, rewritten
from rillfit.store.receipts import Claim

Reply = dict[str, int]


class Order(NamedTuple):
    """What a request comes to."""

    amendment: Amendment
    reply: Reply
    pending: Sequence[str] = ()  # ids whose rows go too


async def correct(
    lanes: Lanes, name: str, claim: Claim | None, corrections: Sequence[Correction]
) -> tuple[Reply, bool]:
    """This and the others give the reply, and whether it was a repeat."""

    async def order(retained: Retained) -> Order:
        amendment = await asyncio.to_thread(retained.corrected, corrections)
        return Order(amendment, {"corrected": len(corrections)})

    return await _amend(lanes, name, claim, order)


async def forget(
    lanes: Lanes, name: str, claim: Claim | None, spans: Sequence[Span]
) -> tuple[Reply, bool]:
    async def order(retained: Retained) -> Order:
        return _removal(Amendment(await asyncio.to_thread(retained.numbered, spans)))

    return await _amend(lanes, name, claim, order)


async def forget_ids(
    lanes: Lanes, name: str, claim: Claim | None, ids: Sequence[str]
) -> tuple[Reply, bool]:
    async def order(retained: Retained) -> Order:
        named = await asyncio.to_thread(retained.named, ids)
        pending = (await lanes.log(name).pending.find([*named])).taken.ids
        retained.require(named | dict.fromkeys(pending, True))
        places = sorted(place for found in named.values() for place in found)
        return _removal(Amendment(np.array(places, int)), pending)

    return await _amend(lanes, name, claim, order)


async def erase(
    lanes: Lanes, name: str, claim: Claim | None, rows: RowTest, older: Eraser | None = None
) -> tuple[Reply, bool]:
    """Forget the rows that pass a test. `older` does so for those that are no longer retained."""

    async def order(retained: Retained) -> Order:
        places, pending = await asyncio.to_thread(retained.passing, rows), []
        async for waiting in lanes.log(name).pending.pages():
            pending += await asyncio.to_thread(passing, retained.model, waiting, rows)
        unexamined = max(retained.older - (retained.model.n - retained.model.learned), 0)
        return _removal(Amendment(places), [*{*pending}], 0 if older else unexamined)

    return await _amend(lanes, name, claim, order, older)


def _removal(amendment: Amendment, pending: Sequence[str] = (), unexamined: int = 0) -> Order:
    reply = {"removed": len(amendment.removed), "pending": len(pending), "unexamined": unexamined}
    return Order(amendment, reply, pending)


async def _amend(
    lanes: Lanes,
    name: str,
    claim: Claim | None,
    order_for: Callable[[Retained], Awaitable[Order]],
    older: Eraser | None = None,
) -> tuple[Reply, bool]:
    log = lanes.log(name)

    async def attempt() -> Reply | None:
        await log.pending.spill_all()
        past = await read_past(lanes, name)
        runs = between(past.history.runs, past.oldest, past.model.n)
        amendment, reply, pending = await order_for(Retained(past.model, runs))
        contents = None
        if older or len(amendment.places):
            contents, erased = await asyncio.to_thread(rewritten, past, amendment, older)
            if erased:
                reply["removed"] += erased
        reply["n"] = past.model.n - len(amendment.removed)
        note = msgspec.json.encode(reply).decode()
        await log.pending.withdraw(pending)  # first, so that a retry after a crash leaves none
        if contents:
            return reply if await log.rewrite(past.cursor, contents, claim, note) else None
        return reply if await log.acknowledge(claim, note) else None

    async with lanes.job(name):
        done = await once(log, claim, attempt)
    await lanes.peek(name)  # so that this worker holds nothing that was erased
    return done.value or msgspec.json.decode(done.note), done.repeated
