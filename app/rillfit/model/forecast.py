"""Predictions and their intervals."""

from typing import NamedTuple

import msgspec
import numpy as np

from rillfit.arrays import NO_FLOATS, Floats, Indices, Mask
from rillfit.design.binding import Binding
from rillfit.design.block import Block
from rillfit.design.expand import designs
from rillfit.model.misspelling import vet_names
from rillfit.model.model import Model
from rillfit.model.novelties import allow_for, novelties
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
    members: Indices  # in a fleet, each row's
    dof: float = np.inf
    warming_up: bool = False
    lower: Floats = NO_FLOATS
    upper: Floats = NO_FLOATS
    quantiles: Floats | None = None
    counts: Indices | None = None  # in a fleet, the samples of each row's member
    proposals: list[Floats] = []  # the learner's, for rows with ids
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
    result = _forecast(model, block, binding, proposing=bool(batch.ids))
    result.lower, result.upper = model.scores.interval(result.frames, result.dof, ask.level)
    if ask.quantile is not None:
        result.quantiles = model.scores.quantiles(result.frames, result.dof, ask.quantile)
    if len(binding.members):
        result.counts = model.learner.counts(binding.members)
    if model.learned:
        result.extrapolated = model.extent.outside(model.layout, block, binding, model.learned)
    return result


def promised(model: Model, block: Block, result: Forecast | None = None) -> Floats:
    """For each row, the numbers of its `Promise` and then the learner's proposals.

    `result` is the block's forecast, if it has one that was asked with ids.
    """
    result = result or _forecast(model, *model.conformed(block), proposing=True)
    frames, promises = result.frames, model.scores.promises(block.rows)
    promises["prediction"], promises["spread"] = frames.predictions, frames.spreads
    promises["asked"], promises["dof"], promises["bend"] = model.n, result.dof, frames.bend
    promises["place"] = frames.places if len(frames.places) else np.nan
    if len(result.members):
        model.members.promise(result.members, promises)
    for place, level in enumerate(LEVELS):
        bounds = model.scores.interval(frames, result.dof, level)
        promises["lower"][:, place], promises["upper"][:, place] = bounds
    numbers = np.hstack([as_numbers(promises), np.vstack(result.proposals)])
    numbers[np.isnan(frames.predictions), NUMBERS:] = np.nan
    return numbers


def _forecast(model: Model, block: Block, binding: Binding, proposing: bool) -> Forecast:
    learner, scores, profiled = model.learner, model.scores, model.scores.profiled
    predictions, spreads = np.empty(block.rows), np.empty(block.rows)
    places = np.empty((block.rows, 3)) if profiled else NO_PLACES
    frames = Frames(predictions, spreads, 1.0 - learner.power(), places, NO_FLOATS)
    result = Forecast(frames, binding.members)
    for rows, design in designs(model.layout, block, binding):
        if proposing:
            result.proposals.append(learner.proposals(design))
        if model.learned:
            predictions[rows], spreads[rows], result.dof = learner.predict(design)
        if profiled:
            scores.place(design, predictions[rows], places[rows])
    if not model.learned:
        predictions[:] = spreads[:] = np.nan
        return result
    if profiled:
        result.dof = np.inf
    if not scores.noise.relative:
        spreads[:] = 1.0
    result.warming_up = learner.warming_up()
    if binding.steps:
        news, names = novelties(model.layout, block, binding), model.layout.names
        result.missing = {names[feature]: rows for feature, rows in news.missing.items()}
        result.unseen = {names[feature]: rows for feature, rows in news.unseen.items()}
        result.frames = frames._replace(doubts=allow_for(news, model, block, binding, predictions))
    return result
