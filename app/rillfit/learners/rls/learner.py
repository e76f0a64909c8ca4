"""Exact recursive least squares, with the summaries of history that refits read."""

import numpy as np

from rillfit.arrays import Design, Floats, Indices, Mask
from rillfit.learners.protocol import Adoption, Merging, Options, Predicted, Summary
from rillfit.learners.rls.forgetting import PerColumn
from rillfit.learners.rls.steps import CHEAP_NULLITY, RlsStep, predict_rows
from rillfit.learners.rows import Examples
from rillfit.learners.stepwise import Stepwise
from rillfit.linalg import solutions
from rillfit.linalg.factor import Factor, absorb_rows, fade
from rillfit.state import Arrays, widened

ABSENT = Factor.blank(-1)


class Rls(Stepwise, Merging):
    """`Summary` says what each factor is. `kept` and `whole` are held only while they differ."""

    kind, version = "rls", 2
    stored = ("live", "kept", "whole", "unfaded", "columns", "seen", "refitted")

    def __init__(self, options: Options) -> None:
        super().__init__(options)
        half_life = options.half_life
        self.decay = 1.0 if half_life is None or half_life == "auto" else 0.5 ** (1 / half_life)
        self.live = Factor.blank(0)
        self.kept = Factor.blank(0) if options.ridge else None
        self.whole = Factor.blank(0) if options.robust else None
        self.unfaded = Factor.blank(0) if self.decay < 1 else None
        self.columns = PerColumn._make(np.zeros(0) for _ in PerColumn._fields)
        self.seen = np.zeros(1, np.int64)
        self.refitted = False
        self._weights: Floats | None = None
        self._warming_up: bool | None = None

    def grow(self, penalised: Mask) -> None:
        old, width = self.live.width, len(penalised)
        self.live = self.live.grown(width)
        self.kept, self.whole, self.unfaded = (
            factor and factor.grown(width) for factor in (self.kept, self.whole, self.unfaded)
        )
        self.columns = PerColumn(
            active=np.append(self.columns.active, np.ones(width - old)),
            metric=solutions.metric_of(penalised, self.options.intercept),
            penalty=np.where(penalised, float(self.options.ridge), 0.0),
            peak=widened(self.columns.peak, width),
            lead=widened(self.columns.lead, width),
        )
        self._penalise(np.arange(width) >= old)

    def load(self, arrays: Arrays) -> None:
        for name in "kept", "whole":
            if f"{name}.upper" in arrays:
                setattr(self, name, Factor.blank(self.live.width))
        super().load(arrays)

    def check(self) -> None:
        super().check()
        if any((factor.upper.diagonal() < 0).any() for factor in self.summary()[:4]):
            raise ValueError("the learner holds a negative sum of squares")

    def begin(self, examples: Examples, revising: bool = False) -> RlsStep:
        self._weights = self._warming_up = None
        width = self.live.width
        return RlsStep(
            live=self.live,
            kept=self.kept or ABSENT,
            whole=ABSENT if revising else self.whole or ABSENT,
            unfaded=self.unfaded or ABSENT,
            columns=self.columns,
            seen=self.seen.copy() if revising else self.seen,
            decay=self.decay,
            intercept=self.options.intercept,
            guarded=self.options.intercept and not self._settled,
            work=np.empty(width + 1),
            nulls=np.empty((CHEAP_NULLITY if self.options.horizon > 1 else 0, width)),
            nulls_of=np.zeros(1, np.int64),
        )

    def weights(self) -> Floats:
        if self._weights is None:
            self._weights = np.empty(self.live.width)
            if self.options.intercept and not self._settled and solutions.is_young(self.live):
                solutions.write_cautious(self.live, 1, self._weights)
            else:
                solutions.write_shortest(self.live, self.columns.metric, self._weights)
        return self._weights

    def predict(self, design: Design) -> Predicted:
        return Predicted(*predict_rows(self.live, self.columns.active, self.weights(), design))

    def models_noise(self) -> bool:
        return self.options.half_life is None

    def warming_up(self) -> bool:
        if self._warming_up is None:
            lone = self.options.intercept and self.live.width > 1 and self.live.tally.rows < 2
            self._warming_up = not self._settled and bool(lone or solutions.is_young(self.live))
        return self._warming_up

    def summary(self) -> Summary:
        kept = self.kept or self.live
        whole, unfaded = self.whole or kept, self.unfaded or kept
        return Summary(self.live, kept, whole, unfaded, int(self.seen[0]), self.weights)

    def adopt(self, fit: Adoption) -> None:
        assert fit.factor
        summary = self.summary()
        self._hold(fit.factor.copy(), summary.kept, summary.whole)
        self.columns.active[:] = fit.active
        self.refitted = True

    def keep_only(self, rows: Floats, weights: Floats, ages: Floats) -> None:
        if self.unfaded:
            self.unfaded = Factor.of_samples(rows, weights)
        kept = Factor.of_samples(rows, weights, self.decay**ages if self.unfaded else 1.0)
        self._hold(self.live, kept, self.summary().whole.copy())

    def restart(self, examples: Examples) -> None:
        ages = np.arange(len(examples.targets) - 1.0, -1, -1)
        self.keep_only(examples.dense(self.live.width), examples.weights, ages)
        summary = self.summary()
        self._hold(summary.kept.copy(), summary.kept, summary.whole)
        self._penalise(np.ones(self.live.width, bool))

    def relearn(self, columns: Indices, row: Examples) -> None:
        freed = np.isin(np.arange(self.live.width), columns)

        def anew(factor: Factor, active: Floats) -> Factor:
            factor = factor.freed(freed)
            sample = Factor.of_samples(row.dense(len(freed)) * np.append(active, 1), row.weights)
            factor.add(sample.triangle(), sample.tally)
            return factor

        self.live = anew(self.live, self.columns.active)
        self.kept, self.unfaded = (
            factor and anew(factor, np.ones(len(freed))) for factor in (self.kept, self.unfaded)
        )
        self._penalise(freed)

    def merge(self, other: Summary, to_own_columns: Floats) -> None:
        if other.whole is not other.kept and not self.whole:  # ours are about to differ too
            self.whole = self.summary().kept.copy()
        pairs = [(self.live, other.kept), (self.kept, other.kept), (self.whole, other.whole)]
        for own, theirs in *pairs, (self.unfaded, other.unfaded):
            if own is None:
                continue
            if self.unfaded and own is not self.unfaded:
                fade(own, max(self.decay**other.seen, 1e-100))
            rows = theirs.triangle() @ to_own_columns
            if own is self.live:
                rows[:, :-1] *= self.columns.active
            own.add(rows, theirs.tally)
        self.seen += other.seen
        self._weights = self._warming_up = None

    @property
    def _settled(self) -> bool:
        """A penalty or a refit gives sound weights, however few the rows."""
        return self.refitted or self.options.ridge > 0

    def _hold(self, live: Factor, kept: Factor, whole: Factor) -> None:
        self.live, self._weights, self._warming_up = live, None, None
        self.kept = kept if self.options.ridge or not kept.equals(live) else None
        self.whole = whole if self.options.robust or not whole.equals(kept) else None

    def _penalise(self, columns: Mask) -> None:
        self._weights = self._warming_up = None
        if self.options.ridge:
            penalties = self.columns.penalty * self.columns.active * columns
            absorb_rows(self.live, np.eye(len(columns), len(columns) + 1), penalties)
