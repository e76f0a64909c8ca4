"""One more learner and one more fit. `python -m tests.support.toys serve` serves with them."""

from typing import Literal

import numpy as np
from pydantic import Field
from typing_extensions import TypedDict

from rillfit.arrays import as_sparse
from rillfit.cli.main import app
from rillfit.fits.protocol import Fit, Solution
from rillfit.fits.registry import FITS
from rillfit.learners.protocol import NO_TRAIL, Learner
from rillfit.learners.registry import LEARNERS
from rillfit.scoring.outcome import Outcome
from rillfit.state import widened


class Level(Learner):
    """The intercept follows the mean error. Other weights come only from fits."""

    kind, stored = "level", ("fitted", "total")

    def __init__(self, options):
        super().__init__(options)
        self.fitted, self.total = np.zeros(0), 0.0

    def grow(self, facts):
        self.fitted = widened(self.fitted, len(facts.penalised))

    def learn(self, examples, trail=NO_TRAIL):
        outcomes = Outcome.many(len(examples.targets))
        for index, row in enumerate(as_sparse(examples.design, len(self.fitted)).toarray()):
            guess, weight = row @ self.fitted if self.total else np.nan, examples.weights[index]
            outcome = outcomes[index]
            outcome.prediction = outcome.ahead = outcome.slow = guess
            outcome.spread, outcome.dof, outcome.weight = np.nan, np.nan, weight
            if weight:
                self.total += weight
                error = examples.targets[index] - row @ self.fitted
                self.fitted[0] += weight / self.total * error
            if len(trail):
                trail[index] = self.fitted
        return outcomes

    def weights(self):
        return self.fitted

    def adopt(self, fit):
        self.fitted = fit.weights.copy()


class TrimmedReport(TypedDict):
    n_used: int
    largest_miss: float


class Trimmed(Fit):
    """Least squares without the rows that it first missed most."""

    label, Report, reads = "Trim", TrimmedReport, "rows_to_judge"

    method: Literal["trimmed"] = "trimmed"
    share: float = Field(0.1, ge=0, lt=1, title="Share to trim")

    def solve(self, source):
        xy = source.rows_to_judge().xy
        misses = np.abs(xy[:, -1] - xy[:, :-1] @ np.linalg.lstsq(xy[:, :-1], xy[:, -1])[0])
        report = TrimmedReport(n_used=len(xy), largest_miss=misses.max())
        return Solution(report, outliers=misses > np.quantile(misses, 1 - self.share))


if __name__ == "__main__":
    LEARNERS[Level.kind] = Level
    FITS[Trimmed.name()] = Trimmed
    app()
