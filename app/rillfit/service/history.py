"""Reading a model's history from Redis, and moving its checkpoint on."""

import asyncio
from contextlib import suppress
from typing import NamedTuple

from rillfit.design.bases import Spline
from rillfit.errors import Conflict
from rillfit.formats import snapshots
from rillfit.formats.records import decode_revision, encode_revision, merges_of, runs_of
from rillfit.model.history import History, Incomplete, Retracing
from rillfit.model.model import Model
from rillfit.model.revisions import Revision
from rillfit.service.lane import not_found
from rillfit.service.lanes import Lanes
from rillfit.service.replica import loaded, rollback_reach
from rillfit.store.contents import Checkpoint, Entry, Revised
from rillfit.store.cursor import Cursor
from rillfit.store.log import Rewritten


class Past(NamedTuple):
    """A copy of a model, and how it came to be."""

    model: Model
    snapshot: bytes
    cursor: Cursor
    history: History

    @property
    def oldest(self) -> int:
        """The place of the oldest sample that the model should retain."""
        return max(self.model.n - self.model.retained, 0) + 1


async def read_past(lanes: Lanes, name: str) -> Past:
    """Within a job, which puts off trimming."""
    log = lanes.log(name)
    if not (stored := await log.history()):
        raise not_found(name)
    model, snapshot, cursor = await lanes.copy(name)
    if cursor.generation != stored.generation:
        raise Rewritten
    checkpoint = await loaded(stored.checkpoint, lanes.quotas, name)
    revisions: list[Revision] = [*map(decode_revision, stored.revisions)]
    before = min(checkpoint.n, model.n - model.retained, *(r.n - r.rows for r in revisions))
    entries = [entry async for page in log.pages(max(before, 0), 0, cursor) for entry in page]
    history = await asyncio.to_thread(_history, model, checkpoint, revisions, entries)
    return Past(model, snapshot, cursor, history)


def _history(
    model: Model, checkpoint: Model, revisions: list[Revision], entries: list[Entry]
) -> History:
    specs = *checkpoint.settings.features.items(), *model.settings.features.items()
    splines = [name for name, spec in specs if isinstance(spec, Spline)]
    runs = runs_of(entries, 1, model.n, splines)
    checkpoint.row_bytes = model.row_bytes
    return History(checkpoint, runs, revisions, merges_of(entries, checkpoint.n))


def as_stored(revision: Revision) -> Revised:
    return Revised(revision.n, revision.rows, encode_revision(revision))


def moved_on(past: Past, n: int) -> tuple[Checkpoint, list[Revision]] | None:
    """The checkpoint at `n` samples, and the later revisions. This uses up the past's own."""
    with suppress(Conflict, Incomplete):
        retracing = Retracing(past.history, past.model.settings)
        retracing.advance(n)
        model = retracing.model
        return Checkpoint(model.n, 0, snapshots.dump(model)), [*retracing.revisions]
    return None


async def make_room(lanes: Lanes, name: str) -> None:
    """After `retain` is lowered, have the checkpoint take in the samples that may now go."""
    log = lanes.log(name)
    async with lanes.job(name):
        past = await read_past(lanes, name)
        n = past.history.self_contained_from(past.oldest)
        if n == past.history.checkpoint.n:
            return
        moved = await asyncio.to_thread(moved_on, past, n)
    if moved:
        bounds = past.model.retained, rollback_reach(past.model, lanes.quotas)
        await log.save(past.cursor, b"", *bounds, frees=True, checkpoint=moved[0])
