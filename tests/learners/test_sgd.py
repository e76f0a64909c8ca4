import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.linear_model import Ridge

from rillfit.arrays import Design
from rillfit.learners.protocol import Adoption
from rillfit.learners.rows import Examples
from rillfit.learners.sgd.learner import Sgd
from tests.support.learners import dumped, examples, grown
from tests.support.shapes import rms


def design(x, intercept=True):
    return examples(np.c_[np.ones(len(x)), x] if intercept else x, np.zeros(len(x))).design


def learn(sgd, x, y, weights=1.0):
    return sgd.learn(examples(x, y, weights)._replace(design=design(x, sgd.options.intercept)))


def fit(x, y, weights=1.0, **options):
    sgd = grown(Sgd, x.shape[1] + options.get("intercept", True), **options)
    return sgd, learn(sgd, x, y, weights)


def stream(n, seed=0):
    random = np.random.default_rng(seed)
    x = random.normal(size=(n, 3))
    return x, 5 + x @ [1, -2, 3] + random.normal(size=n)


@pytest.mark.parametrize(("unit", "offset"), [(1, 0), (1e-20, 0), (1e20, 0), (1, 1e9)])
def test_any_scale_or_offset_reaches_the_noise_floor(unit, offset):
    x, y = stream(8000)
    y = y * unit + offset
    _, learned = fit((x + 50) * [1e-3, 1, 1e5], y)
    assert rms((learned["prediction"] - y)[500:]) < 1.05 * unit


@pytest.mark.parametrize("intercept", [True, False])
def test_a_numeric_rate_is_the_textbook_step(intercept):
    x, y = stream(200)
    weights = np.random.default_rng(1).random(200)
    rows = np.c_[np.ones(200), x] if intercept else x
    expected = np.zeros(rows.shape[1])
    for row, target, weight in zip(rows, y, weights, strict=True):
        expected += 0.05 * weight * (target - row @ expected) * row
    sgd, _ = fit(x, y, weights, learning_rate=0.05, intercept=intercept)
    assert sgd.weights() == pytest.approx(expected, rel=1e-12)


def test_a_diverging_rate_stays_finite():
    sgd, _ = fit(*stream(500), learning_rate=100.0)
    assert np.isfinite(sgd.weights()).all()


def test_a_timestamp_gets_its_slope():
    i = np.arange(1000.0)
    assert fit(1.7e12 + i[:, None], 2 * i)[0].weights()[1] == pytest.approx(2, abs=1e-3)


def test_a_line_is_extrapolated():
    x = np.arange(1.0, 11.0)[:, None]
    assert fit(x, -x[:, 0])[0].predict(design([[20]])).values == pytest.approx([-20], abs=0.5)


@pytest.mark.parametrize("half_life", [None, 7])
def test_a_constant_feature_that_starts_to_vary_causes_no_jump(half_life):
    x, y = stream(600)
    idle = np.r_[np.full(500, 7.0), np.random.default_rng(2).normal(7, 1, 100)]
    errors = fit(np.c_[x, idle], y, half_life=half_life)[1]["prediction"] - y
    assert rms(errors[500:]) < 1.4 * rms(errors[200:500])


def test_levels_get_their_means():
    random = np.random.default_rng(3)
    levels, means = random.choice(4, 4000, p=[0.7, 0.2, 0.07, 0.03]), np.array([100, 90, 120, 50])
    sgd, _ = fit(np.eye(4)[levels], means[levels] + random.normal(size=4000))
    assert sgd.predict(design(np.eye(4))).values == pytest.approx(means, abs=0.4)


def test_one_pass_over_wide_sparse_rows_recovers_most_of_the_weights():
    random = np.random.default_rng(4)
    columns = (random.integers(600, size=(30_000, 20)) * 20 + np.arange(20)).astype(np.int32)
    values, truth = random.normal(size=columns.shape), random.normal(size=12_000)
    sgd = grown(Sgd, 12_000, intercept=False)
    rows = Design(np.arange(30_001) * 20, columns.ravel(), values.ravel())
    sgd.learn(Examples(rows, (truth[columns] * values).sum(axis=1), np.ones(30_000)))
    assert np.corrcoef(sgd.weights(), truth)[0, 1] > 0.92


def test_ridge_shrinks_like_scikit_learns():
    x, y = stream(4000)
    expected = Ridge(alpha=4000).fit(x, y).coef_
    assert fit(x, y, ridge=4000)[0].weights()[1:] == pytest.approx(expected, abs=0.25)


def test_weights_are_relative_and_zero_learns_nothing():
    x, y = stream(300)
    weights = np.random.default_rng(5).choice([0.0, 1.0, 3.0], 300)
    kept = weights > 0
    expected = fit(x[kept], y[kept], weights[kept])[0].weights()
    assert fit(x, y, 1e-25 * weights)[0].weights() == pytest.approx(expected, rel=1e-9)


def test_column_order_and_unseen_columns_do_not_matter():
    x, y = stream(300)
    x[x < -0.2] = 0
    shuffled = np.c_[x[:, ::-1], np.zeros((300, 4))]
    np.testing.assert_allclose(fit(shuffled, y)[1]["prediction"], fit(x, y)[1]["prediction"], 1e-9)


def test_predictions_ahead_use_the_weights_of_a_horizon_ago():
    x, y = stream(100)
    _, learned = fit(x, y, horizon=10)
    earlier, _ = fit(x[:90], y[:90], horizon=10)
    assert np.isnan(learned["ahead"][:10]).all()
    assert learned["ahead"][-1] == pytest.approx(earlier.weights() @ np.r_[1, x[-1]])
    assert learned["prediction"][90] == pytest.approx(earlier.predict(design(x[90:91])).values[0])


def test_a_column_that_a_refit_dropped_stays_at_zero():
    sgd, _ = fit(*stream(100))
    sgd.adopt(Adoption(np.array([5.0, 1, 0, 3]), np.array([True, True, False, True]), None))
    learn(sgd, *stream(100))
    assert sgd.weights()[2] == 0
    assert sgd.weights()[1] != 1


def test_the_next_samples_do_not_undo_a_refit():
    x, y = stream(1020)
    y[:1000:5] += 50
    sgd, _ = fit(x[:1000], y[:1000])
    sgd.adopt(Adoption(np.array([5.0, 1, -2, 3]), np.ones(4, bool), None))
    learn(sgd, x[1000:], y[1000:])
    assert sgd.weights() == pytest.approx([5, 1, -2, 3], abs=0.05)


@pytest.mark.parametrize("in_target", [True, False])
@pytest.mark.parametrize("size", [30, 1e4])
def test_robust_learning_ignores_gross_outliers(in_target, size):
    x, y = stream(4000)
    wild = np.arange(4000) % 10 == 2
    dirty = (x, y + size * wild) if in_target else (x + size * np.outer(wild, [0, 1, 0]), y)
    robust, clean = fit(*dirty, robust=True)[1], fit(x, y)[1]
    errors = [np.abs(one["prediction"] - y)[~wild][800:].mean() for one in (robust, clean)]
    assert errors[0] < 1.1 * errors[1]
    assert not robust["weight"][wild][100:].any()


@pytest.mark.parametrize("robust", [False, True])
def test_a_level_shift_is_followed(robust):
    x, y = stream(2500)
    y[2000:] += 100
    assert rms((fit(x, y, robust=robust)[1]["prediction"] - y)[2200:]) < 1.3


extremes = st.floats(-1e50, 1e50) | st.sampled_from([0.0, 1.0, 1e-60])


@settings(max_examples=100)
@given(
    st.lists(st.tuples(extremes, extremes, extremes, st.floats(1e-30, 1e30)), min_size=1),
    st.integers(1, 59),
    st.fixed_dictionaries(
        {
            "intercept": st.booleans(),
            "learning_rate": st.sampled_from(["auto", 0.1]),
            "ridge": st.sampled_from([0, 1e30]),
            "half_life": st.sampled_from([None, 1]),
            "horizon": st.sampled_from([1, 3]),
            "robust": st.booleans(),
        }
    ),
)
def test_any_numbers_in_any_split_give_the_same_finite_model(rows, cut, options):
    table = np.random.default_rng(cut).choice(rows, 60)
    x, y, weights = table[:, :2], table[:, 2], table[:, 3]
    whole, _ = fit(x, y, weights, **options)
    arrays = dumped(fit(x[:cut], y[:cut], weights[:cut], **options)[0])
    split = grown(Sgd, 2 + options["intercept"], **options)
    for part in split.parts():
        part.load(arrays[part.kind])
    learn(split, x[cut:], y[cut:], weights[cut:])
    for part in split.parts():
        part.check()
    np.testing.assert_array_equal(split.weights(), whole.weights())
