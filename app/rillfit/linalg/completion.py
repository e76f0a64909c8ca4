"""Filling in, from older samples, what some newer ones cannot determine."""

from typing import NamedTuple

import numpy as np

from rillfit.arrays import Floats
from rillfit.linalg.factor import Factor, Tally
from rillfit.linalg.solutions import null_basis


class Undetermined(NamedTuple):
    """One row for each direction, so that they settle those and bear on no other."""

    directions: Floats  # as columns
    rows: Floats  # of [X y]

    def settled(self, weights: Floats) -> Floats:
        x, y = self.rows[:, :-1], self.rows[:, -1]
        return weights + self.directions @ np.linalg.solve(x @ self.directions, y - x @ weights)


def undetermined(factor: Factor, older: Factor) -> Undetermined:
    """With N the null space of `factor`, the rows are those of `older` projected on R N."""
    width, count = factor.width, int(older.tally.rank - factor.tally.rank)
    if count <= 0:
        return Undetermined(np.empty((width, 0)), np.empty((0, width + 1)))
    nulls = np.vstack([null_basis(factor), np.eye(width)[factor.norms[:-1] == 0]]).T
    rows = older.triangle()[:-1]
    sizes = np.linalg.norm(rows[:, :-1], axis=0) @ np.abs(nulls)
    nulls = nulls[:, sizes > 0] / sizes[sizes > 0]
    left, singular, right = np.linalg.svd(rows[:, :-1] @ nulls, full_matrices=False)
    count = min(count, int(np.count_nonzero(singular > 1e-10)))
    return Undetermined(nulls @ right[:count].T, left[:, :count].T @ rows)


def completed(factor: Factor, rest: Undetermined) -> Factor:
    """Each of the rows counts as a sample, which leaves the degrees of freedom as they were."""
    if not len(rest.rows):
        return factor
    tally, whole = Tally.one(), factor.copy()
    tally.rows = tally.count = len(rest.rows)
    tally.weight = tally.count * factor.tally.weight / max(factor.tally.count, 1.0)
    tally.log_weight = tally.count * factor.tally.log_weight / max(factor.tally.count, 1.0)
    whole.add(rest.rows, tally)
    return whole
