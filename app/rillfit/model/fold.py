"""Applying a log's records to a model. It reads no clock, and no record can make it fail."""

import numpy as np

from rillfit import limits
from rillfit.arrays import Design, Floats
from rillfit.design.block import NO_FLOATS
from rillfit.design.expand import expand, rows_at_once
from rillfit.model.merging import column_map, merge_steps, obstacle_to_merge
from rillfit.model.model import Model
from rillfit.model.records import Merge, Record, Samples
from rillfit.model.timeline import Event


def fold(model: Model, record: Record, size: int) -> Floats:
    """Apply a record that takes `size` bytes of log; returns the predictions scored."""
    state = model.state
    end = state.n + record.count
    predictions = NO_FLOATS
    if isinstance(record, Merge):
        _merge(model, record)
    else:
        if record.remembered:
            model.configure(model.settings.model_copy(update=record.remembered))
        if not record.merged:
            state.timeline.count(record.count, record.time)
            predictions = _learn(model, record)
        window = max(min(end, model.within_byte_cap(limits.RETAINED_SAMPLES)), record.count, 1)
        state.row_bytes += (size - state.row_bytes * record.count) / window
    state.n = end
    return predictions


def _learn(model: Model, record: Samples) -> Floats:
    state = model.state
    block, binding = model.admitted(record.block)
    targets = block.targets
    weights = block.weights_or_ones()
    if model.settings.missing_values:
        weights = np.where(np.isnan(targets), 0.0, weights)
    most = rows_at_once(model.layout, block)
    scored, start = [], 0
    while start < block.rows:
        to_point = state.timeline.until_next_point(state.n, model.layout.width)
        stop = start + min(to_point, most, block.rows - start)
        design = expand(model.layout, block, binding, start, stop)
        served = None if record.served is None else record.served[:, start:stop]
        scored.append(_step(model, design, targets[start:stop], weights[start:stop], served))
        if stop - start == to_point:
            state.timeline.add_point(state.n, model.coefficients())
        start = stop
    return scored[0] if len(scored) == 1 else np.concatenate([NO_FLOATS, *scored])


def _step(
    model: Model, design: Design, targets: Floats, weights: Floats, served: Floats | None
) -> Floats:
    state = model.state
    learner = state.rls or state.sgd
    assert learner
    known = np.nan_to_num(targets) if model.settings.missing_values else targets
    base, predictions, spreads, dofs, applied, steady = learner.learn(design, known, weights)
    if state.tracker:
        screened = applied if model.settings.robust else None
        predictions = state.tracker.learn(
            design, known, weights, base, predictions, screened, steady
        )
    if served is not None:
        predictions, spreads = served[0], served[1]
    state.scores.record(state.n + 1, targets, predictions, spreads, dofs, np.sign(applied), steady)
    state.n += len(targets)
    state.learned += len(targets)
    model.forget_weights()
    return predictions


def _merge(model: Model, record: Merge) -> None:
    state, other = model.state, Model.load(record.snapshot)
    if obstacle_to_merge(model.settings, model.layout, other.settings, other.layout):
        return
    model.layout.history.knots.update(other.layout.history.knots)
    if steps := merge_steps(model.layout, other.layout, empty=not state.learned):
        model.grow(steps)
    assert state.rls
    assert other.state.rls
    state.rls.merge(other.state.rls, column_map(model.layout, other.layout))
    state.rejected = np.concatenate([state.rejected, other.state.rejected + state.n])
    state.learned += other.state.learned
    model.forget_weights()
    state.timeline.note(Event("merge", state.n + other.n, record.time))
