"""What a fit makes of the newest samples, to judge it by before it has served any."""

import numpy as np

from rillfit.arrays import Floats
from rillfit.design.expand import designs
from rillfit.model.model import Model
from rillfit.model.runs import Run, newest
from rillfit.scoring.scores import LATEST_ROWS


def predictions_of(model: Model, runs: list[Run], places: Floats) -> Floats:
    """What it now predicts for the samples at these places; NaN for any that the runs lack."""
    found: dict[float, float] = {}
    for run in runs:
        for rows, design in designs(model.layout, *model.conformed(run.block)):
            values = model.learner.predict(design).values
            found.update(zip(run.places[rows].tolist(), values.tolist(), strict=True))
    return np.array([found.get(place, np.nan) for place in places.tolist()])


def retry(model: Model, runs: list[Run]) -> None:
    """Note its prediction of each sample that was lately scored; NaN if that says nothing."""
    latest, summary = model.scores.latest(), model.learner.summary()
    fitted = summary.live.tally.count if summary else model.learned
    terms = summary.live.tally.rank if summary else np.count_nonzero(model.learner.weights())
    errors = latest["actual"] - predictions_of(model, newest(runs, LATEST_ROWS), latest["number"])
    # A fit's errors on its own samples are this much smaller than those to come.
    errors *= fitted / (fitted - terms) if fitted > 2 * terms else np.nan
    model.timeline.retried = model.n
    model.timeline.retrial = np.column_stack([latest["number"], latest["actual"] - errors])
