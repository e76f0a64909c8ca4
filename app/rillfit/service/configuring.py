"""Creating a model, changing its settings, and rebuilding it under new ones."""

import asyncio
import time
from typing import Any

from rillfit.errors import Conflict, NotFound
from rillfit.formats.exports import entries_of
from rillfit.model.model import Model
from rillfit.model.rebuild import rebuilt, renumbered
from rillfit.model.settings import DEFAULTS
from rillfit.model.timeline import Event
from rillfit.model.vetting import vet_change
from rillfit.reading.values import shown
from rillfit.service.lanes import Lanes
from rillfit.service.refitting import until_installed
from rillfit.service.viewing import newest_runs
from rillfit.store.log import Cursor


async def configure(lanes: Lanes, name: str, changes: dict[str, Any]) -> None:
    """Settings that are not named stay as they are."""
    log = lanes.log(name)

    async def attempt() -> bool | None:
        try:
            model, _, cursor = await lanes.copy(name)
        except NotFound:
            return await lanes.create(name, Model.blank(DEFAULTS.changed(changes))) or None
        wanted = model.settings.changed(changes)
        if wanted == model.settings:
            return True
        vet_change(model, wanted, name)
        if model.n:
            await asyncio.to_thread(model.configure, wanted)
        else:
            model = Model.blank(wanted)
        snapshot = await asyncio.to_thread(model.dump)
        return await log.install(cursor, snapshot, "keep", only_if_idle=not model.n) or None

    async with log.held():
        await until_installed(attempt)


async def rebuild(lanes: Lanes, name: str, source_name: str, changes: dict[str, Any]) -> int:
    """Returns how many samples were replayed."""

    async def attempt() -> int | None:
        in_place = name == source_name
        over = None if in_place else await vacancy(lanes, name, "Delete it, or choose another name")
        source, before, cursor = await lanes.copy(source_name)
        settings = source.settings.changed(changes)
        runs = await newest_runs(lanes, source_name, cursor, source.retained)
        if source.n and not runs:
            raise Conflict(
                f"{shown(source_name)} retains no samples, so there is nothing to replay."
            )
        runs = runs if in_place else renumbered(runs)
        model = await asyncio.to_thread(rebuilt, source, settings, runs)
        if in_place:
            model.state.n, model.state.timeline.events = source.n, source.state.timeline.events
        model.state.timeline.note(Event("rebuild", model.n, time.time()))
        if in_place:
            done = await lanes.log(name).install(
                cursor, await asyncio.to_thread(model.dump), before
            )
        else:
            done = await lanes.create(name, model, await asyncio.to_thread(entries_of, runs), over)
        return model.state.learned if done else None

    async with lanes.job(source_name):
        return await until_installed(attempt)


async def vacancy(lanes: Lanes, name: str, fix: str) -> Cursor | None:
    """Where a model with no samples stands, if there is one; one with samples is refused."""
    try:
        n, cursor = await lanes.view(name, lambda model: model.n)
    except NotFound:
        return None
    if n:
        raise Conflict(f"The model {shown(name)} has {n:,} samples, which would be lost. {fix}.")
    return cursor
