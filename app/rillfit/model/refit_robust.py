"""The refits that reject outliers, and give least squares on the other samples."""

import numpy as np

from rillfit.arrays import Floats, Mask
from rillfit.errors import Conflict
from rillfit.fits.hough import hough
from rillfit.fits.ransac import ransac
from rillfit.model.model import Model
from rillfit.model.refit_options import Hough, Options, Ransac
from rillfit.model.refit_sources import Fit, Summary, dense_rows, require_samples, summarised
from rillfit.model.retained import Rows, Run

LISTED_OUTLIERS = 10_000


def by_ransac(model: Model, asked: Ransac, runs: list[Run]) -> Fit:
    rows = dense_rows(model, runs)
    judged = _newest(model, asked, rows)
    fit = ransac(
        judged.xy[:, :-1],
        judged.xy[:, -1],
        judged.weights,
        intercept=model.settings.intercept,
        indicators=_indicators(model, judged.xy),
        threshold=asked.threshold,
        max_trials=asked.max_trials,
        min_inliers=asked.min_inliers,
        confidence=asked.confidence,
        seed=asked.seed,
    )
    outliers = judged.numbers[~fit.inliers]
    fields = {
        "n_used": len(judged.numbers),
        "n_inliers": len(judged.numbers) - len(outliers),
        "n_outliers": len(outliers),
        "outliers": outliers[-LISTED_OUTLIERS:].astype(int).tolist(),
        "threshold": float(fit.threshold),
        "trials": int(fit.trials),
    }
    return Fit(fields, _reject(model, rows, judged, ~fit.inliers))


def by_hough(model: Model, asked: Hough, runs: list[Run]) -> Fit:
    """Samples that lack the feature have no place in the plane, and are not rejected."""
    layout = model.layout
    if len(layout.names) != 1 or layout.levels or layout.bases or not model.settings.intercept:
        raise Conflict(
            "Hough finds lines in a plane, so it needs an intercept and exactly one number feature,"
            " with no basis. Use ransac on this model."
        )
    rows = dense_rows(model, runs)
    judged = _newest(model, asked, rows)
    present = np.ones(len(judged.numbers), bool)
    for flag, late in layout.flags.values():
        present = judged.xy[:, flag] == late
    x, y = judged.xy[present, layout.own_column[0]], judged.xy[present, -1]
    lines = hough(x, y, judged.weights[present], lines=asked.lines, bins=asked.bins)
    outliers = present.copy()
    outliers[present] = ~lines[0].voters
    found = [
        {"slope": slope, "intercept": height - slope * layout.origins[0], "votes": votes}
        for slope, height, votes, _ in lines
    ]
    return Fit({"n_used": len(x), "lines": found}, _reject(model, rows, judged, outliers))


def _newest(model: Model, asked: Options, rows: Rows) -> Rows:
    start = int(np.searchsorted(rows.numbers, model.n - (asked.last or model.n), "right"))
    require_samples(len(rows.numbers) - start)
    return Rows._make(part[start:] for part in rows)


def _indicators(model: Model, xy: Floats) -> Mask:
    """The columns of levels and flags, unless they are crossed with a number."""
    indicators = model.layout.level_columns() | ~model.layout.penalised()
    indicators[: model.settings.intercept] = False
    for column in np.flatnonzero(indicators):
        indicators[column] = np.array_equal(xy[:, column], xy[:, column] != 0)
    return indicators


def _reject(model: Model, rows: Rows, judged: Rows, outliers: Mask) -> Summary:
    """Leave outliers out of later refits, and summarise the other judged samples.

    `judged` is the end of `rows`. Samples before it keep their earlier verdicts.
    """
    state, start = model.state, len(rows.numbers) - len(judged.numbers)
    stands = (state.rejected > model.n - model.retained) & (state.rejected < judged.numbers[0])
    rejected = np.concatenate([np.isin(rows.numbers[:start], state.rejected), outliers])
    state.rejected = np.concatenate([state.rejected[stands], judged.numbers[outliers]])
    weights = np.where(rejected, 0.0, rows.weights)
    if state.rls:
        state.rls.keep_only(rows.xy, weights, model.n - rows.numbers)
        if not start:
            kept = state.rls.summary(include_outliers=False)
            return Summary(kept, np.zeros(model.layout.width), int(np.count_nonzero(weights)))
    return summarised(model, judged._replace(weights=weights[start:]))
