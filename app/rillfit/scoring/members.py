"""Each member's accuracy, over the predictions served for it, and its own baselines."""

import math
from typing import Annotated

import numpy as np

from rillfit.arrays import Floats, Indices
from rillfit.compiled import uncounted
from rillfit.scoring.board import ABSURD
from rillfit.scoring.outcome import Outcome
from rillfit.scoring.promise import Promise
from rillfit.state import Arrays, Part, Record, Records, lengthened

# Recent errors are the last so many, and up to as many more. Fewer show a change sooner, and
# rank members more by chance.
RECENT_ROWS = 25


class Card(Record):
    n: int
    targets: int  # the samples that had one
    scored: int
    errors: Annotated[Floats, 3]  # summed: the model's, the mean's and the last value's
    earlier: Annotated[Floats, 3]  # the same for the RECENT_ROWS before those
    pace: float
    updated: float


class MemberScores(Part):
    """The last row of each table is blank, and stands for a member that is not known."""

    kind = "members"
    stored = ("cards", "baselines")

    def __init__(self, horizon: int, pace_seconds: float) -> None:
        self.cards, self._pace_seconds = Card.many(1), pace_seconds
        self.baselines = np.zeros((1, horizon, 2))  # the mean and the last target, after each row

    def load(self, arrays: Arrays) -> None:
        self._make_room(len(arrays["baselines"]) - 1)
        super().load(arrays)

    def record(
        self,
        members: Indices,
        targets: Floats,
        outcomes: Records[Outcome],
        promises: Records[Promise],
        now: float,
    ) -> None:
        """Also gives each outcome its member's baselines, for the scores of the whole fleet."""
        self._make_room(int(members.max(initial=-1)) + 1)
        tables, clock = (self.cards, self.baselines), (float(now), self._pace_seconds)
        _record_rows(tables, clock, members, targets, outcomes, promises)

    def promise(self, members: Indices, promises: Records[Promise]) -> None:
        members = np.minimum(members, len(self.cards) - 1)
        counts = self.cards["targets"][members].astype(np.int64)
        newest = self.baselines[members, (counts - 1) % self.baselines.shape[1]][counts > 0]
        promises["average"][counts > 0], promises["last_target"][counts > 0] = newest.T

    def erase(self, member: int) -> int:
        """Returns how many samples it had."""
        member = min(member, len(self.cards) - 1)
        count = int(self.cards[member].n)
        self.cards[member] = self.baselines[member] = 0
        return count

    def rates(self, members: Indices, now: float) -> Floats:
        idle = np.minimum(self.cards["updated"][members] - now, 0.0)
        return np.asarray(self.cards["pace"][members] * np.exp(idle / self._pace_seconds))

    def recent(self, members: Indices) -> tuple[Indices, Floats]:
        """How many errors are recent, and their means in the order of a card's; NaN for none."""
        scored = self.cards["scored"][members].astype(np.int64)
        counts = np.minimum(scored, RECENT_ROWS + scored % RECENT_ROWS)
        sums = self.cards["errors"][members] + self.cards["earlier"][members]
        return counts, sums / np.where(counts, counts, np.nan)[:, None]

    def _make_room(self, members: int) -> None:
        if members >= len(self.cards):
            self.cards = lengthened(self.cards, members + 1)
            self.baselines = lengthened(self.baselines, members + 1)


@uncounted
def _record_rows(
    tables: tuple[Records[Card], Floats],
    clock: tuple[float, float],
    members: Indices,
    targets: Floats,
    outcomes: Records[Outcome],
    promises: Records[Promise],
) -> None:
    """A member's samples are scored once it has baselines: from its second, or its horizon, on."""
    (cards, baselines), (now, pace_seconds) = tables, clock
    for index, member in enumerate(members):
        if member < 0:
            continue
        card, past = cards[member], baselines[member]
        target, outcome = targets[index], outcomes[index]
        card.pace = card.pace * math.exp(min(card.updated - now, 0.0) / pace_seconds)
        card.n, card.pace, card.updated = card.n + 1, card.pace + 1.0 / pace_seconds, now
        if not abs(target) <= ABSURD:
            continue
        slot, mean = card.targets % len(past), past[(card.targets - 1) % len(past), 0]
        outcome.has_baselines = card.targets >= len(past)
        outcome.average, outcome.last_target = past[slot, 0], past[slot, 1]
        if index < len(promises) and not math.isnan(promises[index].asked):
            promise = promises[index]
            outcome.average, outcome.last_target = promise.average, promise.last_target
        if outcome.has_baselines and abs(outcome.ahead) + abs(outcome.average) <= ABSURD:
            card.scored += 1
            for which, guess in enumerate((outcome.ahead, outcome.average, outcome.last_target)):
                card.errors[which] += abs(target - guess)
                if card.scored % RECENT_ROWS == 0:
                    card.earlier[which], card.errors[which] = card.errors[which], 0.0
        card.targets += 1
        past[slot, 0], past[slot, 1] = mean + (target - mean) / card.targets, target
