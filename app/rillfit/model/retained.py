"""The newest samples, and their rows in a model's design."""

import numpy as np

from rillfit import limits
from rillfit.arrays import NO_FLOATS, Floats, as_sparse, stacked
from rillfit.design.expand import designs
from rillfit.errors import TooLarge
from rillfit.fits.protocol import DenseRows, SparseRows
from rillfit.model.model import Model
from rillfit.model.runs import Run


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
    return np.concatenate([NO_FLOATS, *(run.places for run in runs)])


def _weights(runs: list[Run]) -> Floats:
    return np.concatenate([NO_FLOATS, *(run.block.weights_or_ones() for run in runs)])
