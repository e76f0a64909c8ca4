"""Export, import and merge."""

import asyncio
import time

from rillfit.errors import Conflict
from rillfit.formats.codec import encode
from rillfit.formats.exports import Archive, entries_of, read_archive, write_archive
from rillfit.model.costs import snapshot_seconds
from rillfit.model.merging import obstacle_to_merge
from rillfit.model.model import Model
from rillfit.model.records import Merge, Record, decode_record
from rillfit.service.bulk import write
from rillfit.service.configuring import vacancy
from rillfit.service.lanes import Lanes
from rillfit.service.refitting import until_installed
from rillfit.service.viewing import newest_runs
from rillfit.store.log import Claim


async def export(lanes: Lanes, name: str) -> bytes:
    async with lanes.job(name):
        (snapshot, count), cursor = await lanes.view(
            name, lambda model: (model.dump(), model.retained), snapshot_seconds
        )
        runs = await newest_runs(lanes, name, cursor, count)
        return await asyncio.to_thread(write_archive, snapshot, runs)


async def restore(lanes: Lanes, name: str, file: bytes, replace: bool) -> None:
    async def attempt() -> bool | None:
        fix = "Import with ?replace=true to overwrite it, ?merge=true to add to it, or elsewhere"
        over = None if replace else await vacancy(lanes, name, fix)
        return await lanes.create(name, model, entries, "*" if replace else over) or None

    async with lanes.job(name):
        model, runs = await asyncio.to_thread(read_archive, file)
        entries = await asyncio.to_thread(entries_of, runs)
        await until_installed(attempt)


async def merge(lanes: Lanes, name: str, file: bytes, claim: Claim | None) -> None:
    """A merge is a record in the log, so it is ordered and replayed as samples are."""
    async with lanes.job(name):
        archive = await asyncio.to_thread(read_archive, file)
        other = archive.model

        def vet(model: Model) -> bool:
            if why := obstacle_to_merge(model.settings, model.layout, other.settings, other.layout):
                raise Conflict(f"The models cannot be merged: {why}.")
            return True

        if not await lanes.peek(name):
            vet(blank := Model.blank(other.settings))
            await lanes.create(name, blank)
        await write(lanes, name, claim, await asyncio.to_thread(_merge_records, archive), vet)


def _merge_records(archive: Archive) -> list[tuple[Record, bytes]]:
    retained = [(decode_record(data), data) for _, data in entries_of(archive.runs, merged=True)]
    unretained = archive.model.n - sum(record.count for record, _ in retained)
    history = Merge(archive.model.dump(), unretained, time.time())
    return [(history, encode(history)), *retained]
