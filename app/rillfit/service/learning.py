"""Learning: single samples, batches, and labels for rows predicted earlier."""

import asyncio
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from rillfit.arrays import Floats
from rillfit.errors import NotFound, RillfitError
from rillfit.features.bases import Spline
from rillfit.features.reading import Batch
from rillfit.features.values import shown
from rillfit.model.codec import encode
from rillfit.model.costs import memory_bytes
from rillfit.model.model import Model
from rillfit.model.pending import STAMP_LENGTH, labelled
from rillfit.model.records import Record, Samples
from rillfit.model.settings import Settings
from rillfit.model.vetting import vet_change, vet_samples
from rillfit.service.lanes import Lanes
from rillfit.service.replica import Rehearsal, computed, fold_all
from rillfit.service.uploads import Upload
from rillfit.service.writes import Bulk, Outdated, Single, Written, repeated
from rillfit.store.log import Claim

STAGED_BYTES = 2 << 20


class Observed(NamedTuple):
    batch: Batch
    written: Written


def observe_one(
    lanes: Lanes, name: str, record: object, claim: Claim | None
) -> asyncio.Future[Written]:
    future: asyncio.Future[Written] = asyncio.get_running_loop().create_future()
    lanes[name].write(Single(future, claim, record))
    return future


async def observe(lanes: Lanes, name: str, upload: Upload, claim: Claim | None) -> Observed:
    async def serve(found: Model | None) -> Observed:
        model = found or Model.blank()
        basis, settings = model.settings, upload.settings(model)
        batch = await upload.read(model, settings, learning=True)
        if batch.ids:
            return Observed(batch, await _label(lanes, name, model, batch, claim))
        if not batch.block.rows:
            return Observed(batch, Written((await lanes.peek(name) or model).n, ()))
        return Observed(batch, await _append(lanes, name, model, basis, settings, batch, claim))

    return await upload.served(lanes, name, serve)


async def write(
    lanes: Lanes,
    name: str,
    claim: Claim | None,
    records: list[tuple[Record, bytes]],
    vet: Callable[[Model], bool],
    labels: Sequence[tuple[str, str]] = (),
) -> Written:
    sized = [(record, len(data)) for record, data in records]
    encoded = [data for _, data in records]
    bulk = Bulk(asyncio.Future(), claim, sized, encoded, vet, labels)
    if bulk.size <= STAGED_BYTES:
        lanes[name].write(bulk)
        return await bulk.future
    if not await lanes.peek(name):  # parts are kept with their model
        await asyncio.to_thread(vet, blank := Model.blank())
        await lanes.create(name, blank)
    rehearsing = asyncio.create_task(_rehearsed(lanes, name, bulk))
    try:
        async with lanes.log(name).staged(encoded) as bulk.stored:
            bulk.rehearsal = await rehearsing
            lanes[name].write(bulk)
            return await bulk.future
    finally:
        rehearsing.cancel()


async def _rehearsed(lanes: Lanes, name: str, bulk: Bulk) -> Rehearsal | None:
    """Fold a copy while Redis stores the parts. It stands if no other write comes first."""

    def work() -> Rehearsal:
        bulk.vet(model)
        return Rehearsal(cursor, model, fold_all(model, bulk.records))

    with suppress(RillfitError):  # the lane decides what is refused
        cached = lanes.cached(name)
        if not cached or memory_bytes(cached) < bulk.size:
            model, _, cursor = await lanes.copy(name)
            return await asyncio.to_thread(work)
    return None


async def _label(
    lanes: Lanes, name: str, model: Model, labels: Batch, claim: Claim | None
) -> Written:
    receipt, rows = await lanes.log(name).recall(claim, labels.ids)
    if claim and receipt:
        answer, _ = await lanes.view(name, lambda live: repeated(live, claim, receipt, len(rows)))
        return answer
    if unknown := [label for label, row in zip(labels.ids, rows, strict=True) if not row]:
        raise NotFound(
            f"No row waits for the id {', '.join(map(shown, unknown[:5]))}"
            f"{f' and {len(unknown) - 5:,} more' if unknown[5:] else ''}: it was never predicted,"
            " has been labelled, or has expired. Nothing was learned; leave it out."
        )
    basis = model.settings
    batch, served = await computed(len(rows) * 1e-5, labelled, model, labels, rows)
    stamps = [
        (label, row[:STAMP_LENGTH].decode()) for label, row in zip(labels.ids, rows, strict=True)
    ]
    return await _append(lanes, name, model, basis, basis, batch, claim, served, stamps)


async def _append(
    lanes: Lanes,
    name: str,
    model: Model,
    basis: Settings,
    settings: Settings,
    batch: Batch,
    claim: Claim | None,
    served: Floats | None = None,
    labels: Sequence[tuple[str, str]] = (),
) -> Written:
    """The batch was read under `settings`, which are the model's `basis` and the request's own."""
    remembered = (
        {}
        if settings is basis
        else {key: value for key, value in settings if value != getattr(basis, key)}
    )

    def vet(live: Model) -> bool:
        binding = live.bind(batch.block)
        current = live.settings is basis or live.settings in (basis, settings)
        if binding.slotting.retyped or not current:
            raise Outdated
        if remembered:
            vet_change(live, settings, name)
        vet_samples(live, batch, binding)
        return bool(binding.steps or remembered)

    def encoded() -> list[tuple[Record, bytes]]:
        knots = model.layout.history.knots
        placing = any(
            isinstance(spec, Spline) and key not in knots for key, spec in basis.features.items()
        )
        now = time.time()
        records = [
            Samples(
                piece,
                now,
                (None if start else remembered) or None,
                None
                if served is None
                else np.ascontiguousarray(served[:, start : start + piece.rows]),
            )
            for start, piece in ([(0, batch.block)] if placing else batch.block.pieces())
        ]
        return [(record, encode(record)) for record in records]

    records = await computed(batch.block.values.nbytes * 1e-9, encoded)
    return await write(lanes, name, claim, records, vet, labels)
