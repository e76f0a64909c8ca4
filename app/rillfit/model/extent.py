"""Where the learned values of each feature lie, and which new ones lie far outside."""

from collections.abc import Iterator

import numpy as np

from rillfit import limits
from rillfit.arrays import Floats, Indices, Mask
from rillfit.compiled import uncounted
from rillfit.design.bases import CYCLE_PLACES, Cyclic
from rillfit.design.binding import Binding
from rillfit.design.block import Block, Entries, row_start, slot_of
from rillfit.design.layout import NONE, Layout
from rillfit.learners.ranges import Range, take
from rillfit.model.ends import TARGET, End, merge_ends, take_ends
from rillfit.scoring.outcome import Outcome
from rillfit.state import Part, Records, lengthened

# In widths of the learned range. Less would flag most rows of a young model or a rising trend.
FAR = 1.0
# Of an upgraded model, whose earlier rows are not known. Fewer raise more false flags.
ENOUGH_ROWS = 10_000


class Extent(Part):
    kind = "extent"
    stored = ("rows", "ranges", "cycles", "ends")

    def __init__(self) -> None:
        self.rows, self.ranges = 0, Range.many(0)
        self.cycles = np.zeros((0, CYCLE_PLACES), bool)  # the places seen, of each cyclic feature
        self.ends = End.many(2)  # of rejected rows too
        self._cyclic: dict[str, tuple[int, Cyclic]] = {}

    def grow(self, layout: Layout) -> None:
        old = len(self.ranges)
        self.ranges = lengthened(self.ranges, len(layout.names))
        self.ranges["count"][old:] = layout.recipe.sparse  # it was 0 in the rows that lacked it
        self.ends = lengthened(self.ends, 2 + 2 * min(len(layout.names), limits.RLS_COLUMNS))
        for feature, basis in layout.bases.items():
            if feature >= old and isinstance(basis, Cyclic):
                self._cyclic[layout.names[feature]] = len(self.cycles), basis
                self.cycles = np.vstack([self.cycles, np.arange(CYCLE_PLACES) >= basis.place_count])

    def take(
        self,
        block: Block,
        binding: Binding,
        start: int,
        weights: Floats,
        outcomes: Records[Outcome],
    ) -> bool:
        """The rows from `start` that have just been learned; returns whether any was rejected."""
        self.rows += len(weights)
        features = binding.slot_map.places.features
        rejected = _take_rows(
            self.ranges,
            self.ends,
            block.entries(),
            block.targets,
            features,
            start,
            weights,
            outcomes,
        )
        if self._cyclic and not self.cycles.all():
            learned = (weights > 0) & (outcomes["rejected"] == 0)
            for name, present, places in self._places(block.cut(start, start + len(weights))):
                self.cycles[self._cyclic[name][0], places[present & learned]] = True
        return rejected

    def merge(self, layout: Layout, other: "Extent", theirs: Layout) -> None:
        self.rows += other.rows
        merge_ends(self.ends, layout, other.ends, theirs)
        for name in layout.index.keys() & theirs.index.keys():
            own, known = self.ranges[layout.index[name]], other.ranges[theirs.index[name]]
            for value in (known.low, known.high) if known.count else ():
                take(own, value)
        for name, (row, basis) in self._cyclic.items():
            if name in other._cyclic:
                their_row, their_basis = other._cyclic[name]
                self.cycles[row] |= other.cycles[their_row] | (basis != their_basis)

    def outside(self, layout: Layout, block: Block, binding: Binding, of: int) -> dict[str, Mask]:
        """The features that have far values, and the rows of those. `of` counts rows learned."""
        if self.rows < min(of / 2, ENOUGH_ROWS):
            return {}
        found: dict[str, Mask] = {}
        places, far = binding.slot_map.places, np.zeros(len(block.values), bool)
        if _find_far(self.ranges, block.entries(), places.features, places.categorical, far):
            slots, rows = block.entry_slots()[far], block.entry_rows()[far]
            for slot, row in zip(slots.tolist(), rows.tolist(), strict=True):
                if (name := block.header.names[slot]) not in self._cyclic:
                    if name not in found:
                        found[name] = np.zeros(block.rows, bool)
                    found[name][row] = True
        if self._cyclic and not self.cycles.all():
            for name, present, at in self._places(block):
                row, basis = self._cyclic[name]
                if (unknown := present & ~basis.covered(self.cycles[row])[at].all(axis=1)).any():
                    found[name] = unknown
        return found

    def _places(self, block: Block) -> Iterator[tuple[str, Mask, Indices]]:
        for name, (_, basis) in self._cyclic.items():
            if name in block.header.names:
                raw = block.column(slot := block.header.names.index(name))
                yield name, ~np.isnan(raw), basis.places(np.nan_to_num(raw), block.offsets(slot))


@uncounted
def _take_rows(
    ranges: Records[Range],
    ends: Records[End],
    entries: Entries,
    targets: Floats,
    features: Indices,
    start: int,
    weights: Floats,
    outcomes: Records[Outcome],
) -> bool:
    rejected = False
    for row in range(start, start + len(weights)):
        rejected |= outcomes[row - start].rejected
        if weights[row - start] > 0.0:
            take_ends(ends, TARGET, targets[row])
            for entry in range(row_start(entries, row), row_start(entries, row + 1)):
                feature, value = features[slot_of(entries, row, entry)], entries.values[entry]
                if feature != NONE and not np.isnan(value):
                    take_ends(ends, feature, value)
                    if not outcomes[row - start].rejected:
                        take(ranges[feature], value)
    return rejected


@uncounted
def _find_far(
    ranges: Records[Range], entries: Entries, features: Indices, categorical: Mask, far: Mask
) -> bool:
    found = False
    for row in range(entries.rows):
        for entry in range(row_start(entries, row), row_start(entries, row + 1)):
            slot, value = slot_of(entries, row, entry), entries.values[entry]
            if features[slot] != NONE and not categorical[slot]:
                known = ranges[features[slot]]
                reach = FAR * (known.high - known.low)
                far[entry] = value > known.high + reach or value < known.low - reach
                found |= far[entry]
    return found
