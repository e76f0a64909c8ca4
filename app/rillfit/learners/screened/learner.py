"""A learner behind a screen.

The screen needs a sound fit to begin with, so the first rows are also held, for `probation` to
judge together. A column whose rows keep being rejected has really changed: it is overturned, and
its weight is learned anew.
"""

import numpy as np

from rillfit.arrays import Floats, Indices, Mask, as_design, as_sparse
from rillfit.learners.protocol import NO_TRAIL, Adoption, Summary, Wrapper
from rillfit.learners.rows import Examples
from rillfit.learners.screened import probation
from rillfit.learners.screened.steps import MOST_STRIKES, Evidence, Noise, Screen, screen_rows
from rillfit.learners.stepwise import Stepwise
from rillfit.scoring.outcome import Outcome
from rillfit.state import Records, widened


class Screened(Wrapper):
    kind, version = "screen", 2
    stored = ("noise", "columns", "held", "review_at")
    resizable = ("held",)
    inner: Stepwise

    def __init__(self, inner: Stepwise) -> None:
        super().__init__(inner)
        self.noise, self.columns = Noise.one(), Evidence.many(0)
        self.held = probation.NO_EXAMPLES
        self.review_at = probation.FIRST_REVIEW  # a count of held rows; 0 once probation is over

    def grow(self, penalised: Mask) -> None:
        self.inner.grow(penalised)
        self.columns = widened(self.columns, len(penalised))

    def check(self) -> None:
        super().check()
        probation.check(self.held, self.review_at, len(self.columns))

    def models_noise(self) -> bool:
        return self.inner.models_noise()

    def pauses_within(self, rows: int) -> bool:
        return 0 < self.review_at <= len(self.held.targets) + rows

    def learn(self, examples: Examples, trail: Floats = NO_TRAIL) -> Records[Outcome]:
        return self._learn(examples, trail, revising=False)

    def adopt(self, fit: Adoption) -> None:
        self.inner.adopt(fit)
        self._end_probation()

    def merge(self, other: Summary, to_own_columns: Floats) -> None:
        super().merge(other, to_own_columns)
        self._end_probation()

    def _learn(self, examples: Examples, trail: Floats, revising: bool) -> Records[Outcome]:
        count, done = len(examples.targets), 0
        outcomes = Outcome.many(count)
        while done < count:
            stop = done + self._until_review(examples.weights[done:])
            some = examples.cut(done, stop) if stop - done < count else examples
            screen = Screen(self.noise, self.columns, nudges=self.inner.follows_drift)
            inner = self.inner.begin(some, revising)
            taken, overturned = screen_rows(screen, inner, some, outcomes[done:], trail[done:])
            done += taken
            if self.review_at:
                self.held = probation.extended(self.held, some.cut(0, taken), len(self.columns))
            if self.pauses_within(0):
                self._review()
            elif overturned:
                self._overturn(some.cut(taken - 1, taken))
        return outcomes

    def _until_review(self, weights: Floats) -> int:
        if not self.review_at:
            return len(weights)
        wanted = self.review_at - len(self.held.targets)
        return min(int(np.searchsorted(np.cumsum(weights > 0), wanted)) + 1, len(weights))

    def _end_probation(self) -> None:
        self.held, self.review_at = probation.NO_EXAMPLES, 0

    def _review(self) -> None:
        """Begin again from the rows on probation that prove sound."""
        held, width = self.held, len(self.columns)
        sound, unproven, scale = probation.review(held, width, self.options.intercept)
        self.inner.restart(held._replace(weights=held.weights * sound))
        x = as_sparse(held.design, width)
        if not self.inner.summary():  # it only approaches the fit that the review found
            errors = (held.targets - x @ self.inner.weights()) * np.sqrt(held.weights)
            scale = max(scale, probation.spread_of(errors[sound]))
        self._start_from(x[sound].indices, x[sound].data, int(sound.sum()))
        self.noise.scale = max(scale, 1e-100)
        self._end_probation()
        again = Examples(as_design(x[unproven]), held.targets[unproven], held.weights[unproven])
        self._learn(again, NO_TRAIL, revising=True)
        if review_at := probation.next_review(held):
            self.held, self.review_at = held, review_at

    def _start_from(self, columns: Indices, values: Floats, rows: int) -> None:
        """Forget all but the non-zeros of these sound rows."""
        self.columns = Evidence.many(width := len(self.columns))
        support = np.bincount(columns, minlength=width)
        means = np.bincount(columns, values, width) / np.maximum(support, 1)
        squares = np.bincount(columns, (values - means[columns]) ** 2, width)
        self.columns["accepted"] = support + MOST_STRIKES * (2 * support > rows)
        self.columns["average"], self.columns["variance"] = means, squares / np.maximum(support, 1)

    def _overturn(self, row: Examples) -> None:
        """Learn the weights of the columns that have changed from this row on."""
        present = np.sort(row.design.columns[row.design.values != 0]).astype(np.int64)
        evidence = self.columns[present]
        struck = evidence["overturned"] != 0.0
        settled = struck & (evidence["accepted"] >= MOST_STRIKES)
        if not struck.any():
            return
        if settled[0] if self.options.intercept else settled.all():
            self._overturn_all(self.columns[int(present[0])], row)
            return
        surprises = evidence["surprise"] * (evidence["accepted"] == 1) + evidence["overturned"]
        self.columns["surprise"][present[struck]] = surprises[struck]
        self.columns["accepted"][present[struck]] = 1.0
        self._clear_strikes(present[struck])
        self.inner.relearn(present[struck], row)

    def _overturn_all(self, first: Evidence, row: Examples) -> None:
        """Try a new level first. If that has just failed, errors are larger than they were."""
        if self.options.intercept and first.accepted >= 2 * MOST_STRIKES:
            first.accepted = MOST_STRIKES
            self.noise.jump += first.overturned
            self.inner.relearn(np.zeros(1, np.int64), row)
        else:
            self.noise.scale = np.exp(first.log_errors / first.strikes) / 2
        self._clear_strikes(slice(None))
        self.held = probation.NO_EXAMPLES  # they are from before the change

    def _clear_strikes(self, columns: Indices | slice) -> None:
        for field in "strikes", "log_errors", "overturned":
            self.columns[field][columns] = 0.0
