"""`transform`: a learner of the target's root or logarithm, which answers in the user's units."""

from collections.abc import Callable, Iterator
from typing import Annotated

import numpy as np

from rillfit.arrays import Design, Floats
from rillfit.compiled import inlined, uncounted
from rillfit.design.layout import ColumnFacts
from rillfit.learners.protocol import (
    NO_TRAIL,
    Adoption,
    Learner,
    Options,
    Predicted,
    Summary,
    Verdicts,
    Wrapper,
    merging,
)
from rillfit.learners.ranges import take
from rillfit.learners.rows import Examples
from rillfit.learners.scales import (
    POWERS,
    Scale,
    follow,
    forward,
    mean_and_slope,
    unscaled,
    usual_residual,
)
from rillfit.linalg.factor import target_variance
from rillfit.scoring.outcome import Outcome
from rillfit.state import Part, Record, Records

# In widths of the learned range. A user who names the scale means a trend on it to go on.
NAMED_REACH, CHOSEN_REACH = 1.0, 0.25
# Another scale takes over once its errors are smaller by so many standard errors. Fewer would
# follow chance; and the memory, in rows, is how soon a stream that changes gets another scale.
PROOF, FEWEST_ROWS, MEMORY = 2.5, 15.0, 2_000.0
SETTLED_ERRORS = 30.0  # what the residuals of a refit or merge count for


class Contest(Record):
    """Of each scale against the chosen one."""

    chosen: int
    pinned: bool  # a refit has changed the chosen fit, which the others have not had
    rows: float
    usual: float  # the mean absolute error
    gains: Annotated[Floats, len(POWERS)]
    squares: Annotated[Floats, len(POWERS)]


class Scaled(Wrapper):
    """Under "auto" it holds a learner for each scale, and `inner` is the one that is served."""

    kind = "scale"
    stored = ("scales", "contest")

    def __init__(self, options: Options, make_inner: Callable[[], Learner]) -> None:
        names = list(POWERS) if options.transform == "auto" else [str(options.transform)]
        self.learners = [make_inner() for _ in names]
        self.options, self.scales, self.contest = options, Scale.many(len(names)), Contest.one()
        self.scales["power"] = [POWERS[name] for name in names]
        self.scales["keeps_sign"] = True
        self.scales["reach"] = CHOSEN_REACH if options.transform == "auto" else NAMED_REACH
        self.scales["memory"] = 0.0 if self.inner.models_noise() else MEMORY / 10

    @property
    def inner(self) -> Learner:  # type: ignore[override]
        return self.learners[self.contest.chosen]

    def check(self) -> None:
        super().check()
        if not 0 <= self.contest.chosen < len(self.learners):
            raise ValueError("the chosen scale is out of range")

    def parts(self) -> Iterator[Part]:
        for learner in self.learners:
            yield from learner.parts()
        yield self

    def grow(self, facts: ColumnFacts) -> None:
        for learner in self.learners:
            learner.grow(facts)

    def shift(self, matrix: Floats) -> None:
        for learner in self.learners:
            learner.shift(matrix)

    def models_noise(self) -> bool:
        return self.inner.models_noise()

    def spreads_vary(self) -> bool:
        return True

    def power(self) -> float:
        return float(self.scales[self.contest.chosen].power)

    def scaled(self, targets: Floats) -> Floats:
        out, scale = np.empty(len(targets)), self.scales[self.contest.chosen]
        _write_targets(scale, np.array(targets), np.zeros(len(targets)), out)
        return out

    def unscaled(self, centres: Floats) -> tuple[Floats, Floats]:
        return unscaled(self.scales[self.contest.chosen], centres)

    def predict(self, design: Design) -> Predicted:
        centres, spreads, dof = self.inner.predict(design)
        means, slopes = self.unscaled(centres)
        if not self.models_noise():
            usual = usual_residual(self.scales[self.contest.chosen])
            spreads = usual * (spreads if self.inner.spreads_vary() else np.ones(len(means)))
        return Predicted(means, spreads * slopes, dof)

    def learn(self, examples: Examples, trail: Floats = NO_TRAIL) -> Records[Outcome]:
        each = []
        for which, learner in enumerate(self.learners):
            targets, weights = np.empty(len(examples.targets)), examples.weights.copy()
            scale = Scale.many(1)  # a copy, as the range must grow again row by row below
            scale[0] = self.scales[which]
            _write_targets(scale[0], examples.targets, weights, targets)
            outcomes = learner.learn(Examples(examples.design, targets, weights), trail)
            if not learner.spreads_vary():
                outcomes["spread"] = 1.0
            _unscale(self.scales[which], learner.models_noise(), targets, weights, outcomes)
            each.append(outcomes)
        if len(each) > 1:
            _choose(self.contest, examples.targets, (each[0], each[1], each[2]))
        return each[0]

    def proposals(self, design: Design) -> Floats:
        return np.hstack([learner.proposals(design) for learner in self.learners])

    def recall(self, proposals: Floats, delays: Floats) -> None:
        shares = np.array_split(proposals, len(self.learners), axis=1)
        for learner, own in zip(self.learners, shares, strict=True):
            learner.recall(own, delays)

    def second_thoughts(self) -> Verdicts | None:
        return [learner.second_thoughts() for learner in self.learners][self.contest.chosen]

    def adopt(self, fit: Adoption) -> None:
        changes = not np.allclose(fit.weights, self.inner.weights(), rtol=1e-6, atol=1e-12)
        self.inner.adopt(fit)
        if changes:
            self.contest.pinned = True
            self._follow_summary()

    def merge(self, other: Summary, to_own_columns: Floats) -> None:
        merging(self.inner).merge(other, to_own_columns)
        scale, whole = self.scales[self.contest.chosen], other.whole
        if whole.tally.weight:  # their range is not known, so three deviations stand for it
            reach = 3.0 * np.sqrt(max(target_variance(whole, True), 0.0))
            for end in (-reach, reach) if self.options.intercept else (0.0, 3.0 * reach):
                take(scale, whole.upper[0, -1] * self.options.intercept + end)
        self._follow_summary()

    def _follow_summary(self) -> None:
        """The residuals so far were another fit's. Take the new one's for normal."""
        scale, summary = self.scales[self.contest.chosen], self.inner.summary()
        if summary and summary.live.tally.weight:
            scale.square = summary.live.misfit / summary.live.tally.weight
            scale.growth = np.expm1(min(scale.square / 2, 5.0))
        scale.errors = SETTLED_ERRORS


@uncounted
def _write_targets(scale: Scale, targets: Floats, weights: Floats, out: Floats) -> None:
    """Rows with a weight widen the scale's range. A logarithm passes over zeros that come first."""
    for row in range(len(targets)):
        out[row] = forward(scale, targets[row])
        if scale.power == 0.0 and not (targets[row] > 0.0 or scale.count):
            weights[row] = 0.0
        if weights[row] > 0.0:
            take(scale, out[row])


@uncounted
def _unscale(
    scale: Scale, modelled: bool, targets: Floats, weights: Floats, outcomes: Records[Outcome]
) -> None:
    for row in range(len(outcomes)):
        outcome, centre = outcomes[row], outcomes[row].ahead
        outcome.ahead, slope = mean_and_slope(scale, centre)
        outcome.spread *= slope if modelled else slope * usual_residual(scale)
        outcome.prediction = mean_and_slope(scale, outcome.prediction)[0]
        outcome.slow = mean_and_slope(scale, outcome.slow)[0]
        outcome.bend = 1.0 - scale.power
        if outcome.weight > 0.0:
            follow(scale, targets[row], centre)
        elif weights[row] > 0.0:
            take(scale, targets[row])


@uncounted
def _choose(
    contest: Contest,
    targets: Floats,
    each: tuple[Records[Outcome], Records[Outcome], Records[Outcome]],
) -> None:
    """Leave the chosen scale's outcomes in the first of the three."""
    for row in range(len(targets)):
        chosen = contest.chosen
        served = each[chosen][row]
        error = abs(targets[row] - served.ahead)
        if served.weight > 0.0 and error < np.inf and not contest.pinned:
            contest.rows += 1.0
            rate = max(2.0 / (contest.rows + 1.0), 1.0 / MEMORY)
            contest.usual += rate * (error - contest.usual)
            for which in range(len(each)):
                _compare(contest, which, error - abs(targets[row] - each[which][row].ahead), rate)
            _crown(contest)
        each[0][row] = served


@inlined
def _compare(contest: Contest, which: int, gain: float, rate: float) -> None:
    known = abs(gain) < np.inf and contest.usual
    gain = min(max(gain / contest.usual, -3.0), 3.0) if known else 0.0
    contest.gains[which] = (1.0 - rate) * contest.gains[which] + gain
    contest.squares[which] = (1.0 - rate) ** 2 * contest.squares[which] + gain * gain


@inlined
def _crown(contest: Contest) -> None:
    best = contest.chosen
    for which in range(len(contest.gains) if contest.rows >= FEWEST_ROWS else 0):
        proven = contest.gains[which] > PROOF * np.sqrt(contest.squares[which])
        if proven and contest.gains[which] > contest.gains[best]:
            best = which
    if best != contest.chosen:
        contest.chosen = best
        contest.gains[:] = contest.squares[:] = 0.0
