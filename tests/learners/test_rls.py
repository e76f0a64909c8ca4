import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.linear_model import Ridge

from rillfit.learners.rls.learner import Rls
from rillfit.linalg.factor import Factor
from tests.support.learners import dumped, examples, grown

SEEDS = st.integers(0, 2**32)
OPTIONS = st.fixed_dictionaries(
    {
        "ridge": st.sampled_from([0.0, 0.0, 1.0, 1e50]),
        "half_life": st.sampled_from([None, 0.5, 20.0]),
        "horizon": st.sampled_from([1, 3]),
        "robust": st.booleans(),
    }
)


def blank(columns, **options):
    return grown(Rls, columns + 1, **options)


def with_ones(x):
    return np.column_stack([np.ones(len(x)), x])


def learn(rls, x, y, weights=1.0):
    return rls.learn(examples(with_ones(x), y, weights))


def shortest_fit(x, y, weights):
    centre, level = np.average(x, axis=0, weights=weights), np.average(y, weights=weights)
    root = np.sqrt(weights)
    slopes = np.linalg.lstsq((x - centre) * root[:, None], (y - level) * root, rcond=1e-10)[0]
    return np.append(level - centre @ slopes, slopes)


@settings(max_examples=150)
@given(SEEDS, st.integers(1, 4), st.integers(0, 4))
def test_dependent_columns_get_the_shortest_solution(seed, rank, copies):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(60, rank)) @ rng.normal(size=(rank, rank + copies))
    x = np.column_stack([x, np.eye(3)[np.arange(60) % 3]])[:, rng.permutation(rank + copies + 3)]
    y, weights, rls = rng.normal(size=60), rng.uniform(0.1, 10, 60), blank(x.shape[1])
    learn(rls, x, y, weights)
    assert rls.weights() == pytest.approx(shortest_fit(x, y, weights), rel=1e-6, abs=1e-8)


@settings(max_examples=150)
@given(SEEDS, st.lists(st.integers(-40, 40), min_size=4, max_size=4), st.integers(-25, 25))
def test_units_and_the_scale_of_weights_change_no_prediction(seed, powers, weight_power):
    rng, units = np.random.default_rng(seed), 10.0 ** np.array(powers)
    x, y, weights = rng.normal(size=(40, 3)), rng.normal(size=40), rng.uniform(0.1, 10, 40)
    plain = learn(blank(3), x, y, weights)
    scaled = learn(blank(3), x * units[:3], y * units[3], weights * 10.0**weight_power)
    assert scaled["prediction"][1:] / units[3] == pytest.approx(plain["prediction"][1:], abs=1e-7)


@settings(max_examples=250)
@given(SEEDS, OPTIONS, st.sampled_from([0, 3, 50]), st.lists(st.integers(0, 40), max_size=4))
def test_any_numbers_in_any_grouping_give_the_same_finite_state(seed, options, digits, cuts):
    rng = np.random.default_rng(seed)
    table = rng.choice([0, 1, 1, -1], (40, 4)) * 10.0 ** rng.integers(-digits, digits + 1, (40, 4))
    weights = (rng.random(40) > 0.1) * 10.0 ** (0.6 * rng.integers(-digits, digits + 1, 40))
    whole, split = blank(3, **options), blank(3, **options)
    expected = learn(whole, table[:, :3], table[:, 3].copy(), weights)
    parts = [
        learn(split, table[rows, :3], table[rows, 3], weights[rows])
        for rows in np.split(np.arange(40), sorted(cuts))
    ]
    # At a horizon, a basis that is kept within one call moves the round-off.
    for field in {*expected.dtype.names} - ({"ahead"} if options["horizon"] > 1 else set()):
        np.testing.assert_array_equal(np.hstack(parts)[field], expected[field])
    np.testing.assert_equal(dumped(split)["rls"], dumped(whole)["rls"])
    for part in whole.parts():
        part.check()
    assert np.isfinite(whole.weights()).all()


@pytest.mark.parametrize("half_life", [None, 50.0, 5000.0])
def test_a_live_ridge_is_scikit_learns(half_life):
    rng = np.random.default_rng(0)
    x, rls = rng.normal(size=(500, 4)), blank(4, ridge=30.0, half_life=half_life)
    y = 5 + x @ [1, 2, 3, 4] + rng.normal(size=500)
    learn(rls, x, y)
    ridge = Ridge(30).fit(x, y, rls.decay ** np.arange(499, -1, -1))
    expected = [ridge.intercept_, *ridge.coef_]
    assert rls.weights() == pytest.approx(expected, 2e-3 if half_life == 5000 else 1e-9)


def test_forgetting_is_exact_with_levels_and_a_long_trend():
    rng, time = np.random.default_rng(1), np.arange(50_000.0)
    x = np.column_stack([time, np.eye(3)[rng.integers(3, size=len(time))]])
    y = np.abs(time - 49_500) + x[:, 1] + rng.normal(size=len(time))
    rls = blank(4, half_life=20.0)
    learn(rls, x, y)
    expected = shortest_fit(x[-1000:], y[-1000:], rls.decay ** np.arange(999, -1, -1))
    assert rls.weights() == pytest.approx(expected)


@pytest.mark.parametrize("half_life", [2.0, 7.0, 100.0])
def test_idle_features_and_levels_keep_their_weights(half_life):
    rng, idle = np.random.default_rng(2), slice(500, 200_000)
    numbers, levels = rng.normal(size=(200_100, 3)), rng.integers(4, size=200_100)
    numbers[idle, 0], numbers[idle, 1], levels[idle] = 0.0, 0.7, levels[idle] % 2 + 1
    x = np.column_stack([numbers, np.eye(4)[levels]])
    y = x @ np.arange(3.0, 10) + 0.1 * rng.normal(size=len(x))
    errors = learn(blank(7, half_life=half_life), x, y)["prediction"] - y
    assert np.abs(errors[500:]).max() < 3
    assert np.abs(errors[idle.stop :]).mean() < 0.4


@settings(max_examples=150)
@given(SEEDS, st.integers(0, 5))
def test_a_freed_column_is_fitted_to_later_rows_alone(seed, column):
    rng = np.random.default_rng(seed)
    x = with_ones(np.column_stack([rng.normal(size=(60, 2)), np.eye(3)[np.arange(60) % 3]]))
    y, late = rng.normal(size=60), np.arange(60) >= 40
    rows, rls = np.column_stack([x, y]), blank(5)
    rls.live = Factor.of_samples(np.zeros(6), rows[:40], np.ones(40)).freed(np.arange(6) == column)
    learn(rls, x[late, 1:], y[late])
    design = np.column_stack([x, x[:, column] * ~late])
    expected = design[late] @ np.linalg.lstsq(design, y)[0]
    assert x[late] @ rls.weights() == pytest.approx(expected, abs=1e-8)
