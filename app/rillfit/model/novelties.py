"""Predicting rows with gaps or levels that the model never saw, and the doubt that those add."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from rillfit import limits
from rillfit.arrays import NO_FLOATS, Design, Floats, Mask
from rillfit.design.binding import Binding
from rillfit.design.block import Block
from rillfit.design.expand import designs
from rillfit.design.layout import Change, Layout
from rillfit.errors import TooLarge
from rillfit.learners.protocol import Pooling
from rillfit.linalg.factor import Factor
from rillfit.linalg.solutions import without
from rillfit.model.model import Model

# For some rows and their design: the fit without their gaps, and the variance that this adds.
Around = Callable[[slice, Design], tuple[Floats, Floats]]


class Novelties(NamedTuple):
    """Features, by number, each with the rows concerned."""

    missing: dict[int, Mask]  # which were never missing before
    unseen: dict[int, Mask]  # with a level that is new


def novelties(layout: Layout, block: Block, binding: Binding) -> Novelties:
    missing: dict[int, Mask] = {}
    new_levels: dict[int, set[str]] = {}
    for change, text, number in binding.steps:
        if change == Change.GAP and number < len(layout.names):
            missing[int(number)] = np.isnan(_values(layout, block, int(number)))
        elif change == Change.LEVEL and number < len(layout.names):
            new_levels.setdefault(int(number), set()).add(text)
    unseen = {}
    for feature, texts in new_levels.items():
        codes = [code for code, text in enumerate(block.header.levels) if text in texts]
        unseen[feature] = np.isin(_values(layout, block, feature), codes)
    return Novelties(missing, unseen)


def allow_for(
    news: Novelties, model: Model, block: Block, binding: Binding, predictions: Floats
) -> Floats:
    """Predict anew around the gaps; returns the variance added to each row, if that is known."""
    learner, layout = model.learner, model.layout
    summary, fleet = learner.summary(), learner.fleet()
    if not (summary or fleet):
        return NO_FLOATS
    doubts = np.zeros(block.rows)
    if news.missing:
        if fleet:
            around = _by_members(fleet, layout, news.missing)
        elif summary:
            around = _by_refitting(model, summary.live, news.missing)
        for rows, design in designs(layout, block, binding):
            centres, doubts[rows] = around(rows, design)
            predictions[rows] = learner.unscaled(centres)[0]
    for feature, having in news.unseen.items():
        doubts[having] += learner.weights()[list(layout.levels[feature].values())].var()
    slopes = learner.unscaled(learner.scaled(predictions))[1]
    return doubts * slopes**2


def _by_refitting(model: Model, live: Factor, missing: dict[int, Mask]) -> Around:
    layout, fitted = model.layout, model.learner.weights()
    patterns, which = np.unique(np.column_stack([*missing.values()]), axis=0, return_inverse=True)
    if len(patterns) * (layout.width**3 + 1e6) > limits.GAP_WORK:
        raise TooLarge(
            f"These rows lack features in {len(patterns):,} different ways that the model never"
            " saw, and each needs a fit of its own. Send fewer rows at a time."
        )
    weights, doubts = np.tile(fitted, (len(patterns), 1)), np.zeros(len(patterns))
    for index in np.flatnonzero(patterns.any(axis=1)):
        dropped = layout.columns_of(np.array([*missing])[patterns[index]])
        weights[index], doubts[index] = without(live, model.metric(), dropped, fitted)

    def around(rows: slice, design: Design) -> tuple[Floats, Floats]:
        own = which[rows]
        row_of = np.repeat(np.arange(len(own)), np.diff(design.starts))
        terms = design.values * weights[own[row_of], design.columns]
        return np.bincount(row_of, terms, len(own)).astype(float), doubts[own]

    return around


def _by_members(fleet: Pooling, layout: Layout, missing: dict[int, Mask]) -> Around:
    owned = np.array([layout.columns_of([feature]) for feature in missing])
    columns, absent = np.flatnonzero(owned.any(axis=0)), np.column_stack([*missing.values()])
    return lambda rows, design: fleet.predict_around(
        design, columns, absent[rows] @ owned[:, columns]
    )


def _values(layout: Layout, block: Block, feature: int) -> Floats:
    name, names = layout.names[feature], block.header.names
    return block.column(names.index(name)) if name in names else np.full(block.rows, np.nan)
