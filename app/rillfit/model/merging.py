"""Lining up two models' columns, so that one's history can be added to the other's."""

import numpy as np
from scipy import linalg

from rillfit.arrays import Floats
from rillfit.design.bases import Basis
from rillfit.design.block import Kind
from rillfit.design.layout import NONE, Change, Layout, Step
from rillfit.design.units import Combination, combined, factor_columns, flag_flipping, moved
from rillfit.learners.protocol import Summary, merging
from rillfit.model.model import Model
from rillfit.model.settings import Settings
from rillfit.reading.amounts import same_unit


def obstacle_to_merge(model: Model, source: Model) -> str:
    """Why the other model cannot be merged into this one; empty if it can."""
    settings, layout, theirs, other = model.settings, model.layout, source.settings, source.layout
    if bar := bar_to_merge(settings) or bar_to_merge(theirs):
        return f"a model with {bar} cannot be merged"
    if not (model.learner.summary() and source.learner.summary()):
        return "only RLS models keep a summary of their history"
    for key, value in _shape(settings).items():
        if value != _shape(theirs)[key]:
            return f"their settings differ in {key}"
    for name in other.names:
        kind = layout.kinds.get(name, other.kinds[name])
        if (kind == Kind.CATEGORY) != (other.kinds[name] == Kind.CATEGORY):
            return f"{name!r} is a category in one and a number in the other"
        if name in settings.ignore:
            return f"{name!r} is ignored in one and learned in the other"
    for name, unit in theirs.units.items():
        if not same_unit(unit, own := settings.units.get(name, unit)):
            return f"{name!r} is in {own!r} in one and {unit!r} in the other"
    for name, knots in other.history.knots.items():
        if layout.history.knots.get(name, knots) != knots:
            return f"their splines of {name!r} have different knots"
    steps = merge_steps(layout, other, empty=False)
    if steps and not settings.allows(layout.width_with(steps)):
        return f"together they would pass {settings.column_limit:,} columns"
    return ""


def merge_steps(layout: Layout, other: Layout, empty: bool) -> list[Step]:
    complete = {other.names[feature] for feature in other.gapless}
    steps = [
        Step(Change.GAP, "", feature)
        for feature in sorted(layout.gapless)
        if layout.names[feature] not in complete
    ]
    count = len(layout.names)
    for theirs, name in enumerate(other.names):
        if name in layout.recipe.ignore:
            continue
        feature = layout.index.get(name, count)
        if name not in layout.index:
            count += 1
            steps.append(Step(int(other.kinds[name]), name, other.origins[theirs]))
            if not empty or name not in complete:
                steps.append(Step(Change.GAP if empty else Change.LATE, "", feature))
        known = layout.levels.get(feature, {})
        levels = other.levels.get(theirs, {})
        steps += [Step(Change.LEVEL, level, feature) for level in levels if level not in known]
    return steps


def add_history(model: Model, other: Model, summary: Summary) -> None:
    """Add a summary of the other's samples, once the model has grown the columns that it wants."""
    merging(model.learner).merge(summary, column_map(model.layout, other.layout))
    model.extent.merge(model.layout, other.extent, other.layout)
    model.learned += other.learned


def column_identities(layout: Layout) -> dict[tuple[str, str], int]:
    return {_identity(layout, column): column for column in range(layout.width)}


def column_map(layout: Layout, other: Layout) -> Floats:
    """The matrix that turns the other's rows of [X y] into this layout's."""
    theirs = {_identity(other, column): column for column in factor_columns(other)}
    terms: dict[int, Combination] = {}
    for column in factor_columns(layout):
        twin = theirs.get(_identity(layout, column))
        terms[column] = [] if twin is None else [(twin, 1.0)]
    moves = np.zeros(len(layout.names))
    for feature, name in enumerate(layout.names):
        if name in other.index:
            moves[feature] = layout.origins[feature] - other.origins[other.index[name]]
        elif feature in layout.flags:  # missing from all of their rows
            terms[layout.flags[feature][0]] = [(0, 1.0)]
    placing = combined(terms, layout, other).dense(other.width)
    shifting = moved(layout, moves, flags_mark_gaps=True).dense()
    return np.asarray(linalg.block_diag(flag_flipping(other).dense() @ placing @ shifting, 1.0))


def _identity(layout: Layout, column: int) -> tuple[str, str]:
    owner = layout.owners[column]
    return "" if owner == NONE else layout.names[owner], layout.labels[column]


def bar_to_merge(settings: Settings) -> str:
    """The setting, if any, under which a summary of other rows cannot simply be added."""
    bars = {
        "by": settings.by,
        'shape "auto"': settings.shape == "auto",
        "a window": settings.window,
        "a duration as half_life": settings.options.half_span,
        'transform "auto"': settings.options.transform == "auto",
    }
    return next(filter(bars.get, bars), "")


def _shape(settings: Settings) -> dict[str, object]:
    """The settings that must be the same in both models."""
    return {
        "intercept": settings.intercept,
        "half_life": settings.half_life,
        "transform": settings.options.transform,
        "bases": {
            name: spec for name, spec in settings.features.items() if isinstance(spec, Basis)
        },
        "interactions": set(settings.recipe().interactions),
    }
