"""Intervals for a fit that has just replaced another, from its errors on the newest samples."""

from typing import NamedTuple

import numpy as np

from rillfit.arrays import Floats, as_design
from rillfit.model.model import Model
from rillfit.model.retained import sparse_rows
from rillfit.model.runs import Run, newest
from rillfit.scoring.outcome import Outcome
from rillfit.scoring.scores import Scores

CALIBRATING_ROWS = 1000  # as far back as the tracked widths remember
# As a share of the usual error. Below it, widths from errors that were served are the better ones.
MATERIAL_CHANGE = 0.1


class Standing(NamedTuple):
    """A model's fit, to compare with a later one."""

    weights: Floats
    noise: float  # NaN without a summary

    @classmethod
    def of(cls, model: Model) -> "Standing":
        live = (summary := model.learner.summary()) and summary.live
        noise = np.sqrt(live.misfit / max(live.tally.weight, 1e-300)) if live else np.nan
        return cls(model.learner.weights().copy(), float(noise))

    def has_changed(self, model: Model) -> bool:
        if not (summary := model.learner.summary()):
            return not model.learner.fleet()  # a fleet's intervals follow each member's own errors
        now, live = Standing.of(model), summary.live
        moves = live.triangle()[:, :-1] @ (now.weights - self.weights)
        moved = np.linalg.norm(moves) / np.sqrt(max(live.tally.weight, 1e-300))
        return bool(max(moved, abs(now.noise - self.noise)) > MATERIAL_CHANGE * now.noise)


def recalibrate(model: Model, runs: list[Run]) -> None:
    rows, summary = sparse_rows(model, newest(runs, CALIBRATING_ROWS)), model.learner.summary()
    fitted = summary.live.tally.count if summary else model.learned
    terms = summary.live.tally.rank if summary else model.layout.width
    # Past a horizon of 1 the widths are learned alike, and soonest at 2.
    trial = Scores(min(model.settings.horizon, 2), model.scores.noise)
    trial.grow(model.layout.width)
    if len(rows.targets) and fitted > 2 * terms:
        design = as_design(rows.x)
        predictions, spreads, dof = model.learner.predict(design)
        sound = ~model.rejections.among(rows.numbers)
        # A fit's errors on its own samples are this much smaller than those to come.
        errors = (rows.targets - predictions)[sound] * fitted / (fitted - terms)
        outcomes = Outcome.many(len(errors))
        outcomes["ahead"] = outcomes["slow"] = rows.targets[sound] - errors
        outcomes["spread"], outcomes["dof"], outcomes["weight"] = spreads[sound], dof, 1.0
        outcomes["bend"] = 1.0 - model.learner.power()
        trial.record(1, design.where(sound), rows.targets[sound], outcomes)
    elif not trial.noise.modelled:
        return
    model.scores.calibrate_as(trial)
