"""Ridge and lasso, which share their arguments and most of their promises."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.linear_model import ElasticNet, LassoCV, Ridge, RidgeCV

from rillfit.errors import Conflict, InvalidInput
from rillfit.fits.lasso import lasso
from rillfit.fits.penalised import Problem
from rillfit.fits.registry import FITS
from rillfit.fits.ridge import ridge
from rillfit.linalg.factor import Factor
from tests.support.fitting import asked

both = pytest.mark.parametrize("method", [ridge, lasso])


def fit(method, x, y, weights=None, *, intercept=True, free=(), **options):
    weights = np.ones(len(y)) if weights is None else weights
    factor = Factor.of_samples(
        np.zeros(x.shape[1] + intercept),
        np.column_stack([np.ones((len(y), int(intercept))), x, y]),
        weights,
    )
    penalised = np.arange(factor.width) >= intercept
    penalised[list(free)] = False
    asked(FITS[method.__name__], **options)
    return method(Problem(factor, intercept, penalised), **options)


def problem(rows=200, width=8, correlation=0.0, seed=0):
    rng = np.random.default_rng(seed)
    x = np.sqrt(1 - correlation) * rng.normal(size=(rows, width))
    x += np.sqrt(correlation) * rng.normal(size=(rows, 1))
    y = 5 + x[:, :3] @ [3.0, -2.0, 1.5] + 0.5 * rng.normal(size=rows)
    return x, y, rng.uniform(0.2, 3, rows)


def with_levels(x, count=3):
    return np.column_stack([x, np.eye(count)[np.arange(len(x)) % count], np.zeros(len(x))])


def coefficients(model):
    return np.r_[model.intercept_, model.coef_] if model.fit_intercept else model.coef_


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("alpha", [1e-3, 1.0, 1e4])
@pytest.mark.parametrize("rows", [6, 200])
def test_ridge_matches_scikit_learn(rows, alpha, intercept):
    x, y, weights = problem(rows, correlation=0.9)
    x = with_levels(x * np.logspace(-3, 3, 8))
    expected = Ridge(alpha, fit_intercept=intercept, solver="svd").fit(x, y, weights)
    result = fit(ridge, x, y, weights, intercept=intercept, alpha=alpha)
    np.testing.assert_allclose(result.weights, coefficients(expected), rtol=1e-6, atol=1e-9)
    assert result.penalties.tolist() == [0] * intercept + [alpha] * x.shape[1]


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("l1_ratio", [1.0, 0.4])
@pytest.mark.parametrize("alpha", [0.003, 0.3, 1e6])
@pytest.mark.parametrize(("rows", "width", "correlation"), [(200, 8, 0.995), (20, 40, 0.3)])
def test_lasso_matches_scikit_learn(rows, width, correlation, alpha, l1_ratio, intercept):
    x, y, weights = problem(rows, width, correlation)
    x = with_levels(x * np.logspace(1, -2, width))
    options = {"alpha": alpha, "l1_ratio": l1_ratio}
    peer = ElasticNet(**options, fit_intercept=intercept, tol=1e-13, max_iter=10**7)
    expected = coefficients(peer.fit(x, y, weights))
    result = fit(lasso, x, y, weights, intercept=intercept, **options)
    np.testing.assert_allclose(result.weights, expected, rtol=1e-6, atol=1e-7)
    assert np.array_equal(result.weights == 0, expected == 0)


@settings(max_examples=150)
@given(
    rows=st.integers(1, 60),
    width=st.integers(3, 40),
    correlation=st.sampled_from([0, 0.9, 0.999999]),
    alpha=st.sampled_from([1e-9, 1e-5, 1e-2, 1.0]),
    decades=st.integers(0, 6),
    levels=st.integers(1, 6),
)
def test_lasso_meets_the_conditions_for_a_minimum(rows, width, correlation, alpha, decades, levels):
    x, y, _ = problem(rows, width, correlation)
    x = with_levels(np.column_stack([x * np.logspace(-decades, decades, width), x[:, 1]]), levels)
    level, *weights = fit(lasso, x, y, alpha=alpha).weights
    pull = x.T @ (y - level - x @ weights) / rows
    slack = 1e-8 * np.abs(x).max(axis=0)
    assert np.all(np.abs(pull) <= alpha + slack)
    assert np.all((np.abs(pull - alpha * np.sign(weights)) <= slack) | (np.sign(weights) == 0))


@both
@pytest.mark.parametrize("rows", [5, 200])
def test_alpha_zero_gives_the_minimum_norm(method, rows):
    x, y, _ = problem(rows)
    x = with_levels(x * np.logspace(-2, 2, 8))
    expected = np.linalg.pinv(x - x.mean(axis=0), rcond=1e-12) @ (y - y.mean())
    np.testing.assert_allclose(fit(method, x, y, alpha=0.0).weights[1:], expected, atol=1e-8)


@both
def test_free_columns_escape_the_penalty(method):
    x, y, _ = problem()
    flag = np.arange(len(y)) % 4 == 0
    weights = fit(method, np.c_[flag, flag, x], y, free=[1, 2], alpha=1e14).weights
    half_gap = (y[flag].mean() - y[~flag].mean()) / 2
    np.testing.assert_allclose(weights, [y[~flag].mean(), half_gap, half_gap] + [0] * 8, atol=1e-9)


@both
def test_a_chosen_alpha_selects_on_standardised_columns(method):
    x, y, _ = problem(60)
    x *= np.logspace(-8, 8, 8)
    chosen = fit(method, x, y, alpha=None)
    given = fit(method, x / x.std(axis=0), y, alpha=chosen.alpha)
    kept = given.weights[1:] != 0
    expected = given if method is ridge else fit(ridge, x / x.std(axis=0) * kept, y, alpha=0.0)
    np.testing.assert_allclose(chosen.weights[1:] * x.std(axis=0), expected.weights[1:], atol=1e-9)
    np.testing.assert_allclose(chosen.penalties[1:], given.penalties[1:] * x.var(axis=0))
    scores = {step["alpha"]: step["score"] for step in chosen.path}
    assert scores[chosen.alpha] == min(scores.values())


@pytest.mark.parametrize(
    ("method", "peer"), [(ridge, RidgeCV(np.logspace(-3, 4))), (lasso, LassoCV())]
)
@pytest.mark.parametrize("rows", [40, 300])
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_a_chosen_alpha_predicts_about_as_well_as_cross_validation(method, peer, rows):
    x, y, _ = problem(3_000, 50, correlation=0.3)
    weights = fit(method, x[:rows], y[:rows], alpha=None).weights
    ours = np.mean((y - weights[0] - x @ weights[1:])[rows:] ** 2)
    assert ours < 1.25 * np.mean((y - peer.fit(x[:rows], y[:rows]).predict(x))[rows:] ** 2)


@pytest.mark.parametrize(("rows", "width"), [(2_000, 50), (80, 200)])
def test_lasso_recovers_a_sparse_support(rows, width):
    fits = [fit(lasso, *problem(rows, width, seed=seed)[:2], alpha=None) for seed in range(10)]
    assert sum(np.flatnonzero(one.weights).tolist() == [0, 1, 2, 3] for one in fits) >= 9


@both
@pytest.mark.parametrize("alpha", [None, 1.0])
@pytest.mark.parametrize("width", [0, 3])
def test_a_constant_target_or_no_columns_gives_the_mean(method, alpha, width):
    weights = fit(method, problem()[0][:, :width], np.full(200, 7.0), alpha=alpha).weights
    np.testing.assert_allclose(weights, [7] + [0] * width, atol=1e-12)


@both
def test_exact_data_is_hardly_shrunk(method):
    x = problem()[0]
    weights = fit(method, x, 1 + 2 * x[:, 0], alpha=None).weights
    np.testing.assert_allclose(weights, [1, 2] + [0] * 7, atol=1e-6)


@both
def test_refusals_say_what_to_do(method):
    x, y, _ = problem(2)
    with pytest.raises(Conflict, match="give alpha"):
        fit(method, x, y, alpha=None)
    for alpha in (-1.0, np.nan, np.inf):
        with pytest.raises(InvalidInput, match="alpha"):
            fit(method, x, y, alpha=alpha)


@pytest.mark.parametrize(("alpha", "l1_ratio"), [(1.0, 1.5), (1.0, np.nan), (None, 0.0)])
def test_lasso_refuses_a_bad_ratio(alpha, l1_ratio):
    with pytest.raises(InvalidInput, match="l1_ratio"):
        fit(lasso, *problem(), alpha=alpha, l1_ratio=l1_ratio)
