"""Array types, and sparse rows."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

Floats = NDArray[np.float64]
Indices = NDArray[np.int64]
Slots = NDArray[np.int32]
Mask = NDArray[np.bool_]

NO_INDICES: Indices = np.empty(0, np.int64)
NO_FLOATS: Floats = np.empty(0)

GOLDEN = (5**0.5 - 1) / 2  # the fractions of its multiples spread most evenly


class Design(NamedTuple):
    """Rows of a design matrix, compressed: row i is entries starts[i] to starts[i + 1].

    A row names a column at most once, in any order. A model's intercept is column 0, and
    is the first entry of every row.
    """

    starts: Indices
    columns: Slots
    values: Floats
    members: Indices = NO_INDICES  # in a fleet, each row's; -1 for one that is not known
    times: Floats = NO_FLOATS  # with event time, each row's, or else NaN; days for a date

    def cut(self, start: int, stop: int) -> "Design":
        entries = slice(self.starts[start], self.starts[stop])
        starts = self.starts[start : stop + 1] - entries.start
        context = self.members[start:stop], self.times[start:stop]
        return Design(starts, self.columns[entries], self.values[entries], *context)

    def where(self, kept: Mask) -> "Design":
        lengths = np.diff(self.starts)
        entries, starts = np.repeat(kept, lengths), np.cumsum(np.append(0, lengths[kept]))
        members, times = (
            self.members[kept[: len(self.members)]],
            self.times[kept[: len(self.times)]],
        )
        return Design(starts, self.columns[entries], self.values[entries], members, times)


def stacked(designs: Sequence[Design]) -> Design:
    lengths = np.concatenate([[0], *(np.diff(design.starts) for design in designs)])
    columns = np.concatenate([np.empty(0, np.int32), *(design.columns for design in designs)])
    values = np.concatenate([[], *(design.values for design in designs)])
    members = np.concatenate([NO_INDICES, *(design.members for design in designs)])
    times = np.concatenate([NO_FLOATS, *(design.times for design in designs)])
    return Design(np.cumsum(lengths), columns, values, members, times)


def as_sparse(design: Design, width: int) -> sparse.csr_array:
    parts = design.values, design.columns, design.starts.astype(np.int32)
    return sparse.csr_array(parts, shape=(len(design.starts) - 1, width))


def as_design(matrix: sparse.csr_array) -> Design:
    return Design(matrix.indptr.astype(np.int64), matrix.indices, matrix.data)


def require_shape(array: Floats, *shape: int) -> None:
    """Kernels check no bounds, so state that was read from a file is checked first."""
    if array.shape != shape:
        raise ValueError(f"an array has shape {array.shape} where {shape} belongs")
