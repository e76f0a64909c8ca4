"""Finding thousands of names at once among a layout's.

A large dict waits for memory several times a name, which would be a third of a sparse model's time.
Sorted hashes are read in order. They have 64 bits and a random key, so even among a million known
names a new one passes for one of them only once in 10^13.
"""

from collections.abc import Sequence

import numpy as np

from rillfit.arrays import NO_INDICES, Indices


class NameIndex:
    def __init__(self, names: list[str]) -> None:
        self._names = names  # it only grows, and this follows when it is asked
        self._sorted = NO_INDICES, NO_INDICES  # hashes, and the position of each one's name

    def positions(self, names: Sequence[str]) -> Indices:
        """-1 for a name that is not among them."""
        known, positions = self._caught_up()
        hashes, order = _sorted_hashes(names)
        found = np.full(len(names), -1)
        if len(known):
            places = known.searchsorted(hashes).clip(max=len(known) - 1)
            found[order] = np.where(known[places] == hashes, positions[places], -1)
        return found

    def _caught_up(self) -> tuple[Indices, Indices]:
        known, positions = current = self._sorted
        if new := self._names[len(known) :]:
            hashes, order = _sorted_hashes(new)
            places = known.searchsorted(hashes)
            positions = np.insert(positions, places, len(known) + order)
            current = self._sorted = np.insert(known, places, hashes), positions
        return current


def _sorted_hashes(names: Sequence[str]) -> tuple[Indices, Indices]:
    hashes = np.fromiter(map(hash, names), np.int64, len(names))
    order = hashes.argsort()
    return hashes[order], order
