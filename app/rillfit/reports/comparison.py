"""How other settings would have done on a model's samples."""

import time
from collections.abc import Iterator
from typing import Any

import numpy as np

from rillfit import limits
from rillfit.errors import RillfitError
from rillfit.model.model import Model
from rillfit.model.rebuild import rebuilt, renumbered
from rillfit.model.runs import Run, newest
from rillfit.model.settings import Settings
from rillfit.reports.accuracy import score_report
from rillfit.reports.notices import ID_NAME
from rillfit.reports.replies import Comparison, Skipped, Tried
from rillfit.reports.verdict import would_change

Changes = dict[str, Any]

# More samples tell close candidates apart, and make a user wait. Each bound is about a second.
MOST_SAMPLES, MOST_LATE_SAMPLES, MOST_BYTES, MOST_WORK = 20_000, 4000, 16 * limits.MIB, 4e9
SECONDS = 40.0  # for all candidates: within the minute that proxies usually wait
PIECE_ROWS = 250  # between looks at the clock
WORTHWHILE = 0.98  # of the error without it, for one more change; less may be chance
SAMPLES_A_MEMBER = 3


def samples_to_compare(model: Model) -> int:
    cells = model.layout.width**2 if model.learner.summary() else 0
    affordable = min(MOST_BYTES / max(model.row_bytes, 1.0), MOST_WORK / max(cells, 1))
    return min(model.retained, model.n, MOST_SAMPLES, max(int(affordable), 1))


def compared(source: Model, runs: list[Run], candidates: list[Changes] | None) -> Comparison:
    """Without candidates: the present settings, the usual changes, and the good ones together."""
    if sum(run.block.rows for run in runs if run.served is not None) > MOST_LATE_SAMPLES:
        runs = newest(runs, MOST_LATE_SAMPLES)
    trials = _Trials(source, runs)
    for changes in _usual(source) if candidates is None else candidates:
        trials.add(changes)
    if candidates is None:
        _combine(trials)
    samples = sum(run.block.rows for run in runs)
    return Comparison(samples, trials.ranked(), trials.skipped)


class _Trials:
    def __init__(self, source: Model, runs: list[Run]) -> None:
        self.source, self.deadline = source, time.monotonic() + SECONDS
        self.runs = [
            run.cut(start, start + PIECE_ROWS)
            for run in renumbered(runs)
            for start in range(0, run.block.rows, PIECE_ROWS)
        ]
        self.results: list[Tried] = []
        self.skipped: list[Skipped] = []

    def add(self, changes: Changes) -> None:
        """One slow candidate leaves half of the time to the others."""
        deadline = (time.monotonic() + self.deadline) / 2
        try:
            model = rebuilt(self.source, self.source.settings.changed(changes), self.runs, deadline)
        except TimeoutError:
            self.skipped.append(Skipped(changes, "too_slow", "Its replay did not end in time."))
        except RillfitError as error:
            self.skipped.append(Skipped(changes, error.code, str(error)))
        else:
            scores = score_report(model.scores)
            self.results.append(Tried(changes, scores["mae"], scores["rmse"], scores["coverage"]))

    def ranked(self) -> list[Tried]:
        return sorted(self.results, key=_error)


def _error(tried: Tried) -> float:
    return np.inf if tried.mae is None else tried.mae


def _usual(model: Model) -> list[Changes]:
    changes: list[Changes] = [{"half_life": "auto"}, {"robust": True}, {"transform": "auto"}]
    changes += [*({"by": name} for name in _likely_keys(model)), {"shape": "auto"}]
    return [{}, *(change for change in changes if _learns_otherwise(model.settings, change, {}))]


def _likely_keys(model: Model) -> Iterator[str]:
    """The category with the most levels that repeat, and a number that is named like an id."""
    layout, most = model.layout, model.learned / SAMPLES_A_MEMBER
    if model.settings.by:
        return
    sizes = {layout.names[key]: len(levels) for key, levels in layout.levels.items()}
    if repeating := [name for name, size in sizes.items() if 1 < size <= most]:
        yield max(repeating, key=sizes.__getitem__)
    yield from [name for name in layout.names if name not in sizes and ID_NAME.fullmatch(name)][:1]


def _combine(trials: _Trials) -> None:
    """Add each other change to the best so far, and keep it only if it is worth its place."""
    for other in trials.ranked()[1:]:
        best = trials.ranked()[0]
        both, tried = best.settings | other.settings, len(trials.results)
        if best.settings and _learns_otherwise(trials.source.settings, both, best.settings):
            trials.add(both)
            if _error(trials.results[-1]) > WORTHWHILE * _error(best):
                del trials.results[tried:]


def _learns_otherwise(settings: Settings, changes: Changes, other: Changes) -> bool:
    """A change may be refused, or add nothing: a shape picks its scale in any case."""
    if not would_change(settings, changes):
        return False
    one, another = settings.changed(changes), settings.changed(other)
    return (one.options, one.by) != (another.options, another.by)
