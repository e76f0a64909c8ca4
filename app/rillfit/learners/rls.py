"""Exact recursive least squares, with the summaries of history that refits read."""

from typing import Self

import msgspec
import numpy as np
from scipy import sparse

from rillfit.arrays import Design, Floats, Mask, as_design, require_shape
from rillfit.learners import probation
from rillfit.learners import rls_steps as steps
from rillfit.learners.horizon import blank_ring, widened
from rillfit.learners.learned import Learned
from rillfit.learners.screen import Screen
from rillfit.learners.traits import ACTIVE, METRIC, PENALTY, TRAITS
from rillfit.linalg import factor as factors
from rillfit.linalg.factor import COUNT, ROWS, TALLIES
from rillfit.linalg.solutions import cautious, is_young, shortest

# Columns outside the norm get a trace of it, to break ties among themselves.
OUTSIDE_NORM = 1e-14
LARGEST = 1e250


class Rls(msgspec.Struct):
    """`stack` holds up to four factors, and only as many as differ.

    The first is live: it predicts, and carries any penalty or refit. `kept` indexes the
    summary of the samples not rejected as outliers, and `whole` that of all samples. Under
    forgetting, the last is a summary of the kept samples that does not forget.
    """

    intercept: bool
    ridge: float
    decay: float
    robust: bool
    stack: Floats
    traits: Floats
    ring: Floats
    screen: Screen
    kept: int = 0
    whole: int = 0
    seen: int = 0
    refitted: bool = False

    @classmethod
    def blank(
        cls, intercept: bool, ridge: float, half_life: float | None, horizon: int, robust: bool
    ) -> Self:
        decay = 0.5 ** (1 / half_life) if half_life else 1.0
        kept = int(ridge > 0)
        whole = kept + robust
        stack = np.zeros((whole + 1 + (decay < 1), *factors.shape(0)))
        traits, ring, screen = np.zeros((TRAITS, 0)), blank_ring(horizon), Screen.blank(robust)
        return cls(intercept, ridge, decay, robust, stack, traits, ring, screen, kept, whole)

    @property
    def width(self) -> int:
        return int(self.traits.shape[1])

    @property
    def live(self) -> Floats:
        live: Floats = self.stack[0]
        return live

    @property
    def warming_up(self) -> bool:
        lone = self.intercept and self.width > 1 and self.live[TALLIES, ROWS] < 2
        return not self.refitted and not self.ridge and (lone or is_young(self.live))

    @property
    def _guarded(self) -> bool:
        return self.intercept and not self.refitted and not self.ridge

    def grow(self, penalised: Mask) -> None:
        """Append columns, zero so far, until there is one for each entry of `penalised`."""
        old, width = self.width, len(penalised)
        self.stack = np.stack([factors.grown(factor, width) for factor in self.stack])
        self.traits = widened(self.traits, width)
        self.traits[ACTIVE, old:] = 1.0
        self.traits[METRIC] = _metric(penalised, self.intercept)
        self.traits[PENALTY] = self.ridge * penalised
        self.ring = widened(self.ring, width)
        self.screen.grow(width)
        self._penalise(np.arange(width) >= old)

    def check(self, width: int, horizon: int) -> None:
        require_shape(self.stack, len(self.stack), *factors.shape(width))
        require_shape(self.traits, TRAITS, width)
        require_shape(self.ring, len(blank_ring(horizon)), width)
        self.screen.check(width)
        numbers = self.stack, self.traits, self.screen.state, self.screen.record, self.screen.held
        if len(self.stack) > 4 or not all((np.abs(part) < LARGEST).all() for part in numbers):
            raise ValueError("the learner holds a number that no samples could give")
        if (self.stack[:, :-2].diagonal(axis1=1, axis2=2) < 0).any():
            raise ValueError("the learner holds a negative sum of squares")
        summaries = len(self.stack) - (self.decay < 1)
        if not (0 <= self.kept <= self.whole < summaries and 0 < self.decay <= 1 <= self.seen + 1):
            raise ValueError("the learner's summaries are misnumbered")

    def learn(self, design: Design, targets: Floats, weights: Floats) -> Learned:
        learned = Learned(*self._learn(design, targets, weights, self.ring))
        self.seen += len(targets)
        return learned

    def weights(self) -> Floats:
        solution = np.empty(self.width)
        if self._guarded and is_young(self.live):
            cautious(self.live, 1, solution)
        else:
            shortest(self.live, self.traits[METRIC], solution)
        return solution

    def predict(self, design: Design, weights: Floats) -> tuple[Floats, Floats, float]:
        """x·weights, its standard error as a prediction, and the degrees of freedom."""
        return steps.predict_rows(self.live, self.traits, weights, *design)

    def without(self, dropped: Mask, weights: Floats) -> tuple[Floats, float]:
        """The fit nearest to `weights` that lacks some columns, and the variance it loses."""
        rows = factors.triangle(self.live)[:-1]
        rows[:, -1] = rows[:, :-1] @ (weights * dropped)
        rows[:, :-1] *= ~dropped
        reduced = factors.standing_for(rows, self.live[TALLIES])
        stand_in = np.empty(self.width)
        shortest(reduced, self.traits[METRIC], stand_in)
        lost = reduced[self.width, self.width] / reduced[TALLIES, factors.WEIGHT]
        return weights * ~dropped + stand_in, lost

    def summary(self, include_outliers: bool) -> Floats:
        summary: Floats = self.stack[self.whole if include_outliers else self.kept]
        return summary

    def adopt(self, live: Floats, active: Mask) -> None:
        """Go on learning from a refit's factor, on its active columns."""
        self._restack(live, self.stack[self.kept], self.stack[self.whole], self.stack[-1])
        self.traits[ACTIVE] = active
        self.refitted = True
        self.screen.end_probation()

    def keep_only(self, rows: Floats, weights: Floats, ages: Floats) -> None:
        """Make these rows of [X y] the summary of the kept samples."""
        memory = factors.of_samples(rows, weights)
        kept = self.faded_factor(rows, weights, ages) if self.decay < 1 else memory
        self._restack(self.live, kept, self.stack[self.whole], memory)

    def faded_factor(self, rows: Floats, weights: Floats, ages: Floats) -> Floats:
        fading = self.decay**ages
        factor = factors.of_samples(rows, weights * fading)
        factor[TALLIES, COUNT] = fading @ (weights > 0)
        return factor

    def merge(self, other: "Rls", to_own_columns: Floats) -> None:
        """Add another learner's history; the matrix maps its rows of [X y] to ours."""
        if other.whole != other.kept and self.whole == self.kept:  # they are about to differ
            self.whole += 1
            self.stack = np.insert(self.stack, self.whole, self.stack[self.kept], axis=0)
        sources = {self.whole: other.whole, self.kept: other.kept, 0: other.kept}
        if self.decay < 1:
            sources[len(self.stack) - 1] = -1 if other.decay < 1 else other.kept
        for own, source in sources.items():
            factor, theirs = self.stack[own], other.stack[source]
            if self.decay < 1 and own < len(self.stack) - 1:
                factors.fade(factor, max(self.decay**other.seen, 1e-100))
            rows = factors.triangle(theirs) @ to_own_columns
            if own == 0:
                rows[:, :-1] *= self.traits[ACTIVE]
            factors.absorb_rows(factor, rows, np.ones(len(rows)))
            factor[TALLIES, : factors.RANK] += theirs[TALLIES, : factors.RANK]
        self.seen += other.seen
        self.ring = np.roll(self.ring, other.seen, axis=0)
        self.screen.end_probation()

    def _restack(self, live: Floats, kept: Floats, whole: Floats, memory: Floats) -> None:
        stack = [live]
        if not np.array_equal(kept, live) or self.ridge:
            stack.append(kept)
        self.kept = len(stack) - 1
        if not np.array_equal(whole, kept) or self.robust:
            stack.append(whole)
        self.whole = len(stack) - 1
        self.stack = np.stack([*stack, memory] if self.decay < 1 else stack)

    def _penalise(self, columns: Mask) -> None:
        if self.ridge:
            penalties = self.traits[PENALTY] * self.traits[ACTIVE] * columns
            factors.absorb_rows(self.live, np.eye(self.width, self.width + 1), penalties)

    def _learn(self, design: Design, targets: Floats, weights: Floats, ring: Floats) -> Floats:
        out, done, screen = np.empty((steps.OUTPUTS, len(targets))), 0, self.screen
        while done < len(targets):
            done, due = steps.learn_rows(
                self.stack, self.traits, ring, screen.state, screen.record, screen.held,
                *design, targets, weights, out, done, self.seen, self.decay,
                self.whole if self.robust else -1, self._guarded, self.intercept,
            )  # fmt: skip
            if screen.review_due:
                self._review()
            elif due:
                row, entries = np.zeros(self.width + 1), slice(*design.starts[done - 1 : done + 1])
                row[design.columns[entries]], row[-1] = design.values[entries], targets[done - 1]
                self._overturn(row, weights[done - 1])
        return out

    def _review(self) -> None:
        """Begin again from the rows on probation that prove sound."""
        held, whole = self.screen.held, self.stack[self.whole].copy()
        sound, unproven, scale = probation.review(held, self.intercept)
        ages = np.arange(len(held) - 1.0, -1, -1)
        self.keep_only(held[sound, :-1], held[sound, -1], ages[sound])
        self._restack(self.stack[self.kept], self.stack[self.kept], whole, self.stack[-1])
        self._penalise(np.ones(self.width, bool))
        self.screen.start_from(held[sound, :-2], scale)
        self.screen.end_probation()
        if len(again := held[unproven]):
            design = as_design(sparse.csr_array(again[:, :-2]))
            self._learn(design, again[:, -2].copy(), again[:, -1].copy(), self.ring[:0])
            self.stack[self.whole] = whole
        self.screen.held = probation.extended(held)

    def _overturn(self, row: Floats, weight: float) -> None:
        """Learn the weights of the columns that have changed from this row of [x y] on."""
        columns = self.screen.overturn(row[:-1], self.intercept)
        if not columns.any():
            return
        for which in set(range(len(self.stack))) - {self.whole}:
            factor = self.stack[which]
            factor[:] = factors.freed(factor, columns)
            active = self.traits[ACTIVE] if which == 0 else np.ones(self.width)
            factors.absorb(factor, row * np.append(active, 1.0), weight)
            factor[TALLIES, : factors.RANK] += 1.0, 1.0, weight, np.log(weight)
        self._penalise(columns)


def shortest_solution(factor: Floats, penalised: Mask, intercept: bool) -> Floats:
    solution = np.empty(len(penalised))
    shortest(factor, _metric(penalised, intercept), solution)
    return solution


def _metric(penalised: Mask, intercept: bool) -> Floats:
    metric = np.where(penalised, 1.0, OUTSIDE_NORM)
    metric[:intercept] = 0.0
    return metric
