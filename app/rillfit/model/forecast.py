"""Predictions and their intervals."""

import msgspec
import numpy as np
from scipy import special

from rillfit import limits
from rillfit.arrays import Floats, Mask
from rillfit.design.binding import Binding
from rillfit.design.block import NO_FLOATS, Block
from rillfit.design.expand import designs
from rillfit.design.layout import Change
from rillfit.errors import TooLarge
from rillfit.linalg.solutions import without
from rillfit.model.misspelling import vet_names
from rillfit.model.model import Model
from rillfit.model.vetting import vet_reach
from rillfit.reading.reading import Batch
from rillfit.scoring.calibration import LEVELS
from rillfit.scoring.promise import NUMBERS, as_numbers


class Forecast(msgspec.Struct):
    predictions: Floats
    spreads: Floats
    half_widths: Floats
    dof: float = np.inf
    warming_up: bool = False
    doubts: Floats | None = None  # the variance that gaps and new levels add
    # Features, each with the rows concerned.
    missing: dict[str, Mask] = {}  # which were never missing before
    unseen: dict[str, Mask] = {}  # with a level that is new
    extrapolated: dict[str, Mask] = {}


def forecast(model: Model, batch: Batch, level: float) -> Forecast:
    block, binding = model.conformed(batch.block)
    vet_reach(model, batch)
    if binding.steps and model.learned:
        vet_names(model, block, binding, will_learn=bool(batch.ids))
    result = _forecast(model, block, binding, level)
    if model.learned:
        result.extrapolated = model.extent.outside(model.layout, block, binding, model.learned)
    return result


def promised(model: Model, block: Block, result: Forecast | None = None) -> Floats:
    """For each row, the numbers of its `Promise` and then the learner's proposals."""
    block, binding = model.conformed(block)
    result = result or _forecast(model, block, binding, LEVELS[0])
    promises = model.scores.promises(block.rows)
    promises["prediction"], promises["spread"] = result.predictions, result.spreads
    promises["asked"], promises["dof"] = model.n, result.dof
    promises["half_widths"] = np.transpose([_half_widths(model, result, at) for at in LEVELS])
    proposals = [model.learner.proposals(rows) for _, rows in designs(model.layout, block, binding)]
    numbers = np.hstack([as_numbers(promises), np.vstack(proposals)])
    numbers[np.isnan(result.predictions), NUMBERS:] = np.nan
    return numbers


def _forecast(model: Model, block: Block, binding: Binding, level: float) -> Forecast:
    if not model.learned:
        return Forecast(*np.full((3, block.rows), np.nan))
    predictions, spreads, dof = np.empty(block.rows), np.ones(block.rows), np.inf
    for rows, design in designs(model.layout, block, binding):
        predictions[rows], spreads[rows], dof = model.learner.predict(design)
    result = Forecast(predictions, spreads, NO_FLOATS, dof, model.learner.warming_up())
    if binding.steps:
        _allow_for_news(model, block, binding, result)
    result.half_widths = _half_widths(model, result, level)
    return result


def _half_widths(model: Model, result: Forecast, level: float) -> Floats:
    widths = model.scores.half_widths(result.spreads, result.dof, level)
    if result.doubts is None:
        return widths
    return np.asarray(np.hypot(widths, special.ndtri((1 + level) / 2) * np.sqrt(result.doubts)))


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
    if not model.learner.summary():
        return
    doubt = _predict_around(model, block, binding, gaps, result) if gaps else np.zeros(block.rows)
    for feature, rows in zip(new_levels, result.unseen.values(), strict=True):
        doubt[rows] += model.learner.weights()[list(layout.levels[feature].values())].var()
    result.doubts = doubt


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
        result.predictions[rows] = np.bincount(row_of, terms, len(starts) - 1)
    doubt: Floats = doubts[which]
    return doubt


def _values(model: Model, block: Block, feature: int) -> Floats:
    name, names = model.layout.names[feature], block.header.names
    return block.column(names.index(name)) if name in names else np.full(block.rows, np.nan)
