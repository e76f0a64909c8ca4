"""Signs that a column should not have been learned."""

import re

import numpy as np

from rillfit.learners.rls import Rls
from rillfit.linalg import factor as factors
from rillfit.linalg.factor import ROWS, TALLIES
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
    if model.state.learned < FEWEST_SAMPLES:
        return []
    layout, rls = model.layout, model.state.rls
    ids = _unrepeated(model)
    leaks: list[str] = []
    if rls and rls.intercept and len(layout.names) > 1:
        ids += _counters(model, rls)
        leaks = _leaks(model, rls)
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
    layout, rows = model.layout, model.state.learned
    names = [layout.names[key] for key, levels in layout.levels.items() if len(levels) > 0.7 * rows]
    return [name for name in names if rows >= FEWEST_FOR_LEVELS or ID_NAME.fullmatch(name)]


def _counters(model: Model, rls: Rls) -> list[str]:
    """Numbers named like an id, or that count the rows and do not say that they mean time."""
    layout, summary = model.layout, rls.summary(include_outliers=True)
    rows = summary[TALLIES, ROWS]
    counting = np.abs(np.abs(summary[0, : layout.width]) - (rows - 1) / 2) < 1e-9 * rows
    return [
        name
        for name, column in zip(layout.names, layout.own_column, strict=True)
        if column > 0
        and (ID_NAME.fullmatch(name) or (counting[column] and not TIME_NAME.search(name)))
    ]


def _leaks(model: Model, rls: Rls) -> list[str]:
    """A feature that all but fixes the target, or a few that add up to it, like a bill's items."""
    layout = model.layout
    summary = rls.summary(include_outliers=False)
    width, rows = layout.width, summary[TALLIES, ROWS]
    centred = factors.triangle(summary)[1:]
    squares = np.einsum("ij,ij->j", centred, centred)
    if rows < 2 * width or not summary[width, width] < UNEXPLAINED * squares[-1]:
        return []
    guilty = (centred[:, -1] @ centred[:, :-1]) ** 2 > 0.999 * squares[:-1] * squares[-1]
    if not guilty.any():
        weights = rls.weights()
        signs = np.sign(weights) * (np.abs(np.abs(weights) - 1) < 0.1)
        signs *= np.isin(np.arange(width), layout.own_column) & (squares[:-1] > 0)
        rest = centred[:, -1] - centred[:, :-1] @ signs
        if np.count_nonzero(signs) > 1 and rest @ rest < UNEXPLAINED * squares[-1]:
            guilty = signs != 0
    owners = dict.fromkeys(layout.owners[column] for column in np.flatnonzero(guilty))
    names = [layout.names[owner] for owner in owners]
    return names if len(names) < min(len(layout.names), MOST_NAMED) else []
