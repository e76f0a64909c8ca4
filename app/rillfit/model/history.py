"""A model as a checkpoint, and all that has happened to it since."""

from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rillfit.errors import RillfitError
from rillfit.model.fold import fold
from rillfit.model.model import Model
from rillfit.model.records import Merge
from rillfit.model.replay import Relearning, place_knots
from rillfit.model.revisions import Rebuild, Revision
from rillfit.model.runs import Run, between
from rillfit.model.settings import Settings
from rillfit.model.vetting import vet_change

SAME_FIT = 1e-9  # of the largest coefficient: less would take rounding for another history


class Merged(NamedTuple):
    n: int  # the samples that came before it
    record: Merge

    @property
    def last(self) -> int:
        return self.n + self.record.other.n


class History(NamedTuple):
    checkpoint: Model
    runs: list[Run]  # all since the checkpoint, and any earlier ones that the log holds
    revisions: Sequence[Revision] = ()
    merges: Sequence[Merged] = ()

    def self_contained_from(self, oldest: int) -> int:
        """The first checkpoint that needs no sample before the place `oldest`."""
        reading_more = (made.n for made in self.revisions if made.n - made.rows + 1 < oldest)
        return max(oldest - 1, self.checkpoint.n, *reading_more)


def from_blank(model: Model, runs: list[Run]) -> History | None:
    """A history for a model that has none, if learning its newest samples gives its fit."""
    runs = [run._replace(merged=False) for run in between(runs, _unlearned(model) + 1, model.n)]
    if sum(run.block.rows for run in runs) < model.learned:
        return None
    trial = Retracing(History(blank_of(model), runs), model.settings)
    trial.advance(model.n)
    found, wanted = _fit(trial.model), _fit(model)
    tolerance = SAME_FIT * max(map(abs, wanted.values()), default=0.0)
    if found.keys() == wanted.keys() and all(abs(found[k] - wanted[k]) <= tolerance for k in found):
        return History(blank_of(model), runs)
    return None


def blank_of(model: Model) -> Model:
    """The model before the first sample that it learned, with the knots that it has now."""
    blank = Model(model.settings)
    blank.layout.history.knots.update(model.layout.history.knots)
    blank.n = _unlearned(model)
    return blank


def _unlearned(model: Model) -> int:
    return model.n - model.learned


def _fit(model: Model) -> dict[str, float]:
    return dict(zip(model.layout.labels, model.coefficients().tolist(), strict=True))


class Retracing:
    """Takes a history's checkpoint forward. `settings` are those that the model has now.

    Settings that change without a rebuild only say how requests are read, so each state is
    given the last that it was to have.
    """

    def __init__(self, history: History, settings: Settings, since: float = np.inf) -> None:
        self.model, start = history.checkpoint, history.checkpoint.n
        self.passed = between(history.runs, 1, start)  # with what has now been served
        self.revisions, self.merges = deque(history.revisions), deque(history.merges)
        self._runs = deque(between(history.runs, start + 1, 2**53))
        self._relearning = Relearning(list(self._runs), max(since, start))
        self._settings = settings
        self._configure()

    def advance(self, n: int, spare: int = 0) -> None:
        """To `n` samples and the revisions made then, but for the last `spare` of all."""
        while True:
            if len(self.revisions) > spare and self.revisions[0].n <= self.model.n:
                self.model = self.revisions.popleft().redo(self.model, self.passed)
                self._configure()
            elif self.model.n >= n:
                return
            elif self.merges and self.merges[0].n <= self.model.n:
                fold(self.model, self.merges.popleft().record, 0)
            else:
                self._learn(min(n, self.revisions[0].n) if self.revisions else n)

    def _learn(self, until: int) -> None:
        if not self._runs or self._runs[0].first != self.model.n + 1:
            raise Incomplete
        whole = self._runs.popleft()
        run = whole.cut(0, until - self.model.n)
        if run.last < whole.last:
            self._runs.appendleft(whole.cut(run.block.rows, whole.block.rows))
        if run.merged:
            self.model.n = run.last
            self.passed.append(run)
        else:
            place_knots(self.model, [whole])
            self.passed += self._relearning.learn(self.model, run)

    def _configure(self) -> None:
        ends = (made.before for made in self.revisions if isinstance(made, Rebuild))
        wanted = next(map(Settings.model_validate_json, ends), self._settings)
        if wanted != self.model.settings:
            vet_change(self.model, wanted.model_dump(mode="json"))
            self.model.configure(wanted)


class Incomplete(RillfitError):
    """The log was trimmed while it was read."""
