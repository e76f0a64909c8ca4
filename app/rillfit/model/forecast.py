"""Predictions and their intervals."""

from typing import NamedTuple

import msgspec
import numpy as np

from rillfit import limits
from rillfit.arrays import NO_FLOATS, Floats, Indices, Mask
from rillfit.design.binding import Binding
from rillfit.design.block import Block
from rillfit.design.expand import designs
from rillfit.design.layout import Change
from rillfit.errors import TooLarge
from rillfit.linalg.solutions import without
from rillfit.model.members import fleet_of
from rillfit.model.misspelling import vet_names
from rillfit.model.model import Model
from rillfit.model.vetting import vet_reach
from rillfit.reading.reading import Batch
from rillfit.scoring.bounds import NO_PLACES, Frames
from rillfit.scoring.calibration import LEVELS
from rillfit.scoring.promise import NUMBERS, as_numbers


class Ask(NamedTuple):
    level: float = 0.95  # of the interval
    quantile: float | None = None


class Forecast(msgspec.Struct):
    frames: Frames
    dof: float = np.inf
    warming_up: bool = False
    lower: Floats = NO_FLOATS
    upper: Floats = NO_FLOATS
    quantiles: Floats | None = None
    counts: Indices | None = None  # in a fleet, the samples of each row's member
    # Features, each with the rows concerned.
    missing: dict[str, Mask] = {}  # which were never missing before
    unseen: dict[str, Mask] = {}  # with a level that is new
    extrapolated: dict[str, Mask] = {}

    @property
    def predictions(self) -> Floats:
        return self.frames.predictions


def forecast(model: Model, batch: Batch, ask: Ask) -> Forecast:
    block, binding = model.conformed(batch.block)
    vet_reach(model, batch)
    if binding.steps and model.learned:
        vet_names(model, block, binding, will_learn=bool(batch.ids))
    result = _forecast(model, block, binding)
    result.lower, result.upper = model.scores.interval(result.frames, result.dof, ask.level)
    if ask.quantile is not None:
        result.quantiles = model.scores.quantiles(result.frames, result.dof, ask.quantile)
    if len(binding.members):
        result.counts = model.learner.counts(binding.members)
    if model.learned:
        result.extrapolated = model.extent.outside(model.layout, block, binding, model.learned)
    return result


def promised(model: Model, block: Block, result: Forecast | None = None) -> Floats:
    """For each row, the numbers of its `Promise` and then the learner's proposals."""
    block, binding = model.conformed(block)
    result = result or _forecast(model, block, binding)
    frames, promises = result.frames, model.scores.promises(block.rows)
    promises["prediction"], promises["spread"] = frames.predictions, frames.spreads
    promises["asked"], promises["dof"], promises["bend"] = model.n, result.dof, frames.bend
    promises["place"] = frames.places if len(frames.places) else np.nan
    if model.settings.by:
        model.members.promise(binding.members, promises)
    intervals = np.array([model.scores.interval(frames, result.dof, level) for level in LEVELS])
    promises["lower"], promises["upper"] = intervals.transpose(1, 2, 0)
    proposals = [model.learner.proposals(rows) for _, rows in designs(model.layout, block, binding)]
    numbers = np.hstack([as_numbers(promises), np.vstack(proposals)])
    numbers[np.isnan(frames.predictions), NUMBERS:] = np.nan
    return numbers


def _forecast(model: Model, block: Block, binding: Binding) -> Forecast:
    learner, scores, dof = model.learner, model.scores, np.inf
    profiled = scores.profiled
    predictions, spreads = np.empty(block.rows), np.empty(block.rows)
    places = np.empty((block.rows, 3)) if profiled else NO_PLACES
    frames = Frames(predictions, spreads, 1.0 - learner.power(), places, NO_FLOATS)
    if not model.learned:
        predictions[:] = spreads[:] = np.nan
        return Forecast(frames)
    for rows, design in designs(model.layout, block, binding):
        predictions[rows], spreads[rows], dof = learner.predict(design)
        if profiled:
            scores.place(design, predictions[rows], places[rows])
    if not scores.noise.relative:
        spreads[:] = 1.0
    result = Forecast(frames, np.inf if profiled else dof, learner.warming_up())
    if binding.steps:
        _allow_for_news(model, block, binding, result)
    return result


def _allow_for_news(model: Model, block: Block, binding: Binding, result: Forecast) -> None:
    """Predict around gaps and new levels, and note what they cost."""
    layout = model.layout
    gaps: list[int] = []
    new_levels: dict[int, set[str]] = {}
    for change, text, number in binding.steps:
        if change == Change.GAP and number < len(layout.names):
            gaps.append(int(number))
        elif change == Change.LEVEL and number < len(layout.names):
            new_levels.setdefault(int(number), set()).add(text)
    for feature in gaps:
        result.missing[layout.names[feature]] = np.isnan(_values(model, block, feature))
    for feature, texts in new_levels.items():
        codes = [code for code, text in enumerate(block.header.levels) if text in texts]
        result.unseen[layout.names[feature]] = np.isin(_values(model, block, feature), codes)
    if not (model.learner.summary() or model.settings.by):
        return
    around = _predict_members_around if model.settings.by else _predict_around
    doubt = around(model, block, binding, gaps, result) if gaps else np.zeros(block.rows)
    for feature, rows in zip(new_levels, result.unseen.values(), strict=True):
        doubt[rows] += model.learner.weights()[list(layout.levels[feature].values())].var()
    slopes = model.learner.unscaled(model.learner.scaled(result.predictions))[1]
    result.frames = result.frames._replace(doubts=doubt * slopes**2)


def _predict_around(
    model: Model, block: Block, binding: Binding, gaps: list[int], result: Forecast
) -> Floats:
    """Use the fit without each row's missing features; returns the variance that this adds."""
    layout, summary, fitted = model.layout, model.learner.summary(), model.learner.weights()
    assert summary
    absent = np.column_stack(list(result.missing.values()))
    patterns, which = np.unique(absent, axis=0, return_inverse=True)
    if len(patterns) * (layout.width**3 + 1e6) > limits.GAP_WORK:
        raise TooLarge(
            f"These rows lack features in {len(patterns):,} different ways that the model never"
            " saw, and each needs a fit of its own. Send fewer rows at a time."
        )
    weights, doubts = np.tile(fitted, (len(patterns), 1)), np.zeros(len(patterns))
    for index in np.flatnonzero(patterns.any(axis=1)):
        dropped = layout.columns_of(np.array(gaps)[patterns[index]])
        weights[index], doubts[index] = without(summary.live, model.metric(), dropped, fitted)
    for rows, (starts, columns, values, *_) in designs(layout, block, binding):
        row_of = np.repeat(np.arange(len(starts) - 1), np.diff(starts))
        terms = values * weights[which[rows][row_of], columns]
        centres = np.bincount(row_of, terms, len(starts) - 1).astype(float)
        result.predictions[rows] = model.learner.unscaled(centres)[0]
    doubt: Floats = doubts[which]
    return doubt


def _predict_members_around(
    model: Model, block: Block, binding: Binding, gaps: list[int], result: Forecast
) -> Floats:
    owned = np.array([model.layout.columns_of([feature]) for feature in gaps])
    columns, doubts = np.flatnonzero(owned.any(axis=0)), np.empty(block.rows)
    missing = np.column_stack(list(result.missing.values()))
    for rows, design in designs(model.layout, block, binding):
        absent = missing[rows] @ owned[:, columns]
        centres, doubts[rows] = fleet_of(model).predict_around(design, columns, absent)
        result.predictions[rows] = model.learner.unscaled(centres)[0]
    return doubts


def _values(model: Model, block: Block, feature: int) -> Floats:
    name, names = model.layout.names[feature], block.header.names
    return block.column(names.index(name)) if name in names else np.full(block.rows, np.nan)
