"""Intervals for a fit that has just replaced another, from its errors on the newest samples."""

import numpy as np

from rillfit.arrays import as_design
from rillfit.model.model import Model
from rillfit.model.retained import Run, newest, sparse_rows
from rillfit.scoring.outcome import Outcome
from rillfit.scoring.scores import Scores

CALIBRATING_ROWS = 1000  # as far back as the tracked widths remember
# As a share of the usual error. Below it, widths from errors that were served are the better ones.
MATERIAL_CHANGE = 0.1


class Recalibration:
    """Made before the model changes, and applied after."""

    def __init__(self, model: Model, runs: list[Run]) -> None:
        self._model, self._rows = model, sparse_rows(model, newest(runs, CALIBRATING_ROWS))
        self._design = as_design(self._rows.x)
        self._before = model.learner.predict(self._design)

    def apply_if_changed(self) -> None:
        before, after = self._before, self._model.learner.predict(self._design)
        if not len(after.values):
            return
        usual = np.median(np.abs(self._rows.targets - after.values))
        moved = np.median(np.abs(after.values - before.values)) > MATERIAL_CHANGE * usual
        rescaled = np.abs(after.spreads - before.spreads) > MATERIAL_CHANGE * after.spreads
        if moved or (self._model.scores.modelled and rescaled.mean() > 0.5):
            self.apply()

    def apply(self) -> None:
        model, rows = self._model, self._rows
        summary = model.learner.summary()
        fitted = summary.live.tally.count if summary else model.learned
        terms = summary.live.tally.rank if summary else model.layout.width
        predictions, spreads, dof = model.learner.predict(self._design)
        trial = Scores(1, model.scores.modelled)
        if fitted > 2 * terms:
            sound = ~model.rejections.among(rows.numbers)
            # A fit's errors on its own samples are this much smaller than those to come.
            errors = (rows.targets - predictions)[sound] * fitted / (fitted - terms)
            outcomes = Outcome.many(len(errors))
            outcomes["ahead"] = outcomes["slow"] = rows.targets[sound] - errors
            outcomes["spread"], outcomes["dof"], outcomes["weight"] = spreads[sound], dof, 1.0
            trial.record(1, rows.targets[sound], outcomes)
        elif not trial.modelled:
            return
        model.scores.calibrate_as(trial)
