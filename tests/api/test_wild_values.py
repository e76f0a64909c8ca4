"""A wild value must leave no wrong answer."""

import numpy as np
import pytest

from tests.support.models import least_squares, ok, samples


def cycling(count):
    x = np.arange(count, dtype=float)[:, None] % 5
    return x, 2 * x[:, 0]


def test_a_forgetting_model_gets_over_a_spike_and_a_refit_does_not_bring_it_back(new_model):
    x, y = cycling(1000)
    x[10] = 9999
    model = new_model(half_life=5)
    model.learn(x, y)
    assert model.weights() == pytest.approx([0, 2], abs=1e-6)
    model.refit(last=100)
    model.learn(*cycling(1000))
    assert model.weights() == pytest.approx([0, 2], abs=1e-6)


def test_a_forgetting_model_follows_a_feature_whose_range_shrinks(new_model):
    x, _ = cycling(1000)
    model = new_model(half_life=5)
    model.learn(1000 * x, 1000 * x[:, 0])
    model.learn(x, 2 * x[:, 0])
    assert model.weights() == pytest.approx([0, 2], abs=1e-6)


def test_sgd_keeps_a_coefficient_and_goes_on_learning_it(new_model):
    x, y = cycling(2000)
    x[100] = 999_999
    model = new_model(learner="sgd")
    model.learn(x, y)
    assert model.weights()[1] == pytest.approx(2, abs=0.01)
    model.refit(last=500)
    model.learn(x[500:], 1.5 * y[500:])
    assert model.weights()[1] == pytest.approx(3, abs=0.05)


def test_auto_gets_over_a_wild_target(new_model):
    x, y = cycling(6000)
    y += 0.1 * np.random.default_rng(0).normal(size=len(y))
    y[100] = 4294967295
    model = new_model(half_life="auto")
    model.learn(x, y)
    assert model.predictions([[4]]) == pytest.approx([8], abs=0.05)
    assert model.metrics()["rejected"] == 1


@pytest.mark.parametrize("cure", ["robust", "ransac", "rebuild", "no weight"])
@pytest.mark.parametrize("features", [{}, {"x": {"basis": "polynomial"}}], ids=["line", "curve"])
def test_a_wild_first_value_does_not_cost_its_feature(new_model, cure, features):
    x, y = cycling(300)
    model = new_model(robust=cure == "robust", features=features)
    model.observe(
        {"x": {"x": 3.4e18 if features else 3.4e38}, "y": 1, "weight": int(cure != "no weight")}
    )
    model.learn(x, y)
    if cure == "ransac":
        ok(model.post("/ransac", {}))
    if cure == "rebuild":
        model.rebuild(robust=True)
    assert model.predictions([[0], [4]]) == pytest.approx([0, 8], abs=1e-6)


def test_an_exact_model_fits_even_a_wild_first_value(new_model):
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(50, 2)), rng.normal(size=50)
    x[0, 0] = 1e7
    model = new_model()
    for sample in samples(x, y):
        model.observe(sample)
    assert model.weights() == pytest.approx(least_squares(x, y), rel=1e-6)


def skewed_prices(count):
    rng = np.random.default_rng(0)
    x = rng.uniform(1, 5, (count, 2))
    return x, x @ [10, 5] * rng.lognormal(0, 0.6, count), rng


def test_a_robust_model_keeps_a_skewed_tail_and_rejects_the_faults_in_it(new_model):
    x, y, rng = skewed_prices(10_000)
    faulty = rng.random(len(y)) < 0.02
    model = new_model(robust=True)
    model.learn(x, np.where(faulty, 1000 * y, y))
    assert model.predictions(x).sum() == pytest.approx(y.sum(), rel=0.02)
    assert model.metrics()["rejected"] == pytest.approx(faulty.sum(), abs=0.005 * len(y))


def test_a_robust_model_reports_the_coverage_that_its_client_sees(new_model):
    rng = np.random.default_rng(0)
    x, faulty = rng.normal(size=(400, 1)), rng.random(400) < 0.15
    faulty[1] = True
    y = 2 * x[:, 0] + rng.normal(size=400) + 100 * faulty
    model, inside = new_model(robust=True), []
    model.learn(x[:1], y[:1])
    for sample in samples(x, y)[1:]:
        served = model.predict({"x": sample["x"]})
        if served["lower"] is not None:
            inside.append(served["lower"] <= sample["y"] <= served["upper"])
        model.observe(sample)
    metrics, listed = model.metrics(), ok(model.get("/samples", limit=400))["samples"]
    assert metrics["coverage"] == pytest.approx(np.mean(inside), abs=0.005)
    assert metrics["coverage"] < 0.85 < 0.92 < metrics["accepted_coverage"]
    assert [sample["outlier"] for sample in listed] == faulty.tolist()
    assert metrics["rejected"] == faulty.sum()
