"""`shape: "auto"`: curves, calendar effects and interactions that the data choose.

A choice starts at a set count of rows, and runs on a thread. At a set later count the new shape
learns the rows that came meanwhile, and takes over if it predicted them no worse. So the model
depends on the rows alone, and not on when the thread ran.
"""

from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial

import numpy as np

from rillfit import limits
from rillfit.arrays import Design, Floats
from rillfit.design.layout import ColumnFacts
from rillfit.learners.guarded.learner import Guarded
from rillfit.learners.protocol import NO_TRAIL, Learner, Options, Predicted
from rillfit.learners.rows import Examples
from rillfit.learners.scales import unscaled
from rillfit.learners.shaped.choice import Choice, choose
from rillfit.learners.shaped.drift import Drift, Served
from rillfit.learners.shaped.effects import Effects
from rillfit.learners.shaped.fit import Fit, half_life_of, unnoted
from rillfit.learners.shaped.inputs import Inputs
from rillfit.learners.shaped.rare import RareLevels
from rillfit.learners.shaped.scaling import on_scale
from rillfit.learners.shaped.steps import FEWEST_RESIDUALS, Notes
from rillfit.learners.shaped.store import Rows, Store
from rillfit.scoring.outcome import Outcome
from rillfit.state import Arrays, Part, Records

GROWTH = 0.25  # between choices. Less keeps the shape fresher, and spends more time choosing.
# A choice is dear once there are so many rows. If it cuts the error by less than this share, the
# next waits for this growth instead; unless the model forgets, and so expects change.
MANY_ROWS, LEAST_GAIN, SETTLED_GROWTH = 4096, 0.02, 1.0
# The trial, as a share of the rows between choices. More judges better and leaves the thread more
# time, but keeps a better shape waiting.
TRIAL = 0.4
FIRST_TRIAL = 64  # with fewer rows a choice is quick, and is adopted at once
FEWEST_BETWEEN = 256  # rows between choices, however short the half-life
ROWS_AT_ONCE = 1024  # bounds the memory that a batch takes

_chooser = ThreadPoolExecutor(1, "shape")


class Shaping(Learner):
    kind = "shaped"
    stored = ("earlier_choice", "last_choice", "next_choice", "adoption", "chosen_from")

    def __init__(self, options: Options) -> None:
        super().__init__(options)
        self.inputs, self.store, self.fit = Inputs(), Store(), Fit(options)
        self.rare = RareLevels(half_life_of(options))
        self.drift = Drift(options) if options.half_life == "auto" else None
        self.earlier_choice, self.last_choice, self.next_choice = 0, 0, 1  # as counts of rows
        self.adoption = 0  # the count at which the last choice is judged, until it has been
        self.chosen_from = 0  # how many of the stored rows it reads
        self._choice: Future[Choice] | None = None
        self._effects: Effects | None = None

    @property
    def seen(self) -> int:
        return int(self.fit.posterior.footing.seen)

    def parts(self) -> Iterator[Part]:
        yield from (self.store, self.fit, self.rare)
        if self.drift:
            yield from (self.drift, self.drift.tracked)
        yield self

    def load(self, arrays: Arrays) -> None:
        super().load(arrays)
        self.fit.check_against(len(self.inputs.all), len(self.inputs.wiring.inputs))
        self._follow()

    def check(self) -> None:
        sound = 0 <= self.earlier_choice <= self.last_choice <= self.seen
        sound &= self.seen < self.next_choice <= self.seen + 2**16
        if self.adoption:
            tried = self.store.count - self.chosen_from
            sound &= self.seen < self.adoption < self.next_choice and self.chosen_from > 0
            sound &= tried == self.seen - self.last_choice
        if not sound:
            raise ValueError("its choices of shape are miscounted")

    def grow(self, facts: ColumnFacts) -> None:
        assert facts.sources
        self.inputs.grow(facts.sources)
        if self.store.rows.table.shape[1] < len(self.inputs.all):
            self.store.grow(self.inputs.wiring.blanks)
            self._effects = None
        self._follow()

    def learn(self, examples: Examples, trail: Floats = NO_TRAIL) -> Records[Outcome]:
        count, start = len(examples.targets), 0
        if count <= self._until_pause():
            return self._learn(examples)
        outcomes = Outcome.many(count)
        while start < count:
            stop = min(start + self._until_pause(), count)
            outcomes[start:stop], start = self._learn(examples.cut(start, stop)), stop
        return outcomes

    def predict(self, design: Design) -> Predicted:
        served = self._without_drift(design)
        predicted = self.drift.corrected(design, served) if self.drift else served.predicted
        self._keep_sign(predicted.values)
        return predicted

    def proposals(self, design: Design) -> Floats:
        if not self.drift:
            return super().proposals(design)
        return self.drift.proposals(design, self._without_drift(design))

    def recall(self, proposals: Floats, delays: Floats) -> None:
        if self.drift:
            self.drift.tracked.recall(proposals, delays)

    def weights(self) -> Floats:
        """Of the plain fit, as of the choice that is in use."""
        columns, slopes = self.fit.slopes.T
        width = len(self.inputs.wiring.inputs)
        return np.asarray(np.bincount(columns.astype(int), slopes, width), float)

    def effects(self) -> Effects | None:
        if not self._effects and self.seen:
            rows = self.store.rows
            judged = rows.numbers < (self.earlier_choice if self.adoption else self.last_choice)
            self._effects = Effects(self.fit, self.inputs, self.rare, rows.table[judged])
        return self._effects

    def power(self) -> float:
        return self.fit.power

    def scaled(self, targets: Floats) -> Floats:
        return on_scale(targets, self.power())

    def unscaled(self, centres: Floats) -> tuple[Floats, Floats]:
        return unscaled(self.fit.posterior.scale, centres)

    def spreads_vary(self) -> bool:
        return True

    def warming_up(self) -> bool:
        return self.seen <= FEWEST_RESIDUALS

    def pauses_within(self, rows: int) -> bool:
        due = self.adoption or (self.next_choice if self.seen < FIRST_TRIAL else np.inf)
        return self.seen + rows >= due or rows >= self.fit.until_fade()

    def _until_pause(self) -> int:
        return min((self.adoption or self.next_choice) - self.seen, ROWS_AT_ONCE)

    def _follow(self) -> None:
        self.rare.follow(self.inputs.wiring, self.fit.basis)
        if self.drift:
            self.drift.follow(self.inputs, self.fit)

    def _keep_sign(self, predictions: Floats) -> None:
        """A correction may overshoot 0, which no target has."""
        if (self.drift or self.rare.any) and self.power() < 1.0:
            np.maximum(predictions, 0.0, out=predictions)

    def _notes(self, rows: int) -> Notes:
        return self.drift.notes(rows) if self.drift else unnoted(rows)

    def _without_drift(self, design: Design) -> Served:
        table, notes = self.inputs.table(design), self._notes(len(design.starts) - 1)
        means, spreads = self.fit.predict(table, notes)
        self.rare.correct(design, means, spreads)
        dof = max(self.fit.posterior.footing.residuals, 1.0)
        return Served(table, Predicted(means, spreads, dof), notes.shares)

    def _learn(self, examples: Examples) -> Records[Outcome]:
        """No choice is due before the last of these rows."""
        if self.power() == 0.0 and not self.seen:  # a logarithm passes over zeros that come first
            examples = examples._replace(weights=examples.weights * (examples.targets > 0.0))
        design, targets, weights = examples
        table, notes, first = self.inputs.table(design), self._notes(len(targets)), self.seen
        outcomes, seen = self.fit.learn(table, targets, weights, notes), self.seen
        numbers = np.cumsum(weights > 0, dtype=np.float64) + (first - 1)
        rows = Rows(table, numbers, targets, weights, notes.trusts, outcomes["prediction"])
        self.store.add(rows if seen - first == len(targets) else rows.at(weights > 0))
        self.rare.learn(examples, first, outcomes)
        if self.drift:
            self.drift.learn(examples, table, notes.shares, outcomes)
        self._keep_sign(outcomes["ahead"])
        if seen == self.next_choice:
            self._schedule()
        if seen == self.adoption > 0:
            self._judge()
        elif self.adoption and not self._choice:
            self._choice = _chooser.submit(self._choosing())
        return outcomes

    def _schedule(self) -> None:
        seen, between = self.seen, self._between(GROWTH * self.seen)
        self.earlier_choice, self.last_choice = self.last_choice, seen
        self.next_choice, self.chosen_from = seen + between, self.store.count
        self.adoption = seen + (int(TRIAL * between) if seen >= FIRST_TRIAL else 0)

    def _between(self, wanted: float) -> int:
        memory = max(2 * half_life_of(self.options), FEWEST_BETWEEN)
        return int(min(wanted + 1, memory, self.store.rows.recent_limit()))

    def _choosing(self) -> "partial[Choice]":
        rows = self.store.rows.at(slice(self.chosen_from))
        since = self.last_choice - self.earlier_choice
        return partial(choose, tuple(self.inputs.all), rows, self.fit, since)

    def _judge(self) -> None:
        if self._choice and not self._choice.cancel():
            kept, older, fit = self._choice.result()
        else:  # it need not wait behind other models' choices
            kept, older, fit = self._choosing()()
        tried = self.store.rows.at(slice(self.chosen_from, None))
        self.fit.older, self.adoption = older, 0
        self._choice = self._effects = None
        absolute, squared = _gains(fit, tried) if fit else (-1.0, -1.0)
        if fit and max(absolute, squared) >= 0.0:
            self.fit = fit
            self._follow()
        if self.last_choice >= MANY_ROWS and absolute < LEAST_GAIN and not self.options.half_life:
            later = self.last_choice + self._between(SETTLED_GROWTH * self.last_choice)
            self.next_choice = max(self.next_choice, later)
        self.store.rows = kept
        self.store.grow(self.inputs.wiring.blanks)
        self.store.add(tried)


def _gains(fit: Fit, tried: Rows) -> tuple[float, float]:
    """Has it learn its trial's rows; gives the shares of absolute and squared error it saves."""
    if not len(tried.targets):
        return 0.0, 0.0
    notes, weights = unnoted(len(tried.targets)), tried.weights
    predictions = fit.learn(tried.table, tried.targets, weights, notes)["prediction"]
    if fit.options.robust:
        weights = weights * np.maximum(tried.trusts, notes.trusts) ** 2
    new, old = np.abs(tried.targets - predictions), np.abs(tried.targets - tried.served)
    absolute, squared = (weights @ (old**k - new**k) / (weights @ old**k or 1.0) for k in (1, 2))
    return float(absolute), float(squared)


class Shaped(Guarded):
    complete = transforms = True
    most_columns = limits.SGD_COLUMNS

    def __init__(self, options: Options) -> None:
        super().__init__(partial(Shaping, options))

    def models_noise(self) -> bool:
        return self.options.half_life is None
