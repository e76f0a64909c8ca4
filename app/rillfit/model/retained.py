"""The newest samples, and their rows in a model's design."""

from typing import NamedTuple

import numpy as np

from rillfit import limits
from rillfit.arrays import Floats, as_sparse, stacked
from rillfit.design.block import NO_FLOATS, Block
from rillfit.design.expand import designs
from rillfit.errors import TooLarge
from rillfit.fits.protocol import DenseRows, SparseRows
from rillfit.model.model import Model


class Run(NamedTuple):
    """Consecutive samples."""

    first: int
    block: Block
    time: float
    delays: Floats = NO_FLOATS  # the samples between a row's prediction and its label, or else NaN

    def cut(self, start: int, stop: int) -> "Run":
        block = self.block.cut(start, stop)
        return Run(self.first + start, block, self.time, self.delays[start:stop])


def newest(runs: list[Run], count: int) -> list[Run]:
    first = runs[-1].first + runs[-1].block.rows - count if runs else 0
    newer = (run for run in runs if run.first + run.block.rows > first)
    return [run.cut(max(first - run.first, 0), run.block.rows) for run in newer]


def sparse_rows(model: Model, runs: list[Run]) -> SparseRows:
    """Rows with no weight, or with a sentinel for a target, are left out."""
    pieces, targets, cells = [], [NO_FLOATS], 0
    for run in runs:
        block, binding = model.conformed(run.block)
        for _, design in designs(model.layout, block, binding):
            pieces.append(design)
            if (cells := cells + len(design.values)) > limits.REFIT_CELLS:
                raise TooLarge(
                    f"The samples expand to over {limits.REFIT_CELLS:,} values. Refit fewer of"
                    " them, with `last`."
                )
        targets.append(block.targets)
    x = as_sparse(stacked(pieces), model.layout.width)
    table = SparseRows(_numbers(runs), x, np.concatenate(targets), _weights(runs))
    return table.where((table.weights > 0) & ~np.isnan(table.targets))


def dense_rows(model: Model, runs: list[Run]) -> DenseRows:
    """The same samples as `sparse_rows` gives, each written once, straight into its place."""
    width = model.layout.width + 1
    xy = np.empty((sum(run.block.rows for run in runs), width))
    done = 0
    for run in runs:
        block, binding = model.conformed(run.block)
        for part, design in designs(model.layout, block, binding):
            out = xy[done:][part]
            as_sparse(design, width).toarray(out=out)
            out[:, -1] = block.targets[part]
        done += block.rows
    rows = DenseRows(_numbers(runs), xy, _weights(runs))
    return rows.where((rows.weights > 0) & ~np.isnan(xy[:, -1]))


def _numbers(runs: list[Run]) -> Floats:
    return np.concatenate([NO_FLOATS, *(run.first + np.arange(run.block.rows) for run in runs)])


def _weights(runs: list[Run]) -> Floats:
    return np.concatenate([NO_FLOATS, *(run.block.weights_or_ones() for run in runs)])
