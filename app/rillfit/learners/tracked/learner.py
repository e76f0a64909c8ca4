"""A learner with a drifting correction. `steps` has the method."""

import numpy as np

from rillfit import limits
from rillfit.arrays import Design, Floats, as_sparse
from rillfit.design.layout import ColumnFacts
from rillfit.learners.mixer import Mixer
from rillfit.learners.protocol import NO_TRAIL, Adoption, Learner, Predicted, Summary, Wrapper
from rillfit.learners.rows import Examples, dots
from rillfit.learners.tracked.aging import AGES, Aging, age_rows
from rillfit.learners.tracked.filters import FILTERS, SPEEDS, Bank, prior_variance
from rillfit.learners.tracked.inputs import FIRST_COLUMN, LAGS, Input
from rillfit.learners.tracked.steps import BLEND, FIRST_REGRET, Tracker, Usual, track_rows
from rillfit.ring import Ring, newest
from rillfit.scoring.outcome import Outcome
from rillfit.scoring.promise import pace_at
from rillfit.state import Records, widened

NOT_LATE = np.empty((0, FILTERS + 2))
MARGIN = 0.3  # for a late correction. More gives up real gains; less follows stale errors.


class Tracked(Wrapper):
    kind, version = "tracker", 2
    stored = ("usual", "mixer", "inputs", "bank", "corrections", "lags", "aging", "stale")
    most_columns = limits.AUTO_COLUMNS

    def __init__(self, inner: Learner) -> None:
        super().__init__(inner)
        self._clear(0)
        self._late = NOT_LATE

    def grow(self, facts: ColumnFacts) -> None:
        self.inner.grow(facts)
        self._widen(len(facts.penalised))

    def learn(self, examples: Examples, trail: Floats = NO_TRAIL) -> Records[Outcome]:
        outcomes, size = self.inner.learn(examples, trail), len(self.inputs)
        tracker = Tracker(
            usual=self.usual,
            mixer=self.mixer,
            inputs=self.inputs,
            bank=self.bank,
            corrections=self.corrections,
            lags=self.lags,
            aging=self.aging,
            stale=self.stale,
            intercept=self.options.intercept and size > FIRST_COLUMN,
            screened=self.options.robust,
            late=self._late[: len(outcomes)],
            values=np.empty(size),
            gain=np.empty(size),
            proposals=np.empty(FILTERS + 1),
        )
        track_rows(tracker, examples, outcomes)
        self._late = self._late[len(outcomes) :]
        return outcomes

    def proposals(self, design: Design) -> Floats:
        """The base's prediction, then each filter's correction."""
        slopes = newest(self.corrections)[:BLEND]
        x = as_sparse(design, len(self.inputs) - FIRST_COLUMN)
        base = self.inner.predict(design).values[:, None]
        return np.hstack([base, base * slopes[:, 0] + x @ slopes[:, 1:].T])

    def recall(self, proposals: Floats, delays: Floats) -> None:
        """A late correction must be right by a margin, and errors that overlap count for less."""
        if proposals.shape[1] == FILTERS + 1:  # or else they were made under other settings
            paces = pace_at(delays)
            self._late = np.ascontiguousarray(np.column_stack([proposals, paces]))
            self._late[:, 1:-1] *= 1.0 + MARGIN * (1.0 - paces)[:, None]

    def weights(self) -> Floats:
        """For predicting `horizon` rows on."""
        base, blend = self.inner.weights(), newest(self.corrections)[BLEND]
        return np.asarray(base + (blend[0] * base + blend[1:]))

    def predict(self, design: Design) -> Predicted:
        values, spreads, dof = Learner.predict(self, design)  # by its own weights
        if len(design.times):
            base = dots(self.inner.weights(), design)
            age_rows(self.aging, design.times, self.options.horizon, base, (values, spreads))
        return Predicted(values, spreads, dof)

    def spreads_vary(self) -> bool:
        return self.options.timed

    def summary(self) -> Summary | None:
        summary = self.inner.summary()
        return summary and summary._replace(corrected=True)

    def adopt(self, fit: Adoption) -> None:
        self.inner.adopt(fit)
        self._clear(len(fit.active))
        self.inputs["muted"][FIRST_COLUMN:] = ~fit.active

    def shift(self, matrix: Floats) -> None:
        self.inner.shift(matrix)
        muted = self.inputs["muted"]
        self._clear(len(matrix))
        self.inputs["muted"] = muted

    def _clear(self, width: int) -> None:
        horizon, regrets = self.options.horizon, np.append(np.full(FILTERS, FIRST_REGRET), 0.0)
        self.usual, self.inputs = Usual.one(), Input.many(0)
        self.mixer = Mixer(regrets, np.exp(-regrets) / np.exp(-regrets).sum())
        self.bank = Bank(np.zeros((FILTERS, 0)), np.zeros((FILTERS, 0)), np.zeros((FILTERS, 0, 0)))
        self.corrections = Ring.of(np.zeros((horizon, FILTERS + 1, 0)))
        self.lags = Ring.of(np.zeros((horizon, LAGS)))
        self.aging, self.stale = Aging.one(), np.zeros((AGES * self.options.timed, 0))
        self._widen(width)

    def _widen(self, width: int) -> None:
        old, size = len(self.inputs), FIRST_COLUMN + width
        covariances, new = np.zeros((FILTERS, size, size)), np.arange(old, size)
        covariances[:, :old, :old] = self.bank.covariances
        covariances[:, new, new] = [
            [prior_variance(speed, j, self.options.intercept) for j in range(old, size)]
            for speed in SPEEDS
        ]
        coefficients, trends, _ = self.bank
        self.bank = Bank(widened(coefficients, size), widened(trends, size), covariances)
        self.inputs, self.stale = widened(self.inputs, size), widened(self.stale, size - LAGS)
        self.corrections = Ring(
            widened(self.corrections.slots, size - LAGS), self.corrections.turns
        )
