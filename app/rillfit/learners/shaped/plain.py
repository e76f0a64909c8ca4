"""The straight line that describes a shape best, for whatever reads a model's coefficients."""

from collections.abc import Sequence

import numpy as np

from rillfit.arrays import Floats
from rillfit.learners.shaped.basis import LEVELS
from rillfit.learners.shaped.evidence import solve
from rillfit.learners.shaped.inputs import NONE, Input
from rillfit.learners.shaped.search import Search


def plain_slopes(search: Search, inputs: Sequence[Input], centre: float) -> Floats:
    """Pairs of a column of the design and its weight, which add up where a column repeats.

    The lines and levels are fitted alone, to the search's targets plus `centre`.
    """
    axes, terms = search.basis
    firsts = terms.axes[:, 0]
    has_column = np.array([*(known.column != NONE for known in inputs), False])
    used = search.mains & has_column[axes.inputs[firsts]]
    used[0] = True
    columns = np.repeat(used, search.sizes)
    weights = np.zeros(len(columns))
    variances = np.repeat(np.maximum(search.variances, 1.0), search.sizes)
    weights[columns] = solve(search.moments.only(columns), variances[columns]).weights
    pairs = [(0.0, centre + weights[0])]
    for axis, first in zip(firsts[used][1:], terms.firsts[:-1][used][1:], strict=True):
        span = slice(axes.starts[axis], axes.starts[axis + 1])
        knots, heights = axes.knots[span], axes.heights[span]
        if axes.forms[axis] == LEVELS:
            pairs += zip(knots, weights[first + heights.astype(int)], strict=True)
        else:
            weight, rise = weights[first], np.ptp(heights) / np.ptp(knots)
            pairs.append((inputs[axes.inputs[axis]].column, weight * rise))
            pairs.append((0.0, weight * (heights[0] - rise * knots[0])))
    return np.array(pairs)
