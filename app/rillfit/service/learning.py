"""Learning: single samples, batches, and labels for rows predicted earlier."""

import asyncio
import time
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from rillfit.arrays import Floats
from rillfit.errors import NotFound, Unavailable
from rillfit.features.bases import Spline
from rillfit.features.reading import Batch
from rillfit.features.values import shown
from rillfit.model.codec import encode
from rillfit.model.model import Model
from rillfit.model.pending import STAMP_LENGTH, labelled
from rillfit.model.records import Record, Samples
from rillfit.model.settings import Settings
from rillfit.model.vetting import vet_change, vet_samples
from rillfit.service.lanes import Lanes
from rillfit.service.replica import computed
from rillfit.service.uploads import Upload
from rillfit.service.writes import Bulk, Outdated, Single, Written, repeated
from rillfit.store.log import Claim

TRIES = 10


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
    for _ in range(TRIES):
        model = await lanes.peek(name) or Model.blank()
        basis, settings = model.settings, upload.settings(model)
        batch = await upload.read(model, settings, learning=True)
        try:
            if batch.ids:
                return Observed(batch, await _label(lanes, name, model, batch, claim))
            if not batch.block.rows:
                return Observed(batch, Written(model.n, ()))
            return Observed(batch, await _append(lanes, name, model, basis, settings, batch, claim))
        except Outdated:
            continue
    raise Unavailable("The model kept changing while the request was read. Send it again.")


def write(
    lanes: Lanes,
    name: str,
    claim: Claim | None,
    records: list[tuple[Record, bytes]],
    vet: Callable[[Model], bool],
    labels: list[tuple[str, str]],
) -> asyncio.Future[Written]:
    future: asyncio.Future[Written] = asyncio.Future()
    lanes[name].write(Bulk(future, claim, records, vet, labels))
    return future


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
    labels: list[tuple[str, str]] | None = None,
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
    return await write(lanes, name, claim, records, vet, labels or [])
