"""Learning: single samples, batches, and labels for rows predicted earlier."""

import asyncio
import time
from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

from rillfit.arrays import Floats
from rillfit.design.bases import Spline
from rillfit.design.block import Block
from rillfit.formats.codec import encode
from rillfit.model.model import Model
from rillfit.model.records import LogRecord, Observation
from rillfit.model.settings import Settings
from rillfit.model.vetting import vet_change, vet_roles, vet_samples
from rillfit.reading.reading import Batch, Findings
from rillfit.reading.sentinels import suspected
from rillfit.reports.notices import (
    batch_notices,
    distinct_notices,
    growth_notices,
    reading_notices,
)
from rillfit.reports.replies import Notice
from rillfit.service.bulk import write
from rillfit.service.labels import label, newest_number, read_samples_or_labels
from rillfit.service.lanes import Lanes
from rillfit.service.offloading import computed
from rillfit.service.uploads import Upload
from rillfit.service.writes import Outdated, Single, Written
from rillfit.store.pending import Found
from rillfit.store.receipts import Claim


class Basis(NamedTuple):
    """The model as it was when a batch was read."""

    settings: Settings
    version: int  # of its layout


class Observed(NamedTuple):
    batch: Batch
    written: Written
    findings: Findings
    unknown: Sequence[str] = ()  # ids whose labels were passed over


def observe_one(
    lanes: Lanes, name: str, record: object, claim: Claim | None
) -> asyncio.Future[Written]:
    future: asyncio.Future[Written] = asyncio.get_running_loop().create_future()
    lanes[name].write(Single(future, claim, record))
    return future


async def observe(
    lanes: Lanes, name: str, upload: Upload, claim: Claim | None, skip_unknown: bool = False
) -> Observed:
    async def serve(found: Model | None) -> Observed:
        model = found or Model()
        basis, settings = Basis(model.settings, model.layout.version), upload.settings(model)
        batch, findings = await read_samples_or_labels(
            lanes.log(name), upload, model, settings, skip_unknown, claim
        )
        unknown: Sequence[str] = ()
        if batch.ids:
            append = partial(_append, lanes, name, model, basis, basis.settings, claim=claim)
            batch, written, unknown = await label(
                lanes, name, model, batch, claim, skip_unknown, append
            )
        elif not batch.block.rows:
            written = Written(newest_number(await lanes.peek(name) or model), ())
        else:
            if findings.units:
                settings = settings.changed({"units": settings.units | findings.units})
            written = await _append(lanes, name, model, basis, settings, batch, claim)
        if not batch.single:
            growth = [] if written.notices else growth_notices(lanes.cached(name) or model)
            sizes = batch.block.rows, len(batch.block.values)
            more = await computed(sizes, _remarks, batch.block, settings, findings, written)
            written.notices = distinct_notices([*written.notices, *growth, *more])
        return Observed(batch, written, findings, unknown)

    return await upload.served(lanes, name, serve)


def _remarks(
    block: Block, settings: Settings, findings: Findings, written: Written
) -> list[Notice]:
    findings.sentinels = suspected(block, settings.target, findings.sentinels)
    of_reading = reading_notices(settings, findings.passed_over, findings.sentinels)
    return batch_notices(settings, block, written.notices) + of_reading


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
    changed = {key for key, value in settings if value != getattr(basis.settings, key)}
    changes = settings.model_dump(mode="json", include=changed) if changed else {}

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
