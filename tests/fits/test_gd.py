from types import SimpleNamespace as Namespace

import numpy as np
import pytest
from scipy import sparse
from sklearn.linear_model import LinearRegression, Ridge

from rillfit.errors import InvalidInput
from rillfit.fits.gd import Gd
from rillfit.fits.protocol import SparseRows
from tests.support.fitting import asked


def fit(x, y, weights=None, *, intercept=True, **options):
    matrix = sparse.hstack([np.ones((len(y), int(intercept))), sparse.csr_array(x)], format="csr")
    rows = SparseRows(np.arange(len(y)), matrix, y, np.ones(len(y)) if weights is None else weights)
    penalised, before = np.arange(matrix.shape[1]) >= intercept, matrix.data.copy()
    layout = Namespace(recipe=Namespace(intercept=intercept), penalised=lambda: penalised)
    solution = asked(Gd, **options).solve(Namespace(layout=layout, sparse_rows=lambda: rows))
    assert np.array_equal(matrix.data, before)
    return Namespace(weights=solution.weights, **solution.report)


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
