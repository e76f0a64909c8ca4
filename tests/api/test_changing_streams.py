"""Forgetting, horizons and drift events, as a client sees them."""

import numpy as np
import pytest

from tests.support.models import least_squares


def test_a_half_life_gives_exponentially_weighted_least_squares(new_model):
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(600, 4)), rng.normal(size=600)
    model = new_model(half_life=40)
    model.learn(x, y)
    assert model.weights() == pytest.approx(least_squares(x, y, 0.5 ** (-np.arange(600) / 40)))


@pytest.mark.parametrize(
    "settings", [{}, {"half_life": 30}, {"half_life": "auto"}, {"learner": "sgd"}], ids=str
)
def test_a_horizon_is_scored_as_a_client_that_predicts_so_far_ahead(new_model, settings):
    rng = np.random.default_rng(1)
    levels = rng.integers(2, size=70) + np.arange(70) // 25
    rows = [{"a": rng.normal(), "site": f"s{level}"} for level in levels]
    targets = [row["a"] + 5 * level + rng.normal() for row, level in zip(rows, levels, strict=True)]
    sent = [{"x": row, "y": target} for row, target in zip(rows, targets, strict=True)]
    model, served = new_model(horizon=5, **settings), []
    for sample, ahead in zip(sent, rows[5:], strict=False):
        model.observe(sample)
        served.append(model.predict({"x": ahead}))
    model.observe(sent[-5:])
    metrics, predictions = model.metrics(), [reply["prediction"] for reply in served]
    assert metrics["latest"]["prediction"][5:] == pytest.approx(predictions)
    assert metrics["mae"] == pytest.approx(np.abs(np.subtract(targets[5:], predictions)).mean())
    for reply, upper in zip(served, metrics["latest"]["upper"][5:], strict=True):
        assert reply.get("unseen") or reply["upper"] == pytest.approx(upper)


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"half_life": 10},
        {"half_life": "auto"},
        {"half_life": "auto", "robust": True},
        {"robust": True},
        {"horizon": 20},
        {"learner": "sgd"},
        {"learner": "sgd", "robust": True},
    ],
    ids=str,
)
def test_each_abrupt_change_is_reported_soon_and_nothing_else(new_model, settings):
    rng = np.random.default_rng(2)
    x, changed = rng.normal(size=(4500, 2)), np.arange(4500) // 1500 == 1
    model = new_model(**settings)
    model.learn(x, x @ [1, 2] + rng.normal(size=4500) + changed * (5 + 2 * x[:, 0]))
    drifts = [event["n"] for event in model.metrics()["events"] if event["kind"] == "drift"]
    assert sorted(drifts) == pytest.approx([1600, 3100], abs=100)
