"""What stood after each of the last few rows, to judge a row by what was known a horizon ago."""

from typing import Any, NamedTuple

import numpy as np

from rillfit.arrays import Indices
from rillfit.compiled import inlined, viewing


class Ring(NamedTuple):
    """For each row: read the oldest slot, write it anew, and advance."""

    slots: Any  # an array, with one entry along its first axis for each row of the horizon
    turns: Indices  # one number: how many rows have passed

    @classmethod
    def of(cls, slots: Any) -> "Ring":
        return cls(slots, np.zeros(1, np.int64))


@viewing
def oldest(ring: Ring) -> Any:
    return ring.slots[ring.turns[0] % len(ring.slots)]


@viewing
def newest(ring: Ring) -> Any:
    return ring.slots[(ring.turns[0] - 1) % len(ring.slots)]


@inlined
def advance(ring: Ring) -> None:
    ring.turns[0] += 1
