"""Telling samples that have a column `id` from late labels that carry their features too."""

from contextlib import suppress

from rillfit.errors import InvalidInput, TooLarge
from rillfit.model.model import Model
from rillfit.model.settings import Settings
from rillfit.reading.reading import Batch, Findings
from rillfit.service.uploads import Upload
from rillfit.store.log import Log


async def read_samples_or_labels(
    log: Log, upload: Upload, model: Model, settings: Settings
) -> tuple[Batch, Findings]:
    """The rows are labels if any of their ids is waiting."""

    async def as_labels() -> tuple[Batch, Findings] | None:
        if await log.has_pending():
            with suppress(InvalidInput, TooLarge):
                labels, findings = await upload.examine(model, settings, learning=True, labels=True)
                if any((await log.recall(None, labels.ids))[1]):
                    return labels, findings
        return None

    try:
        batch, findings = await upload.examine(model, settings, learning=True)
    except InvalidInput:
        if labels := await as_labels():
            return labels
        raise
    may_be_labels = "id" in batch.block.header.names or "id" in settings.ignore
    return (may_be_labels and not batch.ids and await as_labels()) or (batch, findings)
