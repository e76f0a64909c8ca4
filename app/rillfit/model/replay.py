"""Learning retained samples again, each predicted as long before its label as it was live."""

import math
import time
from collections.abc import Iterator

import numpy as np

from rillfit.arrays import Floats
from rillfit.design.bases import Spline
from rillfit.model.fold import fold
from rillfit.model.forecast import promised
from rillfit.model.model import Model
from rillfit.model.records import Observation
from rillfit.model.runs import Run, as_one
from rillfit.model.vetting import vet_samples
from rillfit.reading.reading import Batch


def replay(model: Model, runs: list[Run], deadline: float = math.inf) -> list[Run]:
    """Under other settings, which may refuse them. Each sample keeps the place that it has.

    Raises TimeoutError once `time.monotonic` has passed the deadline.
    """
    relearning, learned = Relearning(runs, -math.inf, vetted=True), []
    for run in runs:
        if time.monotonic() > deadline:
            raise TimeoutError
        learned += relearning.learn(model, run._replace(served=None))
    return learned


class Relearning:
    """Rows that were predicted when the model had `since` samples or more are predicted anew."""

    def __init__(self, runs: list[Run], since: float, vetted: bool = False) -> None:
        self._vetted = vetted
        self._promises: dict[int, Floats] = {}  # by place, until it is learned
        self._questions = _questions(runs, since)
        self._question: Run | None
        self._asked, self._question = next(self._questions, (math.inf, None))

    def learn(self, model: Model, run: Run) -> list[Run]:
        """Gives the run, with what has now been served."""
        start, pieces = 0, []
        while start < run.block.rows:
            model.n = run.first + start - 1
            while self._question and self._asked <= model.n:
                promises = promised(model, self._question.block)
                self._promises.update(enumerate(promises, self._question.first))
                self._asked, self._question = next(self._questions, (math.inf, None))
            stop = int(min(run.block.rows, start + self._asked - model.n))
            pieces.append(piece := self._served(run.cut(start, stop)))
            block = piece.block
            if self._vetted:
                block, binding = model.conformed(block)
                vet_samples(
                    model, Batch(block, row_numbers=range(piece.first, piece.last + 1)), binding
                )
            fold(model, Observation(block, run.time, served=piece.served), 0)
            start = stop
        if all(piece.served is None for piece in pieces):
            return [run]
        return as_one(pieces)

    def _served(self, run: Run) -> Run:
        places = range(run.first, run.last + 1) if self._promises else ()
        anew = {at - run.first: self._promises.pop(at) for at in places if at in self._promises}
        if not anew:
            return run
        kept = np.empty((0, run.block.rows)) if run.served is None else run.served
        served = np.full((max(len(kept), *map(len, anew.values())), run.block.rows), np.nan)
        served[: len(kept)] = kept
        served[:, list(anew)] = np.nan
        for row, promise in anew.items():
            served[: len(promise), row] = promise
        return run._replace(served=served)


def place_knots(model: Model, runs: list[Run]) -> None:
    """Of the splines that have none yet, on all their values in these runs."""
    knots = model.layout.history.knots
    for name, spec in model.settings.features.items():
        if isinstance(spec, Spline) and name not in knots and name not in model.settings.ignore:
            values = _values(model, runs, name)
            if len(values) and (positions := spec.positions(values)):
                knots[name] = positions


def _values(model: Model, runs: list[Run], name: str) -> Floats:
    blocks = (model.conformed(run.block)[0] for run in runs if name in run.block.header.names)
    return np.concatenate([[], *(block.column(block.header.names.index(name)) for block in blocks)])


def _questions(runs: list[Run], since: float) -> Iterator[tuple[float, Run]]:
    """Neighbouring samples that were predicted together, after so many had been learned."""
    found: list[tuple[float, int, int, int]] = []
    for index, run in enumerate(runs):
        rows = np.flatnonzero(run.asked >= since)
        asked = run.asked[rows]
        firsts = np.flatnonzero((np.diff(rows, prepend=-2) != 1) | (np.diff(asked, prepend=0) != 0))
        lasts = np.append(firsts, len(rows))[1:] - 1
        bounds = zip(
            asked[firsts].tolist(), rows[firsts].tolist(), rows[lasts].tolist(), strict=True
        )
        found += [(when, index, first, last + 1) for when, first, last in bounds]
    return ((when, runs[index].cut(start, stop)) for when, index, start, stop in sorted(found))
