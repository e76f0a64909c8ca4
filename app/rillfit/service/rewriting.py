"""The log and the states that a model has once its samples are amended."""

from collections.abc import Callable
from operator import itemgetter

from msgspec.structs import replace

from rillfit.formats import snapshots
from rillfit.formats.records import encode_record, entries_of
from rillfit.model.amendment import Amendment, amended
from rillfit.model.history import Incomplete, Merged, Retracing
from rillfit.model.model import Model
from rillfit.model.runs import Run, between
from rillfit.service.history import Past, as_stored
from rillfit.store.contents import Checkpoint, Contents, Entry, Previous
from rillfit.store.log import Rewritten

Eraser = Callable[[Model], int]  # changes a model, and gives how many samples it took out


def rewritten(past: Past, amendment: Amendment, older: Eraser | None) -> tuple[Contents, int]:
    """Also gives how many samples `older` erased, of those that are no longer retained."""
    current, unretained, erased = past.model, past.oldest - 1, 0
    history = amended(current, past.history, amendment)
    retracing = Retracing(history, current.settings, amendment.unaffected(past.history.runs))
    previous = Previous()
    try:
        retracing.advance(unretained)
        if older:
            erased = older(retracing.model)
            # It could not examine the older samples that the log still holds.
            retracing.passed = between(retracing.passed, unretained + 1, current.n)
        checkpoint = Checkpoint(retracing.model.n, 0, snapshots.dump(retracing.model))
        revisions, merges = [*retracing.revisions], [*retracing.merges]
        if revisions:
            retracing.advance(revisions[-1].n, spare=1)
            retracing.model.row_bytes = current.row_bytes
            previous = Previous(retracing.model.n, snapshots.dump(retracing.model))
        retracing.advance(amendment.left_of(current.n))
    except Incomplete:
        raise Rewritten from None

    model = retracing.model
    _carry_over(model, current, amendment, unretained)
    first = min([unretained, *(made.n - made.rows for made in revisions)]) + 1
    records = _in_order(merges, between(retracing.passed, first, current.n))
    previous = previous._replace(records=sum(before < previous.n for before, _ in records))
    entries, stored = [entry for _, entry in records], [*map(as_stored, revisions)]
    return Contents(model.n, snapshots.dump(model), entries, checkpoint, stored, previous), erased


def _in_order(merges: list[Merged], runs: list[Run]) -> list[tuple[int, Entry]]:
    """Each entry with the count of samples before it. A merge comes before its own samples."""
    records = [(n, (n + record.samples, encode_record(record))) for n, record in merges]
    records += zip((run.first - 1 for run in runs), entries_of(runs), strict=True)
    return sorted(records, key=itemgetter(0))


def _carry_over(model: Model, current: Model, amendment: Amendment, unretained: int) -> None:
    """What a replay cannot tell."""
    model.numbering = current.numbering.without(amendment.removed, unretained)
    model.row_bytes = current.row_bytes
    timeline, before = model.timeline, current.timeline
    timeline.pace, timeline.updated = before.pace, before.updated
    timeline.events = [replace(event, n=amendment.left_of(event.n)) for event in before.events]
