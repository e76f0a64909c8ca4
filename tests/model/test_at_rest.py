"""A stream that starts at rest, as an idle sensor's does, and then moves."""

import numpy as np
import pytest

from tests.support.folding import Local

RESTING, ROWS = 40, 400


def stream(stir):
    """While it rests, features and noise are `stir` times their later size."""
    a, b, noise = np.random.default_rng(0).normal(size=(3, ROWS))
    size = np.where(np.arange(ROWS) < RESTING, stir, 1.0)
    table = np.column_stack([a * size, b * size, 20 + (3 * a + b + noise) * size])
    return [dict(zip("aby", row, strict=True)) for row in table.tolist()]


def later_intervals(model, rows):
    """Their coverage, and their mean width."""
    bounds = []
    for start in range(0, len(rows), 10):
        batch = rows[start : start + 10]
        served = model.forecast([{key: row[key] for key in row.keys() - {"y"}} for row in batch])
        bounds.append([served.lower, served.upper])
        model.observe(batch)
    (lower, upper), targets = np.hstack(bounds), np.array([row["y"] for row in rows])
    return np.mean((lower <= targets) & (targets <= upper)), np.mean(upper - lower)


@pytest.mark.parametrize("stir", [0.0, 1e-6])
@pytest.mark.parametrize(
    "settings",
    [{}, {"half_life": 200}, {"half_life": "auto"}, {"learner": "sgd"}, {"transform": "auto"}],
    ids=str,
)
def test_no_prediction_or_interval_is_absurd_once_it_moves(settings, stir):
    rows, model = stream(stir), Local(**settings)
    assert np.nanmax(model.errors(rows[:150])) < 100
    coverage, width = later_intervals(model, rows[150:])
    assert coverage > 0.9
    assert width < 1.5 * 2 * 1.96


@pytest.mark.parametrize("settings", [{}, {"half_life": 200}], ids=str)
def test_a_logarithm_has_sound_intervals_for_counts_with_zeros(settings):
    rng = np.random.default_rng(0)
    draws = rng.normal(size=ROWS).tolist()
    rows = [{"a": a, "y": int(rng.poisson(np.exp(0.3 + 0.4 * a)))} for a in draws]
    model = Local(transform="log", **settings)
    model.observe(rows[:150])
    coverage, width = later_intervals(model, rows[150:])
    assert coverage > 0.9
    assert width < 10


@pytest.mark.parametrize("settings", [{}, {"half_life": 100}, {"half_life": "auto"}], ids=str)
def test_intervals_recover_from_a_long_rest_in_the_middle(settings):
    moving, model = stream(1.0), Local(**settings)
    model.observe(moving + [{"a": 0, "b": 0, "y": 20}] * 500 + moving[:200])
    coverage, width = later_intervals(model, moving[200:])
    assert coverage > 0.9
    assert width < 1.5 * 2 * 1.96
