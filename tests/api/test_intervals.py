"""Intervals and quantiles cover what they say, row by row."""

import numpy as np
import polars as pl
import pytest
import statsmodels.api as sm
from scipy import stats

from tests.support.data import shared_file
from tests.support.folding import Local
from tests.support.models import refused

TABLES = ["ames", "bike", "california", "concrete", "deliveries", "power", "taxis"]


def skewed(count, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=count)
    return pl.DataFrame({"x": x, "y": np.exp(3 + 0.6 * x + 0.4 * rng.normal(size=count))})


def assert_each_fifth_is_covered(predictions, inside):
    for fifth in np.array_split(np.argsort(predictions), 5):
        chance = 2 * np.sqrt(0.95 * 0.05 / len(fifth))
        assert 0.91 - chance < inside[fifth].mean() < 0.98 + chance


@pytest.mark.parametrize("name", TABLES)
def test_each_fifth_of_a_real_table_is_covered(name):
    table = pl.read_csv(shared_file(f"tables/{name}.csv"), infer_schema_length=None)
    target, split = table.columns[-1], len(table) * 7 // 10
    model = Local(target=target)
    model.observe(table[:split].to_dicts())
    result, y = model.forecast(table[split:].to_dicts()), table[target][split:].to_numpy()
    assert_each_fifth_is_covered(result.predictions, (result.lower <= y) & (y <= result.upper))


def test_width_follows_a_feature_that_does_not_move_the_prediction():
    rng, model = np.random.default_rng(0), Local()
    calm = rng.random(4000) < 0.5
    y = rng.normal(size=4000) * np.where(calm, 1, 5)
    model.observe(
        [{"sea": "calm" if c else "rough", "y": v} for c, v in zip(calm, y.tolist(), strict=True)]
    )
    result = model.forecast([{"sea": "calm"}, {"sea": "rough"}])
    assert (result.upper - result.lower) / 2 == pytest.approx([1.96, 9.8], rel=0.15)


@pytest.mark.parametrize("seed", range(5))
def test_even_normal_errors_keep_students_interval_and_quantile(seed):
    rng, model = np.random.default_rng(seed), Local()
    x = rng.normal(size=(5000, 3))
    y = x.sum(axis=1) + rng.normal(size=5000)
    model.observe(pl.DataFrame(x, ["a", "b", "c"]).with_columns(y=y).to_dicts())
    exact = sm.OLS(y, sm.add_constant(x)).fit().get_prediction([1, 2, 0, 0])
    result = model.forecast([{"a": 2, "b": 0, "c": 0}], quantile=0.9)
    assert [result.lower[0], result.upper[0]] == pytest.approx(exact.conf_int(obs=True)[0])
    assert result.quantiles == pytest.approx(
        exact.predicted + stats.t.ppf(0.9, 4996) * exact.se_obs
    )


@pytest.mark.parametrize("settings", [{}, {"half_life": 2000}, {"transform": "log"}], ids=str)
def test_quantiles_keep_their_promise_and_never_cross(settings):
    model, new = Local(**settings), skewed(3000, seed=1)
    model.observe(skewed(3000).to_dicts())
    shares, rows = np.array([1e-6, 0.01, 0.1, 0.3, 0.5, 0.7, 0.9, 0.99, 1 - 1e-6]), new.to_dicts()
    quantiles = np.array([model.forecast(rows, quantile=share).quantiles for share in shares])
    assert (np.diff(quantiles, axis=0) >= 0).all()
    assert (new["y"].to_numpy() <= quantiles).mean(axis=1) == pytest.approx(shares, abs=0.07)


@pytest.mark.parametrize("settings", [{}, {"half_life": "auto"}, {"transform": "auto"}], ids=str)
def test_reported_coverage_is_that_of_the_bounds_served(settings):
    model, rows, inside = Local(**settings), skewed(700).to_dicts(), []
    model.observe(rows[:1])
    for row in rows[1:]:
        bounds = [model.forecast([row], level=level) for level in (0.5, 0.95)]
        if not np.isnan(bounds[0].lower[0]):
            inside.append([b.lower[0] <= row["y"] <= b.upper[0] for b in bounds])
        model.observe([row])
    sums = model.model.scores.board.sums
    assert model.model.scores.profiled or "transform" in settings
    assert sums.intervals == len(inside)
    assert sums.covered[[0, 3]] == pytest.approx(np.sum(inside, axis=0), abs=1)


def test_a_quantile_comes_with_one_row_or_a_batch(new_model):
    model = new_model()
    model.observe(skewed(1000).write_csv())
    one = model.get("/predict", x=1, _quantile=0.975).json()
    assert one["quantile"] == pytest.approx(one["upper"])
    assert 0 <= one["lower"] < one["prediction"] < one["upper"]
    batch = model.predict([{"x": {"x": 1}}, {"x": {"x": 2}}], _quantile=0.975)
    assert batch["quantiles"][0] == one["quantile"]
    assert "quantile" not in model.get("/predict", x=1).json()
    assert "_quantile" in refused(model.get("/predict", x=1, _quantile=1))


@pytest.mark.parametrize(
    "settings",
    [{}, {"half_life": 50}, {"half_life": "auto"}, {"robust": True}, {"learner": "sgd"}],
    ids=str,
)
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
