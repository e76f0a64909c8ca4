"""The numbers that users know samples by."""

import numpy as np
from numpy.typing import ArrayLike

from rillfit.arrays import Indices
from rillfit.state import Part


class Numbering(Part):
    """A sample's place counts the samples up to it, and is what the model and its log go by.

    Its number also counts those that were forgotten, so that it never changes.
    """

    kind = "numbering"
    stored = resizable = ("gaps", "totals")

    def __init__(self) -> None:
        self.gaps: Indices = np.zeros(1, np.int64)  # the place before each run of forgotten ones
        self.totals: Indices = np.zeros(1, np.int64)  # how many are forgotten, up to its end

    def check(self) -> None:
        sound = len(self.gaps) == len(self.totals) > 0 and self.gaps[0] == 0 <= self.totals[0]
        if not (sound and (np.diff(self.gaps) > 0).all() and (np.diff(self.totals) > 0).all()):
            raise ValueError("the forgotten samples are misnumbered")

    @property
    def forgotten(self) -> int:
        return int(self.totals[-1])

    def numbers(self, places: ArrayLike) -> Indices:
        at = np.asarray(places, np.int64)
        return np.asarray(at + np.append(0, self.totals)[np.searchsorted(self.gaps, at)])

    def places(self, numbers: ArrayLike) -> Indices:
        """A forgotten sample gets the place of the one before it."""
        at = np.asarray(numbers, np.int64)
        following = np.searchsorted(self.gaps + self.totals, at, "right")
        places = at - np.append(0, self.totals)[following]
        return np.asarray(np.minimum(places, np.append(self.gaps, 2**62)[following]))

    def without(self, places: Indices, settled: int) -> "Numbering":
        """These places are in order. The gaps before the place `settled` become one."""
        before = np.concatenate([self.gaps, places])
        sizes = np.concatenate([np.diff(self.totals, prepend=0), np.ones(len(places), np.int64)])
        after = before - np.searchsorted(places, before, "right")
        old = (after > 0) & (after < settled)
        after[old] = after[old].max(initial=0)
        numbering = Numbering()
        numbering.gaps, which = np.unique(after, return_inverse=True)
        numbering.totals = np.cumsum(np.bincount(which, sizes)).astype(np.int64)
        return numbering
