"""`by`: a fit for each member, drawn toward what all members share."""

from collections.abc import Iterator
from copy import copy

import numpy as np
import scipy

from rillfit import limits
from rillfit.arrays import Design, Floats, Indices, Mask, as_design, as_sparse
from rillfit.design.layout import ColumnFacts
from rillfit.learners.fleet.correction import Offer
from rillfit.learners.fleet.panel import NOT_LATE, Panel
from rillfit.learners.fleet.shared import Shared
from rillfit.learners.fleet.state import SHARED
from rillfit.learners.fleet.viewing import fit_of, usual_values, weights_of
from rillfit.learners.guarded.learner import HELD_ROWS
from rillfit.learners.guarded.steps import Watch, find_wild
from rillfit.learners.protocol import (
    NO_TRAIL,
    Adoption,
    Learner,
    MemberFit,
    Options,
    Pooling,
    Predicted,
)
from rillfit.learners.rows import NO_EXAMPLES, Examples, dots
from rillfit.learners.shaped.effects import Effects
from rillfit.scoring.outcome import Outcome
from rillfit.state import Part, Records

OFFER_NUMBERS = np.asarray(Offer.many(1)).itemsize // 8
FEWEST_ROWS = 8
# Of a robust fit of the members, and the median errors beyond which a row has no weight in it.
ROBUST_ROUNDS, OUTLYING = 4, 6.0


class Fleet(Learner, Pooling):
    kind = "fleet"
    stored = resizable = ("held",)
    complete = True

    def __init__(self, options: Options) -> None:
        super().__init__(options)
        self.panel, self.shared = Panel(options), Shared(options)
        self._late = NOT_LATE
        self.held = NO_EXAMPLES  # the first rows, which no spread could judge as they came

    def parts(self) -> Iterator[Part]:
        yield from (self.panel, *self.shared.parts(), self)

    def check(self) -> None:
        super().check()
        self.held.check(len(self.panel.positions), HELD_ROWS)
        members = self.held.design.members
        if len(members) != len(self.held.targets) or (members >= self.panel.members).any():
            raise ValueError("a fleet holds rows of no member")

    def grow(self, facts: ColumnFacts) -> None:
        self.panel.grow(len(facts.penalised))
        self.shared.grow(facts)

    def shift(self, matrix: Floats) -> None:
        self.panel.shift(matrix)
        self.shared.shift(matrix)
        self.held = self.held.shifted(matrix)

    def learn(self, examples: Examples, trail: Floats = NO_TRAIL) -> Records[Outcome]:
        count, done = len(examples.targets), 0
        late, self._late, outcomes = self._late, self._late[count:], Outcome.many(count)
        while done < count:
            rest = examples.cut(done, count) if done else examples
            if holding := self._holds():
                rest = rest.cut(0, rest.until_counted(HELD_ROWS - len(self.held.targets)))
            if self._shares():
                learned = self._learn_sharing(rest, late[done:])
            else:
                learned = self.panel.learn(rest, late[done:])
            outcomes[done : done + len(learned)] = learned
            done += len(learned)
            if holding:
                self._hold(rest.cut(0, len(learned))._replace(weights=learned["weight"]))
        return outcomes

    def predict(self, design: Design) -> Predicted:
        offers, spreads = self.panel.offers(design)
        return Predicted(offers["base"] + offers["blended"] + self._offsets(design), spreads)

    def proposals(self, design: Design) -> Floats:
        offers = self.panel.offers(design)[0]
        offers["base"] += self._offsets(design)
        return np.asarray(offers).view(float).reshape(-1, OFFER_NUMBERS)

    def recall(self, proposals: Floats, delays: Floats) -> None:
        if proposals.shape[1] == OFFER_NUMBERS:  # or else they were made under other settings
            self._late = Offer.many(len(proposals))
            np.asarray(self._late).view(float)[:] = proposals.ravel()

    def weights(self) -> Floats:
        """The pooled ones, which a new member gets."""
        return weights_of(self.panel.state(), -1) + self._shared_weights()

    def adopt(self, fit: Adoption) -> None:
        self.panel.adopt(fit.weights - self._shared_weights(), fit.active)
        self.shared.adopt(fit, self._shared_columns())

    def effects(self) -> Effects | None:
        shape = self.shared.learner.effects()
        return shape and shape.plus(weights_of(self.panel.state(), -1))

    def models_noise(self) -> bool:
        return True

    def warming_up(self) -> bool:
        return bool(self.panel.progress.learned < FEWEST_ROWS)

    def pauses_within(self, rows: int) -> bool:
        waiting = rows + len(self.shared.held.targets)
        return self.panel.pauses_within(rows) or self.shared.learner.pauses_within(waiting)

    def counts(self, members: Indices) -> Indices:
        rows = self.panel.tables.recent["rows"]
        return rows[np.minimum(members, len(rows) - 1)].astype(np.int64)

    def fleet(self) -> Pooling:
        return self

    def member_fit(self, member: int) -> MemberFit:
        fit = fit_of(self.panel.state(), member)
        return fit._replace(weights=fit.weights + self._shared_weights())

    def predict_around(
        self, design: Design, columns: Indices, absent: Mask
    ) -> tuple[Floats, Floats]:
        means, scales = usual_values(self.panel.state(), design.members, columns)
        placed = scipy.sparse.eye_array(len(self.panel.positions), format="csr")[columns]
        x = as_sparse(design, placed.shape[1]) + scipy.sparse.csr_array(means * absent) @ placed
        filled = as_design(x)._replace(members=design.members, times=design.times)
        offers = self.panel.offers(filled)[0]
        doubts = absent @ (scales * self.weights()[columns]) ** 2
        return offers["base"] + offers["blended"] + self._offsets(design), doubts

    def member_bytes(self, width: int) -> int:
        size = width + (not self.options.intercept)
        return self.panel.member_bytes(min(size, limits.MEMBER_COLUMNS))

    def erase(self, member: int) -> None:
        self.held = NO_EXAMPLES
        self.panel.erase(np.array([member]))
        self.panel.pool()

    def departures(self, examples: Examples, robustly: bool) -> tuple[Floats, Floats]:
        design, offsets = examples.design, self._offsets(examples.design)
        panel, targets = self.panel.copy() if robustly else self.panel, examples.targets - offsets
        offers = panel.offers(design)[0]
        for _ in range(ROBUST_ROUNDS * robustly):
            errors = np.abs(targets - offers["base"]) * np.sqrt(examples.weights)
            sound = errors <= OUTLYING * _medians(errors, design.members)
            panel.relearn(Examples(design, targets, examples.weights * sound))
            offers = panel.offers(design)[0]
        return offers["base"] + offsets - dots(self.weights(), design), offers["noise"]

    def relearn(self, examples: Examples) -> None:
        self.held, offsets = NO_EXAMPLES, self._offsets(examples.design)
        self.panel.relearn(examples._replace(targets=examples.targets - offsets))

    def _holds(self) -> bool:
        screens = self.panel.rules.longest_run > 0
        return screens and len(self.held.targets) == self.panel.progress.learned

    def _hold(self, examples: Examples) -> None:
        """Once there are enough, a member with an absurd one starts again without it."""
        self.held = held = self.held.extended(examples)
        if len(held.targets) == HELD_ROWS:
            self.held, wild = NO_EXAMPLES, np.zeros(HELD_ROWS, bool)
            if find_wild(Watch.many(len(self.panel.positions)), Watch.one(), held, True, wild):
                spoiled = np.isin(held.design.members, held.design.members[wild])
                self.relearn(held._replace(weights=held.weights * ~wild).where(spoiled))

    def _shared_columns(self) -> Mask:
        shared: Mask = self.panel.positions == SHARED
        return shared

    def _shared_weights(self) -> Floats:
        return self.shared.weights(self._shared_columns())

    def _shares(self) -> bool:
        return self.shared.curved or bool(self._shared_columns().any())

    def _offsets(self, design: Design) -> Floats | float:
        return self.shared.offsets(design, self._shared_columns()) if self._shares() else 0.0

    def _learn_sharing(self, examples: Examples, late: Records[Offer]) -> Records[Outcome]:
        """As many of the rows as the shared learner can wait for."""
        examples = examples.cut(0, min(self.shared.until_due(), len(examples.targets)))
        offsets = self.shared.offsets(examples.design, self._shared_columns())
        examples = examples._replace(targets=examples.targets - offsets)
        late = copy(late[: len(offsets)])
        late["base"] -= offsets[: len(late)]
        outcomes = self.panel.learn(examples, late)
        offsets = offsets[: len(outcomes)]
        self.shared.hold(examples.cut(0, len(outcomes)), offsets, outcomes)
        for prediction in "prediction", "ahead", "slow":
            outcomes[prediction] += offsets
        return outcomes


def _medians(values: Floats, groups: Indices) -> Floats:
    """For each value, the median of its group."""
    order = np.lexsort((values, groups))
    starts, stops = (np.searchsorted(groups[order], groups, side) for side in ("left", "right"))
    return np.asarray(values[order][(starts + stops) // 2])
