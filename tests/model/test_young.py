"""Models with too few samples for their columns."""

import numpy as np
import polars as pl
import pytest

from tests.support.data import shared_file
from tests.support.folding import Local
from tests.support.models import least_squares, samples


@pytest.mark.parametrize("size", [3, 5, 8, 15, 30])
def test_a_few_taxi_rides_predict_better_than_their_mean(size):
    frame = pl.read_csv(shared_file("streams/taxis.csv"))
    rides = frame["pickup", "distance", "passengers", "color", "pickup_borough"].to_dicts()
    fares, rng, errors = frame["fare"].to_numpy(), np.random.default_rng(size), []
    for _ in range(200):
        *known, following = np.sort(rng.choice(len(rides), size + 1, replace=False))
        young = Local()
        young.observe([{"x": rides[i], "y": float(fares[i])} for i in known])
        guesses = young.predict(rides[following]), fares[known].mean()
        errors.append(np.abs(np.subtract(guesses, fares[following])))
    ours, of_the_mean = np.mean(errors, axis=0)
    assert ours < of_the_mean


def test_two_points_are_enough_for_a_line():
    line = Local()
    line.observe(samples([1, 2], [3, 5]))
    assert line.predict(10) == pytest.approx(21)
    assert not line.model.learner.warming_up()


@pytest.mark.parametrize(
    ("features", "noise", "rows"),
    [(2, 1, 5), (5, 1, 15), (30, 1, 43), (5, 0, 7), (5, 0.01, 9)],
)
def test_warming_up_soon_gives_way_to_the_batch_answer(features, noise, rows):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(rows, features))
    y = x.sum(axis=1) + noise * rng.normal(size=rows)
    young = Local()
    young.observe(samples(x[:features], y[:features]))
    assert young.model.learner.warming_up()
    young.observe(samples(x[features:], y[features:]))
    assert not young.model.learner.warming_up()
    assert young.model.coefficients() == pytest.approx(least_squares(x, y))
