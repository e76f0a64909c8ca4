"""Creating a model, changing its settings, and rebuilding it under new ones."""

import asyncio
import time
from contextlib import suppress
from typing import Any

from rillfit.arrays import NO_FLOATS
from rillfit.design.block import Block, Header
from rillfit.errors import Conflict, NotFound, Unavailable
from rillfit.formats import snapshots
from rillfit.formats.records import encode_record, entries_of
from rillfit.model.history import blank_of
from rillfit.model.model import Model
from rillfit.model.rebuild import rebuilt_in_place, rebuilt_with_runs, renumbered
from rillfit.model.records import Observation
from rillfit.model.revisions import Rebuild
from rillfit.model.runs import Run
from rillfit.model.settings import DEFAULTS, Settings
from rillfit.model.timeline import Event
from rillfit.model.vetting import vet_change
from rillfit.reading.values import shown
from rillfit.service.bulk import write
from rillfit.service.compiling import ready_for
from rillfit.service.history import as_stored, make_room
from rillfit.service.lanes import Lanes
from rillfit.service.once import once
from rillfit.service.viewing import newest_runs
from rillfit.store.contents import Checkpoint
from rillfit.store.cursor import Cursor
from rillfit.store.receipts import Claim

NO_ROWS = Block(Header((), b""), 0, NO_FLOATS)


async def configure(
    lanes: Lanes, name: str, changes: dict[str, Any], claim: Claim | None = None
) -> bool:
    """Settings that are not named stay as they are. Returns whether it was a repeat."""

    def vet(live: Model) -> bool:
        vet_change(live, changes)
        return False

    async def attempt() -> bool | None:
        model = await lanes.peek(name)
        wanted = (model.settings if model else DEFAULTS).changed(changes)
        if not model:
            return await lanes.create(name, Model(wanted), claim=claim) or None
        if wanted == model.settings and not claim:
            return True
        frees = wanted.retain < model.settings.retain
        named = wanted.model_dump(mode="json", include={*changes})
        record = Observation(NO_ROWS, time.time(), named)
        written = await write(lanes, name, claim, [(record, encode_record(record))], vet)
        if frees:
            with suppress(Unavailable, NotFound):  # later snapshots make the room too
                await make_room(lanes, name)
        return None if written.repeated else True

    return (await once(lanes.log(name), claim, attempt)).repeated


async def rebuild(
    lanes: Lanes,
    name: str,
    source_name: str,
    changes: dict[str, Any],
    forget_older: bool,
    claim: Claim | None,
) -> int | None:
    """Returns how many samples were replayed; None for a repeat."""

    async def attempt() -> int | None:
        in_place = name == source_name
        over = None if in_place else await vacancy(lanes, name, "Delete it, or choose another name")
        source, before, cursor = await lanes.copy(source_name)
        await ready_for(settings := source.settings.changed(changes))
        runs = await newest_runs(lanes, source_name, cursor, source.retained)
        if source.n and not runs:
            raise Conflict(
                f"{shown(source_name)} retains no samples, so there is nothing to replay.",
                code="nothing_retained",
            )
        if not in_place:
            return await _rebuild_as(lanes, name, source, settings, runs, over, claim)
        revised = as_stored(Rebuild.of(source, settings, runs, forget_older))
        model, replayed = await asyncio.to_thread(
            rebuilt_in_place, source, settings, runs, forget_older
        )
        model.timeline.note(Event("rebuild", model.n, time.time()))
        after = await asyncio.to_thread(snapshots.dump, model)
        done = await lanes.log(name).install(cursor, after, before, claim, revised)
        return replayed if done else None

    async with lanes.job(source_name):
        return (await once(lanes.log(name), claim, attempt)).value


async def _rebuild_as(
    lanes: Lanes,
    name: str,
    source: Model,
    settings: Settings,
    runs: list[Run],
    over: Cursor | None,
    claim: Claim | None,
) -> int | None:
    runs = renumbered(runs)
    model, runs = await asyncio.to_thread(rebuilt_with_runs, source, settings, runs)
    model.timeline.note(Event("rebuild", model.n, time.time()))
    entries = await asyncio.to_thread(entries_of, runs)
    checkpoint = Checkpoint(0, 0, snapshots.dump(blank_of(model)))
    created = await lanes.create(name, model, entries, over, claim, checkpoint)
    return model.learned if created else None


async def vacancy(lanes: Lanes, name: str, fix: str) -> Cursor | None:
    """Where a model with no samples stands, if there is one; one with samples is refused."""
    try:
        n, cursor, _ = await lanes.view(name, lambda model: model.n)
    except NotFound:
        return None
    if n:
        raise Conflict(
            f"The model {shown(name)} has {n:,} samples, which would be lost. {fix}.",
            code="name_taken",
        )
    return cursor
