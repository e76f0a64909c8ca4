"""Late labels: telling them from samples that have an id, and joining them to their rows."""

import base64
import zlib
from collections.abc import Awaitable, Callable
from contextlib import suppress

from rillfit.errors import InvalidInput, NotFound, TooLarge
from rillfit.model.model import Model
from rillfit.model.pending import labelled, only_waiting
from rillfit.model.settings import Settings
from rillfit.reading.reading import Batch, Findings
from rillfit.reading.values import shown
from rillfit.service.lanes import Lanes
from rillfit.service.offloading import computed
from rillfit.service.once import receipt_of
from rillfit.service.uploads import Upload
from rillfit.service.writes import Outdated, Written, repeated
from rillfit.store.log import Log
from rillfit.store.receipts import Claim


async def read_samples_or_labels(
    log: Log,
    upload: Upload,
    model: Model,
    settings: Settings,
    skip_unknown: bool,
    claim: Claim | None,
) -> tuple[Batch, Findings]:
    """The rows are labels if any of their ids is waiting, or if they ask to skip the unknown."""

    async def as_labels() -> tuple[Batch, Findings] | None:
        if await log.pending.has_any():
            with suppress(InvalidInput, TooLarge):
                labels, findings = await upload.examine(model, settings, learning=True, labels=True)
                if (await log.pending.find(labels.ids)).rows:
                    return labels, findings
        return None

    if skip_unknown and (receipt := await receipt_of(log, claim)) and receipt.note:
        return await upload.examine(model, settings, learning=True, labels=True)
    try:
        batch, findings = await upload.examine(model, settings, learning=True)
    except InvalidInput:
        if labels := await as_labels():
            return labels
        raise
    if batch.own_ids and skip_unknown:
        return await upload.examine(model, settings, learning=True, labels=True)
    may_be_labels = batch.own_ids or "id" in batch.block.header.names or "id" in settings.ignore
    return (may_be_labels and not batch.ids and await as_labels()) or (batch, findings)


async def label(
    lanes: Lanes,
    name: str,
    model: Model,
    labels: Batch,
    claim: Claim | None,
    skip_unknown: bool,
    append: Callable[..., Awaitable[Written]],
) -> tuple[Batch, Written, list[str]]:
    """Gives the labels that were taken, what `append` made of them, and the ids of the others."""
    log, note = lanes.log(name), ""
    found = await log.pending.find(labels.ids)
    unknown: list[str] = []
    if (receipt := await receipt_of(log, claim)) and claim:  # second, as a twin may take the rows
        if receipt.note:
            labels, unknown = only_waiting(labels, _noted(receipt.note))
        seen = await lanes.view(name, lambda live: repeated(live, claim, receipt, len(labels.ids)))
        return labels, seen.value, unknown
    if skip_unknown and not labels.single:
        waits = bytes(map(found.rows.__contains__, labels.ids))
        note = _note_of(waits) if claim else ""
        labels, unknown = only_waiting(labels, waits)
    try:
        rows = [*map(found.rows.__getitem__, labels.ids)]
    except KeyError:
        raise _unknown([each for each in labels.ids if each not in found.rows]) from None
    if not rows:
        n = (await lanes.view(name, lambda live: live.newest_number)).value
        if not await log.acknowledge(claim, note, n):
            raise Outdated
        return labels, Written(n, ()), unknown
    batch, served = await computed((sum(map(len, rows)),), labelled, model, labels, rows)
    try:
        return labels, await append(batch, served=served, labels=found, note=note), unknown
    except Outdated:
        await log.pending.spill_found(found)
        raise


def _unknown(ids: list[str]) -> NotFound:
    return NotFound(
        f"No row waits for the id {', '.join(map(shown, ids[:5]))}"
        f"{f' and {len(ids) - 5:,} more' if ids[5:] else ''}: it was never predicted,"
        " has been labelled, or has expired. Nothing was learned; leave it out, or send a batch"
        " with skip_unknown=true.",
        code="unknown_id",
        ids=ids[:100],
    )


def _note_of(waits: bytes) -> str:
    """Which labels found their rows, for the receipt of a batch that skips the others."""
    return base64.b64encode(zlib.compress(waits)).decode()


def _noted(note: str) -> bytes:
    return zlib.decompress(base64.b64decode(note))
