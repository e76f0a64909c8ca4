"""`robust: true` on least squares."""

import numpy as np
import polars as pl
import pytest

from tests.support.data import shared_file
from tests.support.folding import Local
from tests.support.models import samples

ROWS = 1500


def linear(rng, noise=1.0):
    x = 10 + rng.normal(size=(ROWS, 4))
    return x, x @ [3, -2, 1, 0.5] + noise * rng.normal(size=ROWS)


def spoiled(rng, x, y, in_target, size):
    """A tenth of the rows, and the very first, are pushed to one side."""
    bad = rng.random(ROWS) < 0.1
    bad[0] = True
    x, y = x.copy(), y.copy()
    (y if in_target else x[:, 0])[bad] += size * rng.uniform(1, 2, bad.sum())
    return x, y, ~bad


def with_levels(rows, levels):
    return [
        {"x": {f"x{j}": value for j, value in enumerate(row["x"])} | {"g": f"g{g}"}, "y": row["y"]}
        for row, g in zip(rows, levels, strict=True)
    ]


@pytest.mark.parametrize("settings", [{}, {"half_life": 50}, {"half_life": "auto"}, {"ridge": 1}])
@pytest.mark.parametrize("in_target", [True, False])
@pytest.mark.parametrize("size", [10, 1e6])
def test_gross_outliers_cost_little_from_the_twentieth_row(settings, in_target, size):
    rng = np.random.default_rng(0)
    x, y = linear(rng)
    *dirty, clean = spoiled(rng, x, y, in_target, size)
    clean[:20] = False
    plain = Local(**settings).errors(samples(x, y))
    robust = Local(robust=True, **settings).errors(samples(*dirty))
    assert robust[clean].mean() < 1.1 * plain[clean].mean()


@pytest.mark.parametrize("in_target", [True, False])
@pytest.mark.parametrize("size", [10, 1e6])
def test_an_outlier_does_not_define_a_rare_level(in_target, size):
    rng = np.random.default_rng(1)
    x, y = linear(rng)
    levels = rng.zipf(1.6, ROWS) % 30
    y += 5 * rng.normal(size=30)[levels]
    *dirty, clean = spoiled(rng, x, y, in_target, size)
    clean[:30] = False
    plain = Local().errors(with_levels(samples(x, y), levels))
    robust = Local(robust=True).errors(with_levels(samples(*dirty), levels))
    assert robust[clean].mean() < 1.2 * plain[clean].mean()


def test_exact_data_stays_exact():
    rng = np.random.default_rng(2)
    *dirty, clean = spoiled(rng, *linear(rng, noise=0), in_target=True, size=0.1)
    clean[:20] = False
    assert Local(robust=True).errors(samples(*dirty))[clean].max() < 1e-8


@pytest.mark.parametrize("half_life", [None, 100, "auto"])
@pytest.mark.parametrize(("start", "shift"), [(100, 30), (700, 30), (700, -1e5)])
def test_a_level_shift_among_outliers_is_followed(half_life, start, shift):
    rng = np.random.default_rng(3)
    x, y = linear(rng)
    y[start:] += shift
    *dirty, clean = spoiled(rng, x, y, in_target=True, size=100)
    clean[: start + 30] = False
    assert Local(robust=True, half_life=half_life).errors(samples(*dirty))[clean].mean() < 1


@pytest.mark.parametrize("first_row", [0, 600])
def test_one_level_that_is_truly_far_from_the_others_is_learned(first_row):
    rng = np.random.default_rng(4)
    x, y = linear(rng)
    levels = rng.integers(5, size=ROWS)
    levels[:first_row] %= 4
    y[600:] += 1000 * (levels[600:] == 4)
    assert Local(robust=True).errors(with_levels(samples(x, y), levels))[750:].mean() < 1


@pytest.mark.parametrize("intercept", [True, False])
def test_new_slopes_and_louder_noise_are_followed(intercept):
    rng = np.random.default_rng(5)
    x, y = linear(rng, noise=0)
    y[500:] += 20 * x[500:, 0] + rng.normal(size=1000)
    model = Local(robust=True, half_life=30, intercept=intercept)
    assert model.errors(samples(x, y))[1000:].mean() < 1


def test_a_feature_that_leaves_its_range_for_good_is_learned():
    rng = np.random.default_rng(6)
    x = rng.normal(size=(ROWS, 2))
    x[:500, 1] *= 1e-3
    y = x @ [1, 50] + rng.normal(size=ROWS)
    assert Local(robust=True).errors(samples(x, y))[520:].mean() < 1


def trips(rng, count):
    """Two categories that mostly agree, rare levels, gaps, and a tenth of gross outliers."""
    start = rng.zipf(2.2, count) % 6
    end = np.where(rng.random(count) < 0.1, rng.zipf(2.2, count) % 6, start)
    miles, toll = rng.exponential(3, count), 5.0 * (rng.random(count) < 0.05)
    y = 3 * miles + toll + start - end + rng.normal(size=count)
    y += (rng.random(count) < 0.1) * rng.uniform(100, 500, count)
    miles = np.where(np.arange(count) % 37 == 36, None, miles)
    return zip(
        miles, toll.tolist(), map("s{}".format, start), map("e{}".format, end), y, strict=True
    )


@pytest.mark.parametrize("seed", [0, 13, 19, 23])
def test_neither_the_order_of_columns_nor_the_grouping_of_rows_matters(seed):
    rng = np.random.default_rng(seed)
    table, served = [*trips(rng, 260)], []
    for names, size in ("abcd", 260), ("dcba", 260), ("abcd", 1), ("cadb", 30):
        rows = [{"x": dict(sorted(zip(names, x, strict=True))), "y": float(y)} for *x, y in table]
        model = Local(robust=True)
        served.append(np.hstack([model.observe(rows[k : k + size]) for k in range(0, 260, size)]))
        np.testing.assert_allclose(served[-1], served[0], rtol=1e-6, atol=1e-6)


@pytest.mark.parametrize("seed", [5, 8, 11, 20, 24, 30])
def test_outliers_do_not_settle_what_few_rows_bear_on(seed):
    """Such as the difference between picking up and dropping off in one borough."""
    rng, rides = np.random.default_rng(seed), pl.read_csv(shared_file("streams/taxis.csv"))
    rides = rides.drop("tip", "total", "pickup", "dropoff", "pickup_zone", "dropoff_zone")
    fares, clean = rides["fare"].to_numpy(), rng.random(len(rides)) > 0.1
    faults = ~clean * rng.uniform(10, 50, len(rides)) * fares.std()
    dirty = rides.with_columns(pl.col("fare") + faults)[:800].to_dicts()
    errors = np.abs(Local(target="fare", robust=True).observe(dirty) - fares[:800])
    assert errors[30:][clean[30:800]].mean() < 2.5  # without the faults, least squares has 1.9
