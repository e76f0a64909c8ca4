"""Applying a log's records to a model. It reads no clock, and no record can make it fail."""

from contextlib import suppress

import numpy as np

from rillfit import limits
from rillfit.arrays import NO_FLOATS, Floats
from rillfit.design.expand import expand, rows_at_once
from rillfit.errors import RillfitError
from rillfit.learners.rows import Examples
from rillfit.model.merging import add_history, merge_steps, obstacle_to_merge
from rillfit.model.model import Model
from rillfit.model.records import LogRecord, Merge, Observation
from rillfit.model.timeline import Event
from rillfit.model.vetting import vet_change
from rillfit.scoring.outcome import Outcome
from rillfit.scoring.promise import NO_PROMISES, NUMBERS, Promise, from_numbers
from rillfit.state import Records


def fold(model: Model, record: LogRecord, size: int) -> Floats:
    """Apply a record that takes `size` bytes of log; returns the predictions scored."""
    end, predictions = model.n + record.samples, NO_FLOATS
    if isinstance(record, Merge):
        _merge(model, record)
    else:
        if record.changes:
            with suppress(RillfitError):  # a rollback replays them on other settings
                model.configure(vet_change(model, record.changes))
        if record.samples and not record.merged:
            model.timeline.count(record.samples, record.time)
            before, predictions = model.n, _learn(model, record)
            if drifts := model.scores.drifts(after=before):
                model.timeline.note_drifts(drifts, record.time)
        if record.samples:
            window = max(min(end, model.within_byte_cap(limits.RETAINED_SAMPLES)), record.samples)
            model.row_bytes += (size - model.row_bytes * record.samples) / window
    model.n = end
    return predictions


def _learn(model: Model, record: Observation) -> Floats:
    block, binding = model.admitted(record.block)
    targets = known = block.targets
    weights = block.weights_or_ones()
    if model.settings.missing_values:
        known, weights = np.nan_to_num(targets), np.where(np.isnan(targets), 0.0, weights)
    most, scored, start = rows_at_once(model.layout, block), np.empty(block.rows), 0
    model.timeline.thin_for(model.n, model.n + block.rows, model.layout.width)
    while start < block.rows:
        to_point = model.timeline.until_next_point(model.n, model.layout.width)
        stop = min(start + min(to_point, most), block.rows)
        stop, origins = model.origins.next_move(block, binding, start, stop)
        if stop == start:
            binding = model.move_origins(block, binding, origins)
            continue
        rows, count = slice(start, stop), stop - start
        design = expand(model.layout, block, binding, start, stop)
        examples = Examples(design, known[rows], weights[rows])
        if record.served is None:
            outcomes, promises = model.learner.learn(examples), NO_PROMISES
        else:
            outcomes, promises = _learn_late(model, examples, record.served[:, rows].T)
        if len(design.members):
            model.members.record(design.members, targets[rows], outcomes, promises, record.time)
        model.scores.record(model.n + 1, design, targets[rows], outcomes, promises)
        scored[rows] = outcomes["ahead"]
        rejected = model.extent.take(block, binding, start, weights[rows], outcomes)
        start, model.n, model.learned = stop, model.n + count, model.learned + count
        if rejected:
            model.reject(np.arange(model.n - count + 1.0, model.n + 1), outcomes["rejected"] > 0)
        if verdicts := model.learner.second_thoughts():
            model.reject(model.n - verdicts.ages, verdicts.rejected)
        if count == to_point:
            model.timeline.add_point(model.n, model.coefficients())
    return scored


def _learn_late(
    model: Model, examples: Examples, served: Floats
) -> tuple[Records[Outcome], Records[Promise]]:
    """A replay has NaN throughout for a row among these whose label was not late."""
    promises = from_numbers(served)
    delays = np.maximum(model.n + np.arange(len(served)) - promises["asked"], 0.0)
    model.learner.recall(served[:, NUMBERS:], delays)
    outcomes, late = model.learner.learn(examples), ~np.isnan(served).all(axis=1)
    outcomes["ahead"][late], outcomes["spread"][late] = served[late, :2].T
    return outcomes, promises


def _merge(model: Model, record: Merge) -> None:
    other, summary = record.other, record.other.learner.summary()
    if not summary or obstacle_to_merge(model, other):
        return
    model.layout.history.knots.update(other.layout.history.knots)
    if steps := merge_steps(model.layout, other.layout, empty=not model.learned):
        model.grow(steps)
    add_history(model, other, summary)
    numbers = other.rejections.numbers + model.n
    model.reject(numbers, np.ones(len(numbers), bool))
    model.rejections.expired += other.rejections.expired
    model.timeline.note(Event("merge", model.n + other.n, record.time))
