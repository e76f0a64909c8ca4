"""What a fit reads: the summary of all history, or retained samples."""

from typing import Any

import numpy as np

from rillfit import limits
from rillfit.arrays import Floats, Mask
from rillfit.errors import Conflict, TooLarge
from rillfit.fits.protocol import DenseRows, Digest, Fit, SparseRows
from rillfit.learners.protocol import merging
from rillfit.linalg.factor import GRAIN, Factor
from rillfit.model.model import Model
from rillfit.model.retained import dense_rows, sparse_rows
from rillfit.model.runs import Run


class ModelSource:
    """A fit's `Source`. The runs are the newest `samples_needed`."""

    def __init__(self, model: Model, fit: Fit, runs: list[Run]) -> None:
        self.layout = model.layout
        self._model, self._fit, self._runs = model, fit, runs
        self._digest: Digest | None = None
        self._dense: DenseRows | None = None
        self.is_whole = sum(run.block.rows for run in runs) >= model.learned

    def digest(self) -> Digest:
        if self._digest:
            return self._digest
        if (summary := self._model.learner.summary()) and self._fit.last is None:
            self._digest = _whole(summary.whole if self._fit.include_outliers else summary.kept)
        else:
            rows = self._rows()
            self._digest = self._summarised(rows.where(self._admitted(rows.numbers)))
        return self._digest

    def sparse_rows(self) -> SparseRows:
        rows = sparse_rows(self._model, self._runs)
        rows = rows.where(self._admitted(rows.numbers))
        weights = rows.weights * self._fading(rows.numbers)
        _require_samples(np.count_nonzero(weights))
        return rows._replace(targets=self._model.learner.scaled(rows.targets), weights=weights)

    def rows_to_judge(self) -> DenseRows:
        rows, n = self._rows(), self._model.n
        start = int(np.searchsorted(rows.numbers, n - (self._fit.last or n), "right"))
        _require_samples(len(rows.numbers) - start)
        return DenseRows._make(part[start:] for part in rows)

    def reject(self, outliers: Mask) -> None:
        """Leave these of the judged rows out of this fit and later ones. Older verdicts stand."""
        model, rows, judged = self._model, self._rows(), self.rows_to_judge()
        start = len(rows.numbers) - len(judged.numbers)
        model.reject(judged.numbers, outliers)
        weights = rows.weights * ~np.append(model.rejections.among(rows.numbers[:start]), outliers)
        if model.learner.summary():
            ages = model.n - rows.numbers
            merging(model.learner).keep_only(rows.xy, weights, ages, self.is_whole)
        if not start and (summary := model.learner.summary()):
            self._digest = _whole(summary.kept)
        else:
            self._digest = self._summarised(judged._replace(weights=weights[start:]))

    def _rows(self) -> DenseRows:
        count = sum(run.block.rows for run in self._runs)
        if count > most_rows(self._model):
            raise TooLarge(
                f"{count:,} samples of {self.layout.width:,} columns are too many for this method,"
                f" which takes {limits.RLS_COLUMNS:,} columns and {limits.REFIT_CELLS:,} cells."
                ' Give a smaller `last`, or use "method": "gd".'
            )
        if not self._dense:
            self._dense = dense_rows(self._model, self._runs)
            self._dense.xy[:, -1] = self._model.learner.scaled(self._dense.xy[:, -1])
        return self._dense

    def _summarised(self, rows: DenseRows) -> Digest:
        """Rows of weight 0 are passed over, which spares copying the others."""
        counted, xy, shift = rows.weights > 0, rows.xy, np.zeros(rows.xy.shape[1])
        _require_samples(count := np.count_nonzero(counted))
        if self.layout.recipe.sparse and self.layout.recipe.intercept:  # it has no origins
            shift[1:-1] = xy[counted.argmax(), 1:-1]
            xy = xy - shift
        grains = np.maximum(self.layout.facts().grains, GRAIN * np.abs(shift[:-1]))
        factor = Factor.of_samples(grains, xy, rows.weights, self._fading(rows.numbers))
        return Digest(factor, shift[:-1], int(count))

    def _admitted(self, numbers: Floats) -> Mask:
        return ~self._model.rejections.among(numbers) | self._fit.include_outliers

    def _fading(self, numbers: Floats) -> Floats | float:
        """What forgetting has left of these samples' weights."""
        half_life = self._model.settings.half_life
        return 0.5 ** ((self._model.n - numbers) / half_life) if isinstance(half_life, float) else 1


def samples_needed(model: Model, fit: Fit) -> int:
    count, summarised = fit.last or model.n, model.learner.summary() is not None
    if summarised and fit.reads == "rows_to_judge":
        count = max(count, most_rows(model))  # the summary is made anew from all that can be read
    elif summarised and fit.reads == "digest" and fit.last is None:
        count = 0
    return min(count, model.retained)


def most_rows(model: Model) -> int:
    """How many samples a dense matrix may hold."""
    width = max(model.layout.width, 1)
    return limits.REFIT_CELLS // width if width <= limits.RLS_COLUMNS + 1 else 0


def _whole(factor: Factor) -> Digest:
    _require_samples(count := int(factor.tally.rows))
    return Digest(factor, np.zeros(factor.width), count)


def _require_samples(count: int | np.integer[Any]) -> None:
    if not count:
        raise Conflict(
            "There are no samples to fit. Observe some with a weight above 0, and check that the"
            " setting `retain` is not 0 and that `last` reaches past rejected outliers."
        )
