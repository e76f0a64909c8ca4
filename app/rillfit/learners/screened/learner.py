"""A learner behind a screen.

The screen needs a sound fit to begin with, so the first rows are also held, for `probation` to
judge together. A column whose rows keep being rejected has really changed: it is overturned, and
its weight is learned anew.
"""

import numpy as np

from rillfit.arrays import Floats, Indices, as_design, as_sparse
from rillfit.design.layout import ColumnFacts
from rillfit.learners.protocol import NO_TRAIL, Adoption, Summary, Verdicts, Wrapper
from rillfit.learners.rows import NO_EXAMPLES, Examples, changed_columns
from rillfit.learners.screened import probation
from rillfit.learners.screened.steps import MOST_STRIKES, Evidence, Noise, Screen, screen_rows
from rillfit.learners.stepwise import Stepwise
from rillfit.scoring.outcome import Outcome
from rillfit.state import Records, widened


class Screened(Wrapper):
    kind, version = "screen", 2
    stored = ("noise", "columns", "held", "ages", "review_at")
    resizable = ("held", "ages")
    inner: Stepwise

    def __init__(self, inner: Stepwise) -> None:
        super().__init__(inner)
        self.noise, self.columns = Noise.one(), Evidence.many(0)
        self.held, self.ages = NO_EXAMPLES, np.empty(0)  # the rows that have come since each
        self._reviewed: Verdicts | None = None
        self.review_at = probation.FIRST_REVIEW  # a count of held rows; 0 once probation is over

    def grow(self, facts: ColumnFacts) -> None:
        self.inner.grow(facts)
        self.columns = widened(self.columns, len(facts.penalised))

    def check(self) -> None:
        super().check()
        self.held.check(len(self.columns), max(self.review_at, 1))
        longest = 2 * probation.LONGEST_PROBATION
        if not 0 <= self.review_at <= longest or len(self.ages) != len(self.held.targets):
            raise ValueError("the rows on probation are miscounted")

    def models_noise(self) -> bool:
        return self.inner.models_noise()

    def pauses_within(self, rows: int) -> bool:
        return 0 < self.review_at <= len(self.held.targets) + rows

    def second_thoughts(self) -> Verdicts | None:
        verdicts, self._reviewed = self._reviewed, None
        return verdicts

    def learn(self, examples: Examples, trail: Floats = NO_TRAIL) -> Records[Outcome]:
        return self._learn(examples, trail, revising=False)

    def adopt(self, fit: Adoption) -> None:
        self.inner.adopt(fit)
        self._trust_the_fit()

    def merge(self, other: Summary, to_own_columns: Floats) -> None:
        super().merge(other, to_own_columns)
        self._trust_the_fit()

    def shift(self, matrix: Floats) -> None:
        self.inner.shift(matrix)
        self.held = self.held.shifted(matrix)
        self.columns[changed_columns(matrix)] = Evidence.one()

    def _learn(self, examples: Examples, trail: Floats, revising: bool) -> Records[Outcome]:
        count, done = len(examples.targets), 0
        outcomes = Outcome.many(count)
        while done < count:
            some = examples.cut(done, count) if done else examples
            if self.review_at:
                some = some.cut(0, some.until_counted(self.review_at - len(self.held.targets)))
            screen = Screen(self.noise, self.columns, nudges=self.inner.follows_drift)
            inner = self.inner.begin(some, revising)
            taken, overturned = screen_rows(screen, inner, some, outcomes[done:], trail[done:])
            done += taken
            if self._reviewed and not revising:
                self._reviewed.ages[:] += taken
            if self.review_at:
                self.held = self.held.extended(some.cut(0, taken))
                ages = taken - 1.0 - np.flatnonzero(some.weights[:taken])
                self.ages = np.append(self.ages + taken, ages)
            if self.pauses_within(0):
                self._review()
            elif overturned:
                self._overturn(some.cut(taken - 1, taken))
        return outcomes

    def _end_probation(self) -> None:
        self.held, self.ages, self.review_at = NO_EXAMPLES, np.empty(0), 0

    def _trust_the_fit(self) -> None:
        """Nothing is screened without a scale. If no review gave one, a run of strikes may."""
        self._end_probation()
        if not self.noise.scale:
            live = (summary := self.inner.summary()) and summary.live
            variance = live.misfit / max(live.tally.count, 1) if live else 0.0
            self.noise.scale = max(np.sqrt(variance), 1e-100)
            self.columns["accepted"] = MOST_STRIKES

    def _review(self) -> None:
        """Begin again from the rows on probation that prove sound."""
        held, ages, width = self.held, self.ages, len(self.columns)
        sound, unproven, scale = probation.review(held, width, self.options.intercept)
        self.inner.restart(held._replace(weights=held.weights * sound))
        x = as_sparse(held.design, width).copy()
        x.eliminate_zeros()
        if not self.inner.summary():  # it only approaches the fit that the review found
            errors = (held.targets - x @ self.inner.weights()) * np.sqrt(held.weights)
            scale = max(scale, probation.spread_of(errors[sound]))
        self._start_from(x[sound].indices, x[sound].data, int(sound.sum()))
        self.noise.scale = max(scale, 1e-100)
        self._end_probation()
        again = Examples(as_design(x[unproven]), held.targets[unproven], held.weights[unproven])
        sound[unproven] = self._learn(again, NO_TRAIL, revising=True)["rejected"] == 0
        self._reviewed = Verdicts(ages.copy(), ~sound)
        if review_at := probation.next_review(held):
            self.held, self.ages, self.review_at = held, ages, review_at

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
            longest = 0 if self.options.intercept else evidence["strikes"].argmax()
            self._overturn_all(self.columns[int(present[longest])], row)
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
        self.held, self.ages = NO_EXAMPLES, np.empty(0)  # they are from before the change

    def _clear_strikes(self, columns: Indices | slice) -> None:
        for field in "strikes", "log_errors", "overturned":
            self.columns[field][columns] = 0.0
