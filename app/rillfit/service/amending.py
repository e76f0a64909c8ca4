"""Correcting and forgetting: replay the amended history off the loop, and rewrite the log."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from typing import NamedTuple

import msgspec
import numpy as np

from rillfit.formats import snapshots
from rillfit.formats.records import encode_record, entries_of
from rillfit.model.amendment import Amendment, amended
from rillfit.model.choosing import Correction, Retained, RowTest, Span
from rillfit.model.history import Incomplete, Retracing
from rillfit.model.model import Model
from rillfit.model.pending import passing
from rillfit.model.runs import between
from rillfit.service.history import Past, as_stored, read_past
from rillfit.service.lanes import Lanes
from rillfit.service.once import once
from rillfit.store.contents import Checkpoint, Contents, Previous
from rillfit.store.log import Rewritten
from rillfit.store.receipts import Claim

Reply = dict[str, int]
Eraser = Callable[[Model], int]  # changes a model, and gives how many samples it took out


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
            contents, erased = await asyncio.to_thread(_rewritten, past, amendment, older)
            reply |= {"removed": reply["removed"] + erased} if erased else {}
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


def _rewritten(past: Past, amendment: Amendment, older: Eraser | None) -> tuple[Contents, int]:
    """The model's new log and states, and how many samples `older` erased."""
    current, unretained = past.model, past.oldest - 1
    history = amended(current, past.history, amendment)
    retracing = Retracing(history, current.settings, amendment.unaffected(past.history.runs))
    try:
        retracing.advance(unretained)
        erased = older(retracing.model) if older else 0
        if older:  # it could not examine them
            retracing.passed = between(retracing.passed, unretained + 1, current.n)
        checkpoint = Checkpoint(retracing.model.n, 0, snapshots.dump(retracing.model))
        revisions, merges = [*retracing.revisions], [*retracing.merges]
        previous = None
        if revisions:
            retracing.advance(revisions[-1].n, spare=1)
            retracing.model.row_bytes = current.row_bytes
            previous = retracing.model.n, snapshots.dump(retracing.model)
        retracing.advance(amendment.left_of(current.n))
    except Incomplete:
        raise Rewritten from None

    first = min([unretained, *(made.n - made.rows for made in revisions)]) + 1
    runs = between(retracing.passed, first, current.n)
    entries = [(run.first - 1, 1, entry) for run, entry in zip(runs, entries_of(runs), strict=True)]
    entries += [(n, 0, (n + record.samples, encode_record(record))) for n, record in merges]
    entries.sort(key=lambda placed: placed[:2])
    model = _continuing(retracing.model, current, amendment, unretained)
    contents = Contents(
        model.n, snapshots.dump(model), [entry for *_, entry in entries], checkpoint
    )
    contents.revisions = [*map(as_stored, revisions)]
    if previous:
        contents.previous = Previous(*previous, sum(n < previous[0] for n, *_ in entries))
    return contents, erased


def _continuing(model: Model, current: Model, amendment: Amendment, unretained: int) -> Model:
    """With what a replay cannot tell."""
    timeline, before = model.timeline, current.timeline
    model.numbering = current.numbering.without(amendment.removed, unretained)
    model.row_bytes, timeline.pace, timeline.updated = (
        current.row_bytes,
        before.pace,
        before.updated,
    )
    timeline.events = [
        msgspec.structs.replace(event, n=amendment.left_of(event.n)) for event in before.events
    ]
    return model
