"""What a fit reads of a fleet: samples less their members' departures from the pooled fit."""

import numpy as np

from rillfit.arrays import NO_FLOATS, NO_INDICES, Floats, Mask, as_design
from rillfit.fits.protocol import DenseRows, Fit, SparseRows
from rillfit.learners.rows import Examples
from rillfit.model.members import fleet_of
from rillfit.model.model import Model
from rillfit.model.refit_source import ModelSource
from rillfit.model.retained import sparse_rows
from rillfit.model.runs import Run


class FleetSource(ModelSource):
    """A sample's weight is also over its member's noise, so large members do not rule the fit."""

    def __init__(self, model: Model, fit: Fit, runs: list[Run]) -> None:
        super().__init__(model, fit, runs)
        self._fleet = fleet_of(model)
        self._numbers, self._examples = members_rows(model, runs)
        if fit.last and fit.last < model.learned:
            self._relearn(np.ones(len(self._numbers), bool))
        departures, noises = self._fleet.departures(self._examples, fit.reads == "rows_to_judge")
        self._targets = self._examples.targets - departures
        self._weights = self._examples.weights * (np.median(noises) / noises if runs else 1.0)

    def sparse_rows(self) -> SparseRows:
        rows = super().sparse_rows()
        places = np.searchsorted(self._numbers, rows.numbers)
        weights = self._weights[places] * self._fading(rows.numbers)
        return rows._replace(targets=self._targets[places], weights=weights)

    def reject(self, outliers: Mask) -> None:
        before = self._model.rejections.among(self._numbers)
        super().reject(outliers)
        members = self._examples.design.members
        changed = before != self._model.rejections.among(self._numbers)
        self._relearn(np.isin(members, members[changed]))

    def _relearn(self, rows: Mask) -> None:
        weights = self._examples.weights * ~self._model.rejections.among(self._numbers)
        self._fleet.relearn(self._examples._replace(weights=weights).where(rows))

    def _rows(self) -> DenseRows:
        rows = super()._rows()
        rows.xy[:, -1] = self._targets
        return rows._replace(weights=self._weights)

    def _fading(self, numbers: Floats) -> Floats | float:
        """A half-life counts a member's own samples."""
        return super()._fading(self._model.n - (self._model.n - numbers) / len(self.layout.members))


def members_rows(model: Model, runs: list[Run]) -> tuple[Floats, Examples]:
    """The numbers and rows of `sparse_rows`, with their members, on the learner's scale."""
    members, times = [NO_INDICES], [NO_FLOATS]
    for run in runs:
        block, binding = model.conformed(run.block)
        counted = (block.weights_or_ones() > 0) & ~np.isnan(block.targets)
        members.append(binding.members[counted])
        times.append(binding.times[counted[: len(binding.times)]])
    rows = sparse_rows(model, runs)
    design = as_design(rows.x)._replace(
        members=np.concatenate(members), times=np.concatenate(times)
    )
    return rows.numbers, Examples(design, model.learner.scaled(rows.targets), rows.weights)
