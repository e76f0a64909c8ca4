"""Export, import and merge."""

import asyncio
import time
from typing import Literal

from rillfit.errors import Conflict
from rillfit.formats import snapshots
from rillfit.formats.exports import Archive, read_archive, write_archive
from rillfit.formats.records import encode_record, entries_of, record_of
from rillfit.model.merging import obstacle_to_merge
from rillfit.model.model import Model
from rillfit.model.records import LogRecord, Merge
from rillfit.model.runs import between
from rillfit.service.bulk import write
from rillfit.service.configuring import vacancy
from rillfit.service.history import Past, as_stored, moved_on, read_past
from rillfit.service.lanes import Lanes
from rillfit.service.once import once, rereading
from rillfit.store.contents import Checkpoint
from rillfit.store.cursor import Cursor
from rillfit.store.receipts import Claim


@rereading
async def export(lanes: Lanes, name: str) -> bytes:
    async with lanes.job(name):
        return await asyncio.to_thread(_exported, await read_past(lanes, name))


def _exported(past: Past) -> bytes:
    """Its checkpoint comes after any merge, as an export holds no merged model."""
    history, n = past.history, past.model.n
    runs = between(history.runs, past.oldest, n)
    merged = [*(merge.last for merge in history.merges), *(run.last for run in runs if run.merged)]
    start = max([history.self_contained_from(runs[0].first if runs else n + 1), *merged])
    if start < n and (moved := moved_on(past, start)):
        return write_archive(past.snapshot, runs, moved[0].snapshot, moved[1])
    return write_archive(past.snapshot, runs)


async def restore(
    lanes: Lanes, name: str, file: bytes, replace: bool, claim: Claim | None = None
) -> bool:
    """Returns whether it was a repeat."""

    async def attempt() -> bool | None:
        fix = "Import with ?replace=true to overwrite it, ?merge=true to add to it, or elsewhere"
        over: Cursor | Literal["*"] | None = "*" if replace else await vacancy(lanes, name, fix)
        stored = [*map(as_stored, revisions)]
        return await lanes.create(name, model, entries, over, claim, checkpoint, stored) or None

    async with lanes.job(name):
        model, runs, start, revisions = await asyncio.to_thread(read_archive, file)
        earlier = await asyncio.to_thread(snapshots.dump, start) if start else b""
        checkpoint = Checkpoint(start.n if start else 0, 0, earlier)
        entries = await asyncio.to_thread(entries_of, runs)
        return (await once(lanes.log(name), claim, attempt)).repeated


async def merge(lanes: Lanes, name: str, file: bytes, claim: Claim | None) -> bool:
    """A merge is a record in the log, so it is ordered and replayed as samples are."""
    async with lanes.job(name):
        archive = await asyncio.to_thread(read_archive, file)
        other = archive.model

        def vet(model: Model) -> bool:
            if why := obstacle_to_merge(model, other):
                raise Conflict(f"The models cannot be merged: {why}.")
            return True

        if not await lanes.peek(name):
            vet(blank := Model(other.settings))
            await lanes.create(name, blank)
        records = await asyncio.to_thread(_merge_records, archive)
        return (await write(lanes, name, claim, records, vet)).repeated


def _merge_records(archive: Archive) -> list[tuple[LogRecord, bytes]]:
    retained = [record_of(run._replace(served=None, merged=True)) for run in archive.runs]
    unretained = archive.model.n - sum(record.samples for record in retained)
    records: list[LogRecord] = [Merge(archive.model, unretained, time.time()), *retained]
    return [(record, encode_record(record)) for record in records]
