"""Corrections and erasures, and the history that they leave."""

from typing import NamedTuple, TypeVar

import numpy as np
from msgspec.structs import replace

from rillfit.arrays import NO_FLOATS, NO_INDICES, Floats, Indices
from rillfit.design.block import Block, Header
from rillfit.errors import Conflict
from rillfit.model.history import History, Merged, Retracing, from_blank
from rillfit.model.model import Model
from rillfit.model.runs import Run, as_one, between

LISTED = 100  # numbers or ids, in a refusal's fields
Places = TypeVar("Places", Indices, Floats)


class Amendment(NamedTuple):
    """Places are in order, and none is both removed and corrected."""

    removed: Indices = NO_INDICES
    corrected: Indices = NO_INDICES
    samples: Block = Block(Header((), b""), 0, NO_FLOATS)  # what each corrected one is to be
    with_features: Indices = NO_INDICES  # the others keep their own

    @property
    def places(self) -> Indices:
        return np.sort(np.concatenate([self.removed, self.corrected]), kind="stable")

    def closed_up(self, counts: Places) -> Places:
        """How many of so many first samples are left."""
        return counts - np.searchsorted(self.removed, counts, "right")

    def left_of(self, count: int) -> int:
        return int(self.closed_up(np.array([count]))[0])

    def unaffected(self, runs: list[Run]) -> float:
        """Predictions made when the model had fewer samples than this stay as they were."""
        asked = [run.asked[_within(self.with_features, run) - run.first] for run in runs]
        return float(np.nanmin(np.concatenate([[np.inf], self.places[:1] - 1, *asked])))

    def of_runs(self, runs: list[Run]) -> list[Run]:
        amended = []
        for run in (piece for whole in runs for piece in self._corrected(whole)):
            kept = np.ones(run.block.rows, bool)
            kept[_within(self.removed, run) - run.first] = False
            if kept.any():  # even a run that loses no row may name a level of another's
                run = run.with_asked(self.closed_up(run.asked)).only(kept)
                amended.append(run._replace(first=self.left_of(run.first - 1) + 1))
        return amended

    def _corrected(self, run: Run) -> list[Run]:
        if not len(places := _within(self.corrected, run)):
            return [run]
        rows, theirs = places - run.first, np.searchsorted(self.corrected, places)
        targets, weights = run.block.targets.copy(), run.block.weights_or_ones().copy()
        targets[rows] = self.samples.targets[theirs]
        weights[rows] = self.samples.weights_or_ones()[theirs]
        weights = NO_FLOATS if (weights == 1).all() else weights
        run = run._replace(block=replace(run.block, targets=targets, weights=weights))
        pieces, start = [], 0
        for place in _within(self.with_features, run).tolist():
            row, their = place - run.first, int(np.searchsorted(self.corrected, place))
            sample = run.cut(row, row + 1)._replace(block=self.samples.cut(their, their + 1))
            pieces += [run.cut(start, row), sample]
            start = row + 1
        pieces.append(run.cut(start, run.block.rows))
        return as_one([piece for piece in pieces if piece.block.rows])


def _within(places: Indices, run: Run) -> Indices:
    return places[slice(*np.searchsorted(places, [run.first, run.last + 1]))]


def amended(model: Model, history: History, amendment: Amendment) -> History:
    """The model's history as it would have been. Refuses what cannot be told exactly."""
    places = amendment.places
    fixed = places <= history.checkpoint.n  # already part of a fit that is not replayed
    for run in history.runs:
        if run.merged:
            fixed |= (run.first <= places) & (places <= run.last)
    merges = []
    for merge in history.merges:
        inside = (merge.n < places) & (places <= merge.last)
        if inside.any() and (other := _merged_anew(merge, history.runs, amendment)):
            merge = merge._replace(record=merge.record._replace(other=other))
            fixed &= ~inside
        if merge.record.other.n:
            merges.append(merge._replace(n=amendment.left_of(merge.n)))
    if fixed.any():
        relearned = from_blank(model, history.runs)
        if not relearned or places[0] <= relearned.checkpoint.n:
            raise _not_replayable(model.numbering.numbers(places[fixed][:LISTED]).tolist())
        history, merges = relearned, []
    revisions = [replace(made, n=amendment.left_of(made.n)) for made in history.revisions]
    return History(history.checkpoint, amendment.of_runs(history.runs), revisions, merges)


def _merged_anew(merge: Merged, runs: list[Run], amendment: Amendment) -> Model | None:
    """The model that would have been merged, if all of its samples came with it."""

    def own(runs: list[Run], before: int) -> list[Run]:
        return [run._replace(first=run.first - before, merged=False) for run in runs]

    other, runs = merge.record.other, between(runs, merge.n + 1, merge.last)
    if merge.record.samples or not (history := from_blank(other, own(runs, merge.n))):
        return None
    before = amendment.left_of(merge.n)
    history = history._replace(runs=own(amendment.of_runs(runs), before))
    retracing = Retracing(history, other.settings)
    retracing.advance(amendment.left_of(merge.last) - before)
    return retracing.model


def _not_replayable(numbers: list[int]) -> Conflict:
    return Conflict(
        f"The model cannot be made again from before sample {numbers[0]:,}: that came with a merge,"
        " an import or an upgrade, as part of a fit that the retained samples alone do not give."
        ' Nothing has changed. To start from those samples, PUT the model with "from" and'
        ' "forget_older": true, and try again.',
        code="not_replayable",
        n=numbers,
    )
