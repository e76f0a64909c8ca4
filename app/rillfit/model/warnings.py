"""Signs that a column should not have been learned."""

import re

import numpy as np

from rillfit.features.values import shown
from rillfit.learners import factor as factors
from rillfit.learners.factor import ROWS, TALLIES
from rillfit.learners.rls import Rls
from rillfit.model.model import Model

FEWEST_SAMPLES = 20
MOST_NAMED = 5
ID_NAME = re.compile(
    r"(.*[ _.-])?(id|uuid|index|idx|row|rownames|instant)|.*[a-z](?-i:Id|ID)", re.I
)
TIME_NAME = re.compile(r"^[tx]\d*$|time|date|day|week|month|year|step|trend", re.I)
_FIX = 'Rebuild without it: PUT the model with "ignore" and "from".'


def warnings_of(model: Model) -> list[str]:
    if model.state.learned < FEWEST_SAMPLES:
        return []
    layout, rls = model.layout, model.state.rls
    ids = [
        layout.names[feature]
        for feature, levels in layout.levels.items()
        if len(levels) > 0.7 * model.state.learned
    ]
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
    """One feature, or a few, that fix the target while the others add nothing."""
    layout = model.layout
    summary = rls.summary(include_outliers=False)
    width, rows = layout.width, summary[TALLIES, ROWS]
    centred = factors.triangle(summary)[1:]
    squares = np.einsum("ij,ij->j", centred, centred)
    if rows < 2 * width or not summary[width, width] < 1e-3 * squares[-1]:
        return []
    alone = (centred[:, -1] @ centred[:, :-1]) ** 2 > 0.999 * squares[:-1] * squares[-1]
    if not alone.any() and summary[width, width] < 1e-12 * squares[-1]:
        alone = rls.weights() ** 2 * squares[:-1] > 1e-10 * squares[-1]
    names = list(
        dict.fromkeys(layout.names[layout.owners[column]] for column in np.flatnonzero(alone))
    )
    return names if len(names) < min(len(layout.names), MOST_NAMED) else []
