"""Learning: batches, and labels for rows predicted earlier."""

import asyncio
import time
from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

from rillfit.arrays import Floats
from rillfit.design.bases import Spline
from rillfit.formats.codec import encode
from rillfit.model.model import Model
from rillfit.model.records import LogRecord, Observation
from rillfit.model.settings import Settings
from rillfit.model.vetting import vet_change, vet_roles, vet_samples
from rillfit.reading.reading import Batch, Findings
from rillfit.reading.sentinels import suspected
from rillfit.reports.notices import (
    batch_notices,
    growth_notices,
    joined_notices,
    reading_notices,
)
from rillfit.reports.replies import Notice
from rillfit.service.bulk import write
from rillfit.service.compiling import ready_for
from rillfit.service.labels import label, read_samples_or_labels
from rillfit.service.lanes import Lanes
from rillfit.service.offloading import computed
from rillfit.service.uploads import Upload
from rillfit.service.writes import Outdated, Written
from rillfit.store.pending import Found
from rillfit.store.receipts import Claim

TURNS_TO_SEND = 2  # of the event loop: one for the lane, and one for its call to Redis


class Basis(NamedTuple):
    """The model as it was when a batch was read."""

    settings: Settings
    version: int  # of its layout


class Observed(NamedTuple):
    batch: Batch
    written: Written
    findings: Findings
    unknown: Sequence[str] = ()  # ids whose labels were passed over


async def observe(
    lanes: Lanes, name: str, upload: Upload, claim: Claim | None, skip_unknown: bool = False
) -> Observed:
    async def serve(found: Model | None) -> Observed:
        model = found or Model()
        basis, settings = Basis(model.settings, model.layout.version), upload.settings(model)
        await ready_for(settings)
        batch, findings = await read_samples_or_labels(
            lanes.log(name), upload, model, settings, skip_unknown, claim
        )
        if batch.ids:
            append = partial(_append, lanes, name, model, basis, basis.settings, claim=claim)
            batch, written, unknown = await label(
                lanes, name, model, batch, claim, skip_unknown, append
            )
            remarks = await _remarks(batch, settings, findings)
        elif batch.block.rows:
            if findings.units:
                settings = settings.changed({"units": settings.units | findings.units})
            remarking = asyncio.create_task(_remarks(batch, settings, findings))
            try:
                written = await _append(lanes, name, model, basis, settings, batch, claim)
                remarks, unknown = await remarking, []
            finally:
                remarking.cancel()
        else:
            written = Written((await lanes.peek(name) or model).newest_number, ())
            remarks, unknown = await _remarks(batch, settings, findings), []
        if not batch.single:
            of_model = written.notices or growth_notices(lanes.cached(name) or model)
            written.notices = joined_notices(of_model, remarks)
        return Observed(batch, written, findings, unknown)

    return await upload.served(lanes, name, serve)


async def _remarks(batch: Batch, settings: Settings, findings: Findings) -> list[Notice]:
    """What the batch itself shows. The lane sends it first, so that this fills the wait."""

    def look() -> list[Notice]:
        findings.sentinels = suspected(block, settings.target, findings.sentinels)
        of_reading = reading_notices(settings, findings.passed_over, findings.sentinels)
        return batch_notices(settings, block) + of_reading

    if batch.single:
        return []
    block = batch.block
    for _ in range(TURNS_TO_SEND):
        await asyncio.sleep(0)
    return await computed((block.rows, len(block.values)), look)


async def _append(
    lanes: Lanes,
    name: str,
    model: Model,
    basis: Basis,
    settings: Settings,
    batch: Batch,
    claim: Claim | None,
    served: Floats | None = None,
    labels: Found | None = None,
    note: str = "",
) -> Written:
    """The batch was read under `settings`, which are those of `basis` and the request's own."""
    changes = {} if settings is basis.settings else _changes(basis.settings, settings)

    def vet(live: Model) -> bool:
        if live.settings is not basis.settings and live.settings not in (basis.settings, settings):
            raise Outdated
        if changes:
            vet_roles(wanted := vet_change(live, changes), batch)
            live = live if live.n else Model(wanted)
        binding = live.bind(batch.block)
        if binding.slot_map.retyped:
            raise Outdated
        if live.layout.version != basis.version and live.known.has_twin_of(binding.steps):
            raise Outdated
        vet_samples(live, batch, binding)
        return bool(binding.steps)

    sizes, entries = (batch.block.rows, len(batch.block.values)), lanes.quotas.piece_entries
    records = await computed(sizes, _records, model, batch, entries, changes, served)
    return await write(lanes, name, claim, records, vet, labels, note)


def _changes(old: Settings, new: Settings) -> dict[str, Any]:
    changed = {key for key in Settings.model_fields if getattr(new, key) != getattr(old, key)}
    return new.model_dump(mode="json", include=changed)


def _records(
    model: Model, batch: Batch, entries: int, changes: dict[str, Any], served: Floats | None
) -> list[tuple[LogRecord, bytes]]:
    """A block that places a spline's knots stays whole, so that they span all of it."""
    specs, knots, now = model.settings.features, model.layout.history.knots, time.time()
    placing = any(isinstance(spec, Spline) and key not in knots for key, spec in specs.items())
    records: list[tuple[LogRecord, bytes]] = []
    block, ids = batch.block, batch.own_ids
    for start, piece in [(0, block)] if placing else block.pieces(entries):
        record = Observation(piece, now, changes if changes and not start else None)
        record.ids = [*ids[start : start + piece.rows]] or None
        if served is not None:
            record.served = served[:, start : start + piece.rows].copy()
        records.append((record, encode(record)))
    return records
