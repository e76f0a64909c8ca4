"""Refit and rollback: compute a whole state as of one cursor, off the loop, and install it."""

import asyncio
import time
from collections.abc import Callable
from typing import Any

from rillfit.errors import Conflict
from rillfit.fits.protocol import Fit
from rillfit.formats import snapshots
from rillfit.model.fold import fold
from rillfit.model.model import Model
from rillfit.model.recalibration import CALIBRATING_ROWS, Standing, recalibrate
from rillfit.model.refit import default_method, refit
from rillfit.model.refit_source import samples_needed
from rillfit.model.retrial import retry
from rillfit.model.revisions import Refit
from rillfit.model.rollback import continued, vet_replay, vet_rollback
from rillfit.model.timeline import Event
from rillfit.reports.description import fitted
from rillfit.reports.plots import PLOTTED_SAMPLES, plot
from rillfit.reports.trial import trial
from rillfit.scoring.scores import LATEST_ROWS
from rillfit.service.history import as_stored
from rillfit.service.lanes import Lanes
from rillfit.service.offloading import computed
from rillfit.service.once import once
from rillfit.service.reads import NO_SAMPLES
from rillfit.service.replica import decode_all, loaded
from rillfit.service.viewing import newest_runs
from rillfit.store.contents import Entry
from rillfit.store.receipts import Claim


async def refit_model(
    lanes: Lanes,
    name: str,
    claim: Claim | None,
    options_for: Callable[[str], Fit],
    top: int | None = None,
    plotted: str | None = None,
    tried: bool = False,
) -> tuple[dict[str, Any], bool]:
    """The reply, and whether it was a repeat, whose fit is made again but not applied.

    `options_for` takes the model's default method. An empty `plotted` is the default feature.
    """

    async def attempt(install: bool = True) -> dict[str, Any] | None:
        model, before, cursor = await lanes.copy(name)
        if not model.learned:
            raise Conflict(NO_SAMPLES, "no_samples")
        asked, log = options_for(default_method(model)), lanes.log(name)
        runs = await newest_runs(lanes, name, cursor, samples_needed(model, asked))
        shown = min(PLOTTED_SAMPLES, model.retained) if plotted is not None or tried else 0
        plotted_runs = await newest_runs(lanes, name, cursor, shown)
        applying, revised = install and asked.apply, as_stored(Refit.of(model, asked, runs))

        def compute() -> tuple[dict[str, Any], bool]:
            standing = Standing.of(model)
            reply = {"method": asked.method, "applied": asked.apply, **refit(model, asked, runs)}
            reply |= fitted(model, top)
            if "outliers" in reply:
                reply["outliers"] = model.numbering.numbers(reply["outliers"]).tolist()
            if plotted is not None:
                reply["plot"] = plot(model, plotted_runs, plotted or None)
            if tried:
                current = snapshots.load(before)
                reply["trial"] = trial(current, model, plotted_runs, top, plotted or "")
            return reply, applying and standing.has_changed(model)

        reply, changed = await asyncio.to_thread(compute)
        if not applying:
            return reply
        if changed:
            runs = await newest_runs(lanes, name, cursor, min(CALIBRATING_ROWS, model.retained))
            await asyncio.to_thread(recalibrate, model, runs)
            await asyncio.to_thread(retry, model, runs)
        model.timeline.note(Event("refit", model.n, time.time(), asked.method))
        after = await computed((model.nbytes,), snapshots.dump, model)
        return reply if await log.install(cursor, after, before, claim, revised) else None

    async with lanes.job(name):
        done = await once(lanes.log(name), claim, attempt)
        reply = done.value or await attempt(install=False)
    assert reply
    return reply, done.repeated


async def roll_back(lanes: Lanes, name: str, claim: Claim | None = None) -> bool:
    """Returns whether it was a repeat."""

    async def attempt() -> bool | None:
        log = lanes.log(name)
        current, _, cursor = await lanes.copy(name)
        previous = await log.previous()
        if not previous:
            raise Conflict(
                "There is no refit or rebuild to roll back: there was none, it has been rolled"
                " back, or more samples have come since than the log can hold.",
                "nothing_to_roll_back",
            )
        start, snapshot = previous
        model, replayed = await loaded(snapshot, lanes.quotas, name), 0
        vet_rollback(model, current)
        async for page in log.pages(start.n, start.position, cursor):
            await asyncio.to_thread(_replay, model, page)
            replayed += len(page)
        if replayed != cursor.position - start.position:
            return None
        continued(model, current)
        if model.scores is current.scores:  # which are of the fit that is being undone
            runs = await newest_runs(lanes, name, cursor, min(LATEST_ROWS, model.retained))
            await asyncio.to_thread(retry, model, runs)
        model.timeline.note(Event("rollback", model.n, time.time()))
        after = await asyncio.to_thread(snapshots.dump, model)
        return await log.install(cursor, after, claim=claim) or None

    async with lanes.job(name):
        return (await once(lanes.log(name), claim, attempt)).repeated


def _replay(model: Model, entries: list[Entry]) -> None:
    for record, size in decode_all([data for _, data in entries]):
        vet_replay(model, record)
        fold(model, record, size)
