"""What a fit makes of the newest samples, to judge it by before it has served any."""

import numpy as np

from rillfit.arrays import Floats, as_design
from rillfit.learners.rows import dots
from rillfit.model.fleet_source import members_rows
from rillfit.model.model import Model
from rillfit.model.retained import sparse_rows
from rillfit.model.runs import Run, newest
from rillfit.scoring.scores import LATEST_ROWS


def predictions_of(model: Model, runs: list[Run], places: Floats) -> Floats:
    """What it now predicts for the samples at these places; NaN for any that the runs lack."""
    found = dict(zip(*(column.tolist() for column in _predicted(model, runs)), strict=True))
    return np.array([found.get(place, np.nan) for place in places.tolist()])


def _predicted(model: Model, runs: list[Run]) -> tuple[Floats, Floats]:
    """A fleet's are without the corrections from each member's newest errors."""
    learner = model.learner
    if not (fleet := learner.fleet()):
        rows = sparse_rows(model, runs)
        return rows.numbers, learner.predict(as_design(rows.x)).values
    places, examples = members_rows(model, runs)
    centres = dots(learner.weights(), examples.design) + fleet.departures(examples, False)[0]
    return places, learner.unscaled(centres)[0]


def retry(model: Model, runs: list[Run]) -> None:
    """Note its prediction of each sample that was lately scored; NaN if that says nothing."""
    latest, summary = model.scores.latest(), model.learner.summary()
    fitted = summary.live.tally.count if summary else model.learned
    terms = summary.live.tally.rank if summary else np.count_nonzero(model.learner.weights())
    terms += len(model.layout.members)
    errors = latest["actual"] - predictions_of(model, newest(runs, LATEST_ROWS), latest["number"])
    # A fit's errors on its own samples are this much smaller than those to come.
    errors *= fitted / (fitted - terms) if fitted > 2 * terms else np.nan
    model.timeline.retried = model.n
    model.timeline.retrial = np.column_stack([latest["number"], latest["actual"] - errors])
