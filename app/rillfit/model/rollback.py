"""Learning, with a model as it was before a refit or rebuild, the samples that came since."""

import numpy as np

from rillfit.errors import Conflict
from rillfit.model.merging import obstacle_to_merge
from rillfit.model.model import Model
from rillfit.model.records import LogRecord, Merge
from rillfit.reading.conform import retyped
from rillfit.reading.values import shown


def vet_rollback(earlier: Model, current: Model) -> None:
    """What the present settings left out of the later samples was never stored."""
    if earlier.n == current.n:
        return
    before, now = earlier.settings, current.settings
    for name in now.ignore:
        if name in earlier.layout.index and name not in before.ignore:
            raise _refusal(f"they were stored without {shown(name)}, which is now ignored")
    for value in now.missing_values:
        if value not in before.missing_values:
            raise _refusal(f"they were stored without the missing value {value!r}")


def vet_replay(model: Model, record: LogRecord) -> None:
    """Refuse a record that the model would learn only in part."""
    if isinstance(record, Merge):
        if why := obstacle_to_merge(model, record.other):
            raise _refusal(f"they include a merged model, and {why}")
    elif record.samples and not record.merged:
        block, settings = record.block, model.settings
        if model.slot_map(block.header).retyped:
            values = retyped(block, model.layout.kinds).values
            if np.isfinite(values).sum() < np.isfinite(block.values).sum():
                raise _refusal("they hold text in a feature that was a number")
        steps = model.conformed(block)[1].steps
        if steps and not settings.allows(model.layout.width_with(steps)):
            raise _refusal(f"they would pass its limit of {settings.column_limit:,} columns")


def continued(earlier: Model, undone: Model) -> None:
    """Keep what a refit never changed: the accuracy of what was served."""
    kinds = [event.kind for event in undone.timeline.events]
    earlier.timeline.events, earlier.numbering = undone.timeline.events, undone.numbering
    if [kind for kind in kinds if kind in ("refit", "rebuild")][-1:] == ["refit"]:
        undone.scores.calibrate_as(earlier.scores)
        undone.scores.restart_drift()
        earlier.scores, earlier.timeline = undone.scores, undone.timeline
        earlier.configure(undone.settings)


def _refusal(cause: str) -> Conflict:
    return Conflict(
        f"The model as it was cannot learn the samples that came since, because {cause}. Nothing"
        ' has changed. To go back without that, PUT the earlier settings with "from".',
        code="cannot_roll_back",
        cause=cause,
    )
