"""A ring of past weight vectors, to score predictions made several samples ahead."""

import numpy as np

from rillfit.arrays import Floats, Indices, Slots, inlined


def blank_ring(horizon: int) -> Floats:
    return np.zeros((horizon if horizon > 1 else 0, 0))


def widened(array: Floats, width: int) -> Floats:
    """A copy with zero columns appended along the last axis."""
    wider = np.zeros((*array.shape[:-1], width))
    wider[..., : array.shape[-1]] = array
    return wider


@inlined
def sparse_dot(weights: Floats, starts: Indices, columns: Slots, values: Floats, row: int) -> float:
    total = 0.0
    for entry in range(starts[row], starts[row + 1]):
        total += weights[columns[entry]] * values[entry]
    return total
