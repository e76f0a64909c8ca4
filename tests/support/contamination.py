"""Linear data with unit noise and planted outliers, for the robust fits' tests and benchmark."""

from typing import NamedTuple

import numpy as np

from rillfit.fits.ransac import Ransac
from rillfit.linalg.factor import Factor
from rillfit.linalg.solutions import metric_of, shortest
from tests.support.fitting import asked

# Distance of the cluster from the clean features' centre, in units of their usual distance
# from it, and the cluster's own spread.
CLUSTERS = {
    "tight, near": (3, 0.1),
    "tight, far": (10, 0.1),
    "loose, near": (3, 1.0),
    "loose, far": (10, 1.0),
}
KINDS = ["scattered", "shifted", "scattered leverage", *CLUSTERS]


class Planted(NamedTuple):
    x: np.ndarray  # with the constant first
    y: np.ndarray
    clean: np.ndarray
    truth: np.ndarray

    def succeeds(self, weights):
        """Whether the error is within twice that of least squares on the truly clean rows."""
        ideal = np.linalg.lstsq(self.x[self.clean], self.y[self.clean])[0]
        return np.linalg.norm(weights - self.truth) <= 2 * np.linalg.norm(ideal - self.truth)


class RobustFit(NamedTuple):
    inliers: np.ndarray
    threshold: float
    trials: int
    weights: np.ndarray


def plant(kind, rows, features, share, seed):
    rng = np.random.default_rng(seed)
    x = np.column_stack([np.ones(rows), rng.normal(size=(rows, features))])
    truth = 3 * rng.normal(size=features + 1)
    clean = rng.permutation(rows) >= share * rows
    bad = np.count_nonzero(~clean)
    y = x @ truth + rng.normal(size=rows)
    if kind == "scattered":
        y[~clean] += rng.uniform(-100, 100, bad)
    elif kind == "shifted":
        y[~clean] += rng.normal(15, 2, bad)
    elif kind == "scattered leverage":
        x[~clean, 1:] = 10 * rng.normal(size=(bad, features))
    else:
        distance, spread = CLUSTERS[kind]
        direction = rng.normal(size=features)
        centre = distance * np.sqrt(features) * direction / np.linalg.norm(direction)
        x[~clean, 1:] = centre + spread * rng.normal(size=(bad, features))
        miss = rng.choice([-1, 1]) * rng.uniform(2, 8) * np.linalg.norm(centre)
        y[~clean] = truth[0] + centre @ truth[1:] + miss + spread * rng.normal(size=bad)
    return Planted(x, y, clean, truth)


def robust_fit(x, y, weights=None, *, intercept=True, indicators=(), **options):
    marked = np.isin(np.arange(x.shape[1]), indicators)
    weights = np.ones(len(y)) if weights is None else weights
    rows = np.column_stack([x, y])
    found = asked(Ransac, **options).consensus(rows, weights, intercept, marked)
    metric = metric_of(np.ones(x.shape[1], bool), intercept)
    return RobustFit(
        *found,
        shortest(Factor.of_samples(np.zeros(len(metric)), rows, weights * found.inliers), metric),
    )
