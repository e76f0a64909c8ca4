"""Telling samples that have a column `id` from late labels that carry their features too."""

import base64
import zlib
from collections.abc import Sequence
from contextlib import suppress

from rillfit.errors import InvalidInput, TooLarge
from rillfit.model.model import Model
from rillfit.model.settings import Settings
from rillfit.reading.reading import Batch, Findings
from rillfit.service.once import receipt_of
from rillfit.service.uploads import Upload
from rillfit.store.log import Claim, Log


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
        if await log.has_pending():
            with suppress(InvalidInput, TooLarge):
                labels, findings = await upload.examine(model, settings, learning=True, labels=True)
                if any((await log.recall(None, labels.ids))[1]):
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


def note_of(rows: Sequence[bytes]) -> str:
    """Which labels found their rows, for the receipt of a batch that skips the others."""
    return base64.b64encode(zlib.compress(bytes(map(bool, rows)))).decode()


def noted(note: str) -> bytes:
    return zlib.decompress(base64.b64decode(note))
