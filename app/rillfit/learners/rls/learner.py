"""Exact recursive least squares, with the summaries of history that refits read."""

from typing import ClassVar

import numpy as np

from rillfit.arrays import Design, Floats, Indices, Mask
from rillfit.design.layout import ColumnFacts
from rillfit.learners.protocol import NO_TRAIL, Adoption, Merging, Options, Predicted, Summary
from rillfit.learners.rls.forgetting import Clock, PerColumn
from rillfit.learners.rls.live import CHEAP_NULLITY, LiveFit, learn_plainly, predict_rows
from rillfit.learners.rls.steps import RlsStep
from rillfit.learners.rows import Examples
from rillfit.learners.stepwise import Stepwise
from rillfit.linalg import solutions
from rillfit.linalg.completion import completed, undetermined
from rillfit.linalg.factor import Factor, Tally, absorb_rows, fade
from rillfit.scoring.outcome import Outcome
from rillfit.state import Arrays, Records, widened

ABSENT = Factor(np.zeros((0, 0)), np.zeros(0), np.zeros(0), Tally.one())


class Rls(Stepwise, Merging):
    """`Summary` says what each factor is. `kept` and `whole` are held only while they differ."""

    kind, version = "rls", 2
    stored: ClassVar[tuple[str, ...]] = (
        "live",
        "kept",
        "whole",
        "unfaded",
        "columns",
        "seen",
        "refitted",
        "clock",
    )
    exact = True

    def __init__(self, options: Options) -> None:
        super().__init__(options)
        half_life = options.half_life
        self.decay = 1.0 if half_life is None or half_life == "auto" else 0.5 ** (1 / half_life)
        self.live = Factor.blank(np.zeros(0))
        self.kept = Factor.blank(np.zeros(0)) if options.ridge else None
        self.whole = Factor.blank(np.zeros(0)) if options.robust else None
        self.unfaded = Factor.blank(np.zeros(0)) if self.decay < 1 or options.half_span else None
        self.clock = Clock.one()
        self.columns = PerColumn._make(np.zeros(0) for _ in PerColumn._fields)
        self.seen = np.zeros(1, np.int64)
        self.refitted = False
        self._weights: Floats | None = None
        self._warming_up: bool | None = None

    def grow(self, facts: ColumnFacts) -> None:
        old, width = self.live.width, len(facts.penalised)
        self.live = self.live.grown(facts.grains)
        self.kept, self.whole, self.unfaded = (
            factor and factor.grown(facts.grains)
            for factor in (self.kept, self.whole, self.unfaded)
        )
        self.columns = PerColumn(
            active=np.append(self.columns.active, np.ones(width - old)),
            metric=solutions.metric_of(facts.penalised, self.options.intercept),
            penalty=np.where(facts.penalised, float(self.options.ridge), 0.0),
            brought=widened(self.columns.brought, width),
            usual=widened(self.columns.usual, width),
            lead=widened(self.columns.lead, width),
        )
        self._penalise(np.arange(width) >= old)

    def dump(self) -> Arrays:
        """The grains follow from the layout."""
        return {name: array for name, array in super().dump().items() if "grains" not in name}

    def load(self, arrays: Arrays) -> None:
        grains = self.live.grains
        for name in "kept", "whole":
            if f"{name}.upper" in arrays:
                setattr(self, name, Factor.blank(grains))
        super().load(arrays | {f"{name}.grains": grains for name in Summary._fields[:4]})

    def check(self) -> None:
        super().check()
        if any((factor.upper.diagonal() < 0).any() for factor in self.summary()[:4]):
            raise ValueError("the learner holds a negative sum of squares")

    def learn(self, examples: Examples, trail: Floats = NO_TRAIL) -> Records[Outcome]:
        """Most models need only a small kernel, which is soon compiled and quick to call."""
        if self.unfaded or len(trail):
            return super().learn(examples, trail)
        self._weights = self._warming_up = None
        fit, outcomes = self._live_fit(), Outcome.many(len(examples.targets))
        for factor in filter(None, (self.kept, self.whole)):
            unmasked = fit._replace(factor=factor, active=np.ones(factor.width))
            learn_plainly(unmasked, examples, outcomes)
        learn_plainly(fit, examples, outcomes)
        self.seen[0] += len(outcomes)
        return outcomes

    def begin(self, examples: Examples, revising: bool = False) -> RlsStep:
        self._weights = self._warming_up = None
        return RlsStep(
            live=self._live_fit(),
            kept=self.kept or ABSENT,
            whole=ABSENT if revising else self.whole or ABSENT,
            unfaded=self.unfaded or ABSENT,
            columns=self.columns,
            seen=self.seen.copy() if revising else self.seen,
            decay=self.decay,
            half_span=self.options.half_span or 0.0,
            clock=self.clock,
            nulls=np.empty((CHEAP_NULLITY if self.options.horizon > 1 else 0, self.live.width)),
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
        work, out = np.empty(self.live.width + 1), np.empty((2, len(design.starts) - 1))
        dof = predict_rows(self.live, self.columns.active, self.weights(), design, work, out)
        return Predicted(out[0], out[1], dof)

    def models_noise(self) -> bool:
        return not (self.options.half_life or self.options.half_span)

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

    def shift(self, matrix: Floats) -> None:
        matrix = np.pad(matrix, (0, 1))
        matrix[-1, -1] = 1.0  # the target stays
        self.live = self.live.remade(self.live.triangle() @ matrix)
        self.kept, self.whole, self.unfaded = (
            factor and factor.remade(factor.triangle() @ matrix)
            for factor in (self.kept, self.whole, self.unfaded)
        )
        self.columns.lead[:] = 0.0
        self._weights = self._warming_up = None

    def keep_only(self, rows: Floats, weights: Floats, ages: Floats, whole: bool) -> None:
        def replacing(older: Factor, fading: Floats | float) -> Factor:
            factor = Factor.of_samples(older.grains, rows, weights, fading)
            return factor if whole else completed(factor, undetermined(factor, older))

        summary = self.summary()
        kept = replacing(summary.kept, self.decay**ages if self.unfaded else 1.0)
        self.unfaded = self.unfaded and replacing(self.unfaded, 1.0)
        self._hold(self.live, kept, summary.whole.copy())

    def restart(self, examples: Examples) -> None:
        ages = np.arange(len(examples.targets) - 1.0, -1, -1)
        self.keep_only(examples.dense(self.live.width), examples.weights, ages, whole=True)
        summary = self.summary()
        self._hold(summary.kept.copy(), summary.kept, summary.whole)
        self._penalise(np.ones(self.live.width, bool))

    def relearn(self, columns: Indices, row: Examples) -> None:
        freed = np.isin(np.arange(self.live.width), columns)

        def anew(factor: Factor, active: Floats) -> Factor:
            factor = factor.freed(freed)
            sample = Factor.of_samples(
                self.live.grains, row.dense(len(freed)) * np.append(active, 1), row.weights
            )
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
        left = max(self.decay**other.seen, 1e-100)
        for own, theirs in *pairs, (self.unfaded, other.unfaded):
            if own is None:
                continue
            if self.unfaded and own is not self.unfaded:
                fade(own, left)
            rows = theirs.triangle() @ to_own_columns
            if own is self.live:
                rows[:, :-1] *= self.columns.active
            own.add(rows, theirs.tally)
        self.seen += other.seen
        self.columns.brought[:] = self.live.upper.diagonal()[:-1]
        self._penalise(np.full(self.live.width, 1.0 - left))

    @property
    def _settled(self) -> bool:
        """A penalty or a refit gives sound weights, however few the rows."""
        return self.refitted or self.options.ridge > 0

    def _live_fit(self) -> LiveFit:
        columns, intercept = self.columns, self.options.intercept
        guarded, work = intercept and not self._settled, np.empty(len(self.live.norms))
        return LiveFit(self.live, columns.active, columns.metric, intercept, guarded, work)

    def _hold(self, live: Factor, kept: Factor, whole: Factor) -> None:
        self.live, self._weights, self._warming_up = live, None, None
        self.columns.brought[:] = live.upper.diagonal()[:-1]
        one_sample = self.columns.brought / max(live.tally.count, 1.0)
        np.minimum(self.columns.usual, one_sample, out=self.columns.usual)
        self.kept = kept if self.options.ridge or not kept.equals(live) else None
        self.whole = whole if self.options.robust or not whole.equals(kept) else None

    def _penalise(self, columns: Mask | Floats) -> None:
        """Give each column this share of its penalty."""
        self._weights = self._warming_up = None
        if self.options.ridge:
            penalties = self.columns.penalty * self.columns.active * columns
            absorb_rows(self.live, np.eye(len(columns), len(columns) + 1), penalties)
