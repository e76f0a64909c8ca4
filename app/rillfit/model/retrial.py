"""What a fit makes of the newest samples, to judge it by before it has served any."""

import numpy as np

from rillfit.design.expand import designs
from rillfit.model.model import Model
from rillfit.model.retained import Run, newest
from rillfit.scoring.scores import LATEST_ROWS


def retry(model: Model, runs: list[Run]) -> None:
    """Note its prediction of each sample that was lately scored; NaN if that says nothing."""
    latest, summary = model.scores.latest(), model.learner.summary()
    numbers, actual = latest["number"], latest["actual"]
    fitted = summary.live.tally.count if summary else model.learned
    terms = summary.live.tally.rank if summary else np.count_nonzero(model.learner.weights())
    predictions = np.full(len(numbers), np.nan)
    for run in newest(runs, LATEST_ROWS) if fitted > 2 * terms else ():
        block, binding = model.conformed(run.block)
        for rows, design in designs(model.layout, block, binding):
            values = model.learner.predict(design).values
            places = (numbers - run.first - rows.start).astype(int)
            here = (places >= 0) & (places < len(values))
            # A fit's errors on its own samples are this much smaller than those to come.
            errors = (actual[here] - values[places[here]]) * fitted / (fitted - terms)
            predictions[here] = actual[here] - errors
    model.timeline.retried = model.n
    model.timeline.retrial = np.column_stack([numbers, predictions])
