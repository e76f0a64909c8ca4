"""The target on the scale of its root or logarithm."""

import numpy as np
import polars as pl
import pytest
import statsmodels.api as sm

from tests.support.folding import Local
from tests.support.models import ok, refused

SCALES = {"log": (np.log, np.exp), "sqrt": (np.sqrt, np.square), "none": (np.array, np.array)}
POWERS = {"log": 0, "sqrt": 0.5, "none": 1}


def table(scale, count=3000, seed=0, noise=0.5):
    rng = np.random.default_rng(seed)
    x = rng.uniform(-2, 2, count)
    return pl.DataFrame({"a": x, "y": SCALES[scale][1](4 + x + noise * rng.normal(size=count))})


@pytest.mark.parametrize("scale", ["log", "sqrt"])
def test_it_is_least_squares_on_that_scale_with_the_mean_brought_back(new_model, scale):
    data, (forward, back), model = table(scale), SCALES[scale], new_model(transform=scale)
    model.observe(data.write_csv())
    exact = sm.OLS(forward(data["y"].to_numpy()), sm.add_constant(data["a"].to_numpy())).fit()
    assert model.describe()["coefficients"]["a"] == pytest.approx(exact.params[1])
    reply, at = model.predict({"a": 1}), exact.get_prediction([1, 1])
    mean = back(5 + 0.5 * np.random.default_rng(1).normal(size=100_000)).mean()
    assert reply["prediction"] == pytest.approx(mean, rel=0.03)
    bounds = back(at.conf_int(obs=True)[0])
    assert [reply["lower"], reply["upper"]] == pytest.approx(bounds, rel=0.03)
    assert model.metrics()["latest"]["actual"] == data["y"][-200:].to_list()
    far = model.predict([{"a": -1e6}, {"a": 1e6}])
    assert min(far["predictions"] + far["lower"]) >= 0


@pytest.mark.parametrize("scale", SCALES)
@pytest.mark.parametrize("settings", [{}, {"half_life": "auto"}, {"robust": True}], ids=str)
def test_auto_finds_the_scale(scale, settings):
    model = Local(transform="auto", **settings)
    model.observe(table(scale, noise=0.2).to_dicts())
    assert model.model.learner.power() == POWERS[scale]


def test_a_target_that_the_scale_cannot_take_is_refused_and_auto_copes(new_model):
    rows = [{"a": 1, "y": 2}, {"a": 2, "y": 0}, {"a": 3, "y": -1}]
    for scale, row in ("log", 2), ("sqrt", 3):
        model = new_model(transform=scale)
        assert f"Row {row}: the value of 'y' must be" in refused(model.post("/observe", rows))
        assert model.describe()["n"] == 0
    model = new_model(transform="auto")
    model.observe(rows[::-1] + table("log").to_dicts() + rows)
    assert model.predict({"a": 2})["prediction"] == pytest.approx(np.exp(6.125), rel=0.15)


@pytest.mark.parametrize("method", ["svd", "ransac", "gd"])
def test_a_refit_is_on_that_scale(new_model, method):
    model = new_model(transform="log")
    model.observe(table("log", 500).write_csv())
    assert ok(model.post("/refit", {"method": method}))["coefficients"]["a"] == pytest.approx(
        1, 0.1
    )
    assert model.predict({"a": 0})["prediction"] == pytest.approx(np.exp(4.125), rel=0.1)


def test_a_merged_model_predicts_as_one_that_learned_it_all(new_model):
    whole, empty = new_model(transform="log"), new_model(transform="log")
    whole.observe(table("log").write_csv())
    file = whole.export()
    ok(empty.post("/import", file, merge=True))
    expected = whole.predict({"a": 2})["prediction"]
    assert empty.predict({"a": 2})["prediction"] == pytest.approx(expected, rel=0.02)
    assert "transform" in refused(
        new_model(transform="sqrt").post("/import", file, merge=True), 409
    )


@pytest.mark.parametrize("settings", [{}, {"learner": "sgd"}, {"half_life": "auto"}], ids=str)
def test_grouping_and_reloading_change_nothing(settings):
    rows, pieces = table("log", 300).to_dicts(), Local(transform="auto", **settings)
    each = [pieces.reloaded().observe(rows[start : start + 7]) for start in range(0, 300, 7)]
    whole = Local(transform="auto", **settings).observe(rows)
    np.testing.assert_allclose(np.concatenate(each), whole)


@pytest.mark.parametrize("flat_start", [0, 3, 12])
@pytest.mark.parametrize("scale", ["log", "auto"])
@pytest.mark.parametrize(
    "settings",
    [{"half_life": 500}, {"learner": "sgd"}, {"shape": "auto", "half_life": "auto"}],
    ids=str,
)
def test_early_rows_with_no_spread_do_not_widen_later_intervals(settings, scale, flat_start):
    draws = np.random.default_rng(flat_start).normal(size=(90, 2)).tolist()
    rows = [{"a": a, "y": 20 + 3 * a + noise} for a, noise in draws]
    model = Local(transform=scale, **settings)
    model.observe([row | {"y": 20} for row in rows[:flat_start]] + rows[flat_start:])
    served = model.forecast([{"a": 0.3}])
    assert 2 < served.upper[0] - served.lower[0] < 20
