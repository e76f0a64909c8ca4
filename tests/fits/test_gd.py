import numpy as np
import pytest
from scipy import sparse
from sklearn.linear_model import LinearRegression, Ridge

from rillfit.arrays import Design
from rillfit.errors import Conflict, InvalidInput
from rillfit.fits.gd import gd


def fit(x, y, weights=None, *, intercept=True, **options):
    matrix = sparse.hstack([np.ones((len(y), int(intercept))), sparse.csr_array(x)], format="csr")
    # One leading entry that belongs to no row: `starts` need not begin at 0.
    design = Design(
        matrix.indptr.astype(np.int64) + 1,
        np.r_[0, matrix.indices].astype(np.int32),
        np.r_[9.0, matrix.data],
    )
    before = design.values.copy()
    weights = np.ones(len(y)) if weights is None else weights
    result = gd(design, matrix.shape[1], y, weights, intercept=intercept, **options)
    assert np.array_equal(design.values, before)
    return result


def problem():
    rng = np.random.default_rng(0)
    x = rng.normal(1, 1, (300, 12)) * (rng.random((300, 12)) < np.linspace(0.1, 1.2, 12))
    return x, 4 + x @ rng.normal(size=12) + rng.normal(size=300), rng.uniform(0.1, 5, 300)


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("alpha", [0.0, 25.0])
def test_matches_scikit_learn(alpha, intercept):
    x, y, weights = problem()
    peer = Ridge(alpha, fit_intercept=intercept).fit(x, y, weights)
    result = fit(x, y, weights, intercept=intercept, alpha=alpha)
    assert result.converged
    np.testing.assert_allclose(result.weights, np.r_[[peer.intercept_] * intercept, peer.coef_])
    assert result.loss == pytest.approx(np.average((y - peer.predict(x)) ** 2, weights=weights))


@pytest.mark.parametrize("unit", [1e-30, 1e30])
def test_units_do_not_matter(unit):
    x, y, _ = problem()
    scales = np.logspace(-20, 20, 12)
    result = fit(x * scales, y * unit)
    np.testing.assert_allclose(result.weights[1:] * scales / unit, fit(x, y).weights[1:], rtol=1e-8)


def test_timestamps_keep_their_digits():
    steps = np.arange(100.0)
    assert fit(1.7e12 + steps[:, None], 2 * steps).weights == pytest.approx([-3.4e12, 2], rel=1e-12)


def test_dependent_constant_and_empty_columns():
    x, y, _ = problem()
    x = np.column_stack([x, np.eye(3)[np.arange(300) % 3], np.full(300, 0.1), np.zeros(300)])
    weights = fit(x, y).weights
    np.testing.assert_allclose(
        weights[0] + x @ weights[1:], LinearRegression().fit(x, y).predict(x)
    )
    assert weights[-2:].tolist() == [0, 0]


def test_a_wide_sparse_model_recovers_its_weights():
    rng = np.random.default_rng(1)
    x = sparse.random_array((30_000, 12_000), density=20 / 12_000, rng=rng, format="csr")
    truth = rng.normal(size=12_000)
    result = fit(x, 3 + x @ truth)
    assert result.converged
    np.testing.assert_allclose(result.weights, np.r_[3, truth], atol=1e-6)


@pytest.mark.parametrize("width", [0, 12])
def test_a_constant_target_needs_no_step(width):
    result = fit(problem()[0][:, :width], np.full(300, 2.5))
    assert (result.weights.tolist(), result.converged) == ([2.5] + [0] * width, True)


def test_says_when_it_ran_out_of_iterations():
    result = fit(*problem(), max_iter=2)
    assert (result.iterations, result.converged) == (2, False)


@pytest.mark.parametrize(
    "option", [{"max_iter": 0}, {"max_iter": 10**6}, {"tol": -1}, {"alpha": -1}]
)
def test_refuses_a_bad_option(option):
    with pytest.raises(InvalidInput, match=next(iter(option))):
        fit(*problem(), **option)


def test_refuses_no_rows():
    with pytest.raises(Conflict, match="Observe"):
        fit(np.empty((0, 2)), np.empty(0))
