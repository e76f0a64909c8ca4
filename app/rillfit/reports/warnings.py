"""Signs that a column should not have been learned."""

import re

import numpy as np

from rillfit.learners.protocol import Summary
from rillfit.linalg.factor import Factor
from rillfit.model.model import Model
from rillfit.reading.values import shown

FEWEST_SAMPLES = 20
FEWEST_FOR_LEVELS = 100  # before that, hours and other ordinary levels seldom repeat either
MOST_NAMED = 5
UNEXPLAINED = 0.02  # of the target's variance
ID_NAME = re.compile(
    r"(.*[ _.-])?(id|uuid|index|idx|row|rownames|instant)|.*[a-z](?-i:Id|ID)", re.I
)
TIME_NAME = re.compile(r"^[tx]\d*$|time|date|day|week|month|year|step|trend", re.I)
_FIX = 'Rebuild without it: PUT the model with "ignore" and "from".'


def warnings_of(model: Model) -> list[str]:
    if model.learned < FEWEST_SAMPLES:
        return []
    layout, summary = model.layout, model.learner.summary()
    ids = _unrepeated(model)
    leaks: list[str] = []
    if summary and model.settings.intercept and len(layout.names) > 1:
        ids += _counters(model, summary.whole)
        leaks = _leaks(model, summary)
    found = [
        f"{shown(name)} looks like an id, which says nothing of new rows. {_FIX}"
        for name in ids[:MOST_NAMED]
    ]
    if leaks:
        found.append(
            f"{' with '.join(map(shown, leaks))} gives the target away. If it is not known when"
            f" you predict, the model is less accurate than it looks. {_FIX}"
        )
    return found


def _unrepeated(model: Model) -> list[str]:
    """Categories that have a new level in most rows."""
    layout, rows = model.layout, model.learned
    names = [layout.names[key] for key, levels in layout.levels.items() if len(levels) > 0.7 * rows]
    return [name for name in names if rows >= FEWEST_FOR_LEVELS or ID_NAME.fullmatch(name)]


def _counters(model: Model, whole: Factor) -> list[str]:
    """Numbers named like an id, or that count the rows and do not say that they mean time."""
    layout, rows = model.layout, whole.tally.rows
    counting = np.abs(np.abs(whole.upper[0, :-1]) - (rows - 1) / 2) < 1e-9 * rows
    return [
        name
        for name, column in zip(layout.names, layout.own_column, strict=True)
        if column > 0
        and (ID_NAME.fullmatch(name) or (counting[column] and not TIME_NAME.search(name)))
    ]


def _leaks(model: Model, summary: Summary) -> list[str]:
    """A feature that all but fixes the target, or a few that add up to it, like a bill's items."""
    layout, kept = model.layout, summary.kept
    width, rows = layout.width, kept.tally.rows
    centred = kept.triangle()[1:]
    squares = np.einsum("ij,ij->j", centred, centred)
    if rows < 2 * width or not kept.misfit < UNEXPLAINED * squares[-1]:
        return []
    guilty = (centred[:, -1] @ centred[:, :-1]) ** 2 > 0.999 * squares[:-1] * squares[-1]
    if not guilty.any():
        weights = summary.weights()
        signs = np.sign(weights) * (np.abs(np.abs(weights) - 1) < 0.1)
        signs *= np.isin(np.arange(width), layout.own_column) & (squares[:-1] > 0)
        rest = centred[:, -1] - centred[:, :-1] @ signs
        if np.count_nonzero(signs) > 1 and rest @ rest < UNEXPLAINED * squares[-1]:
            guilty = signs != 0
    owners = dict.fromkeys(layout.owners[column] for column in np.flatnonzero(guilty))
    names = [layout.names[owner] for owner in owners]
    return names if len(names) < min(len(layout.names), MOST_NAMED) else []
