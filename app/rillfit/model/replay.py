"""Learning retained samples again, each predicted as long before its label as it was live."""

from collections.abc import Iterator

import numpy as np

from rillfit.arrays import Floats, Indices
from rillfit.model.fold import fold
from rillfit.model.forecast import promised
from rillfit.model.model import Model
from rillfit.model.records import Observation
from rillfit.model.retained import Run
from rillfit.model.vetting import vet_samples
from rillfit.reading.reading import Batch


def replay(model: Model, runs: list[Run]) -> None:
    """Each sample keeps the number that its run gives it."""
    served: dict[int, Floats] = {}  # by sample number, until it is learned
    questions = _questions(runs)
    asked, question = next(questions, (np.inf, None))
    for run in runs:
        start = 0
        while start < run.block.rows:
            model.n = run.first + start - 1
            while question and asked <= model.n:
                served.update(enumerate(promised(model, question.block), question.first))
                asked, question = next(questions, (np.inf, None))
            stop = int(min(run.block.rows, start + asked - model.n))
            _learn(model, run.cut(start, stop), served)
            start = stop


def _learn(model: Model, run: Run, served: dict[int, Floats]) -> None:
    block, binding = model.conformed(run.block)
    numbers = range(run.first, run.first + block.rows)
    vet_samples(model, Batch(block, row_numbers=numbers), binding)
    record = Observation(block, run.time)
    for row in _late_rows(run).tolist():
        promise = served.pop(run.first + row)
        if record.served is None:
            record.served = np.full((len(promise), block.rows), np.nan)
        record.served[:, row] = promise
    fold(model, record, 0)


def _late_rows(run: Run) -> Indices:
    return np.flatnonzero(run.delays >= 0)


def _questions(runs: list[Run]) -> Iterator[tuple[float, Run]]:
    """Neighbouring samples that were predicted together, after so many had been learned."""
    found: list[tuple[float, int, int, int]] = []
    for index, run in enumerate(runs):
        rows = _late_rows(run)
        asked = run.first + rows - 1 - run.delays[rows]
        firsts = np.flatnonzero((np.diff(rows, prepend=-2) != 1) | (np.diff(asked, prepend=0) != 0))
        lasts = np.append(firsts, len(rows))[1:] - 1
        bounds = zip(
            asked[firsts].tolist(), rows[firsts].tolist(), rows[lasts].tolist(), strict=True
        )
        found += [(when, index, first, last + 1) for when, first, last in bounds]
    return ((when, runs[index].cut(start, stop)) for when, index, start, stop in sorted(found))
