"""Kinds of fault that users of other streaming regression tools have reported."""

import json

import numpy as np
import pytest

from tests.support.models import least_squares, refused

SGD = {"learner": "sgd"}
LEARNERS = [{}, {"half_life": 50}, {"half_life": "auto"}, {"robust": True}, SGD]
every_learner = pytest.mark.parametrize("settings", LEARNERS, ids=str)


def errors(model, x, y):
    return np.abs(np.array(model.learn(x, y, predictions=True)["predictions"], float) - y)


@every_learner
@pytest.mark.parametrize("constant", [0.0, 0.1, 1e6])
def test_a_constant_feature_that_starts_to_vary_causes_no_jump(new_model, settings, constant):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(800, 2))
    x[:500, 1] = 0
    y = 3 + 2 * x[:, 0] + x[:, 1] + 0.3 * rng.normal(size=800)
    missed = errors(new_model(**settings), x + np.array([0, constant]), y)
    assert missed[500:].max() < 4
    assert missed[600:].mean() < 1.3 * missed[300:500].mean()


@every_learner
@pytest.mark.parametrize(("origin", "step"), [(1.7e12, 1), (1.7e9, 60), (-1e15, 1)])
def test_a_timestamp_gets_its_slope(new_model, settings, origin, step):
    model, ticks = new_model(**settings), step * np.arange(1000.0)
    model.learn(origin + ticks, 2 * ticks)
    assert model.describe()["coefficients"]["x"] == pytest.approx(2, rel=1e-3)
    assert model.predict(x=origin + 1100 * step)["prediction"] == pytest.approx(2200 * step, 1e-3)


@pytest.mark.parametrize("settings", [{}, {"intercept": False}, SGD], ids=str)
@pytest.mark.parametrize("idle_noise", [0, 0.1])
def test_a_long_run_of_zeros_winds_nothing_up(new_model, settings, idle_noise):
    rng = np.random.default_rng(1)
    x = np.vstack([rng.normal(size=(100, 3)), np.zeros((7000, 3)), rng.normal(size=(50, 3))])
    y = x @ [1, 2, 3] + np.where(x.any(axis=1), 0.1, idle_noise) * rng.normal(size=len(x))
    assert errors(new_model(half_life=7, **settings), x, y)[7100:].max() < 2


@pytest.mark.parametrize("gap", [1e-3, 1e-7])
def test_nearly_equal_columns_give_the_batch_answer(new_model, gap):
    rng = np.random.default_rng(2)
    x = rng.normal(size=(20_000, 1)) + gap * rng.normal(size=(20_000, 2))
    y = x.sum(axis=1) + 0.1 * rng.normal(size=len(x))
    model, sgd = new_model(), new_model(**SGD)
    model.learn(x, y)
    assert model.weights() == pytest.approx(least_squares(x, y), rel=1e-5)
    assert errors(sgd, x, y)[1000:].mean() < 0.085


@pytest.mark.parametrize("settings", [{}, SGD], ids=str)
@pytest.mark.parametrize(
    "sample",
    [
        {"x": {"a": 1, "b": 1}, "y": "NaN"},
        {"x": {"a": 1, "b": 1}, "y": float("nan")},
        {"x": {"a": 1, "b": 1}, "y": "-inf"},
        {"x": {"a": float("inf")}, "y": 1},
        {"x": {"a": float("inf")}},
        {"x": {"a": "Infinity", "b": None}, "y": 1},
        {"x": {"a": 1e200, "b": 1}, "y": 1},
        {"x": {"a": 1, "b": 1}, "y": 1e200},
        {"x": {"a": 1, "b": 1}, "y": 1, "weight": 1e200},
    ],
    ids=str,
)
def test_a_number_that_is_not_usable_is_refused_and_changes_nothing(new_model, settings, sample):
    model = new_model(**settings)
    model.observe([{"x": {"a": i, "b": i % 3}, "y": 2 * i} for i in range(20)])
    before = model.predict(a=3, b=1)
    assert refused(model.post("/observe", json.dumps(sample).encode()))
    assert model.predict(a=3, b=1) == before


@pytest.mark.parametrize("settings", [{}, SGD], ids=str)
def test_cycling_features_in_any_key_order_give_the_batch_answer(new_model, other_api, settings):
    rng = np.random.default_rng(3)
    present = ~np.eye(3, dtype=bool)[(np.arange(900) + 2) % 3]
    x = rng.normal(size=(900, 3)) * present
    y = x @ [1, 2, 3] + 0.1 * rng.normal(size=900)
    rows = [{key: value for key, value in zip("abc", row, strict=True) if value} for row in x]
    rows[450:] = [dict(reversed(row.items())) for row in rows[450:]]
    sent = [{"x": row, "y": target} for row, target in zip(rows, y, strict=True)]
    model = new_model(**settings)
    for sample in sent[:6]:
        model.observe(sample)
    model.observe(sent[6:450])
    model.on(other_api).observe(sent[450:])
    design = np.column_stack([x, present])
    expected = design @ np.linalg.lstsq(design, y)[0]
    predictions = model.predict([{"x": row} for row in rows])["predictions"]
    assert predictions == pytest.approx(expected, abs=0.1 if settings else 1e-9)


@every_learner
def test_a_prediction_is_not_clamped(new_model, settings):
    model, x = new_model(**settings), np.arange(1.0, 11)
    model.learn(x, -x)
    assert model.predict(x=20)["prediction"] == pytest.approx(-20, 0.1 if settings is SGD else 1e-6)


@pytest.mark.parametrize(
    "settings", [*LEARNERS, {"half_life": "auto", "robust": True, "horizon": 3}], ids=str
)
def test_a_model_reloaded_halfway_is_the_same_model(new_model, other_api, settings):
    rng = np.random.default_rng(4)
    x = rng.normal(size=(100, 3))
    y = x @ [1, 2, 3] + rng.normal(size=100) + 30 * (rng.random(100) < 0.1)
    whole, first_half, reloaded = new_model(**settings), new_model(**settings), new_model()
    whole.learn(x, y)
    first_half.learn(x[:50], y[:50])
    reloaded.post("/import", first_half.export()).raise_for_status()
    for model in first_half.on(other_api), reloaded:
        model.learn(x[50:], y[50:])
        assert model.weights().tolist() == whole.weights().tolist()
        assert model.predict(x="1,2,3") == whole.predict(x="1,2,3")


@every_learner
@pytest.mark.parametrize("noise", [0.01, 100])
def test_intervals_cover_as_stated_at_any_noise(new_model, settings, noise):
    rng = np.random.default_rng(5)
    x = rng.normal(size=(4000, 2))
    y = x @ [1, 2] + noise * rng.normal(size=4000)
    model, covered = new_model(**settings), {0.8: [], 0.95: []}
    model.learn(x[:1000], y[:1000])
    for rows in np.split(np.arange(1000, 4000), 10):
        for level, hits in covered.items():
            reply = model.predict([{"x": row} for row in x[rows].tolist()], _level=level)
            hits.extend((reply["lower"] <= y[rows]) & (y[rows] <= reply["upper"]))
        model.learn(x[rows], y[rows])
    assert np.mean(covered[0.95]) == pytest.approx(0.95, abs=0.02)
    assert np.mean(covered[0.8]) == pytest.approx(0.8, abs=0.04)
