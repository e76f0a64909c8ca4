"""What a refit reads: the summary of all history, or retained samples."""

from typing import Any, NamedTuple

import numpy as np

from rillfit import limits
from rillfit.arrays import Floats, Mask
from rillfit.errors import Conflict, TooLarge
from rillfit.linalg import factor as factors
from rillfit.linalg.factor import COUNT, ROWS, TALLIES
from rillfit.model.model import Model
from rillfit.model.refit_options import Options
from rillfit.model.retained import Rows, Run, rows_of


class Summary(NamedTuple):
    """The factor of some samples, after `shift` was taken from each row of X."""

    factor: Floats
    shift: Floats
    samples: int


class Fit(NamedTuple):
    """A method's result, and what learning needs in order to go on from it."""

    fields: dict[str, Any]
    summary: Summary | None  # SGD can do without
    weights: Floats | None = None  # None for plain least squares on the summary
    prior: Floats | None = None  # rows that penalise the weights as learning goes on
    active: Mask | None = None  # None when no column is held at zero


def has_summary(model: Model, asked: Options) -> bool:
    return model.state.rls is not None and asked.last is None


def summary_for(model: Model, asked: Options, runs: list[Run]) -> Summary:
    if model.state.rls and has_summary(model, asked):
        factor = model.state.rls.summary(asked.include_outliers)
        require_samples(count := int(factor[TALLIES, ROWS]))
        return Summary(factor, np.zeros(model.layout.width), count)
    rows = dense_rows(model, runs)
    return summarised(model, rows.where(admitted(model, asked, rows.numbers)))


def summarised(model: Model, rows: Rows) -> Summary:
    """Rows of weight 0 are passed over, which spares copying the others."""
    counted = rows.weights > 0
    require_samples(count := np.count_nonzero(counted))
    xy, shift = rows.xy, np.zeros(rows.xy.shape[1])
    if model.state.sgd and model.settings.intercept:  # its columns have no origins yet
        shift[1:-1] = xy[counted.argmax(), 1:-1]
        xy = xy - shift
    shares = fading(model, rows.numbers)
    factor = factors.of_samples(xy, rows.weights * shares)
    factor[TALLIES, COUNT] = np.sum(shares, where=counted)
    return Summary(factor, shift[:-1], int(count))


def dense_rows(model: Model, runs: list[Run]) -> Rows:
    count, width = sum(run.block.rows for run in runs), model.layout.width
    if count > most_rows(model):
        raise TooLarge(
            f"{count:,} samples of {width:,} columns are too many for this method, which takes"
            f" {limits.RLS_COLUMNS:,} columns and {limits.REFIT_CELLS:,} cells. Give a smaller"
            ' `last`, or use "method": "gd".'
        )
    return rows_of(model, runs)


def most_rows(model: Model) -> int:
    """How many samples a dense matrix may hold."""
    width = max(model.layout.width, 1)
    return limits.REFIT_CELLS // width if width <= limits.RLS_COLUMNS + 1 else 0


def admitted(model: Model, asked: Options, numbers: Floats) -> Mask:
    return np.isin(numbers, [] if asked.include_outliers else model.state.rejected, invert=True)


def fading(model: Model, numbers: Floats) -> Floats:
    """What forgetting has left of these samples' weights."""
    half_life = model.settings.half_life
    if not isinstance(half_life, float):
        return np.ones(len(numbers))
    return 0.5 ** ((model.n - numbers) / half_life)


def require_samples(count: int | np.integer[Any]) -> None:
    if not count:
        raise Conflict(
            "There are no samples to fit. Observe some with a weight above 0, and check that the"
            " setting `retain` is not 0 and that `last` reaches past rejected outliers."
        )
