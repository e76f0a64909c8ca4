import numpy as np
import pytest
import statsmodels.api as sm
from hypothesis import given, settings
from hypothesis import strategies as st

from rillfit.errors import Conflict, InvalidInput, TooLarge
from tests.support.contamination import KINDS, plant, robust_fit
from tests.support.data import with_known_outliers


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def with_constant(*columns):
    return np.column_stack([np.ones(len(columns[0])), *columns])


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    ("rows", "features", "share", "trials"),
    [(300, 2, 0.45, 80), (500, 10, 0.4, 20), (500, 50, 0.2, 3), (20_000, 5, 0.3, 3)],
)
def test_is_nearly_as_good_as_knowing_the_clean_rows(kind, rows, features, share, trials):
    problems = [plant(kind, rows, features, share, seed) for seed in range(trials)]
    wins = [data.succeeds(robust_fit(data.x, data.y).weights) for data in problems]
    # With two features, many scattered leverage points fall on the true plane and pass for sound.
    assert np.mean(wins) >= (0.85 if (kind, features) == ("scattered leverage", 2) else 0.9)


@pytest.mark.parametrize(
    "name", ["stackloss", "starsCYG", "hbk", "telef", "wood", "Animals", "salinity", "coleman"]
)
def test_finds_published_outliers(name):
    data, known = with_known_outliers(name)
    doubted = {*known["outliers"], *known.get("borderline", [])}
    for fit in known["published"]:
        doubted |= {*fit.get("flagged", []), *fit.get("equals_ols_without", [])}
    for seed in range(5):
        inliers = robust_fit(with_constant(data[:, :-1]), data[:, -1], seed=seed).inliers
        found = set(np.flatnonzero(~inliers) + 1)
        assert found >= set(known["outliers"])
        assert len(found - doubted) <= (name == "salinity")


@pytest.mark.parametrize(("rows", "features"), [(50, 3), (400, 8)])
def test_loses_little_on_clean_data(rows, features):
    ours = plain = 0
    for seed in range(150):
        x, y, _, truth = plant("scattered", rows, features, 0, seed)
        ours += np.sum((robust_fit(x, y).weights - truth) ** 2)
        plain += np.sum((np.linalg.lstsq(x, y)[0] - truth) ** 2)
    assert plain / ours >= 0.95


@pytest.mark.parametrize("rows", [40, 500, 20_000])
@pytest.mark.parametrize(
    "target",
    [
        pytest.param(lambda x, rng: np.full(len(x), 4.2), id="constant"),
        pytest.param(lambda x, rng: np.zeros(len(x)), id="zero"),
        pytest.param(lambda x, rng: 0.1 + x @ [0.3, -7], id="exact"),
        pytest.param(lambda x, rng: 1.7e12 + x @ [0.3, -7], id="exact and far from zero"),
        pytest.param(lambda x, rng: np.maximum(x[:, 0] - np.quantile(x[:, 0], 0.6), 0), id="hinge"),
        pytest.param(
            lambda x, rng: rng.exponential(size=len(x)) * (np.arange(len(x)) % 5 > 2), id="zeros"
        ),
    ],
)
def test_a_degenerate_target_loses_no_row(target, rows, rng):
    x = rng.normal(size=(rows, 2))
    assert robust_fit(with_constant(x), target(x, rng)).inliers.all()


@pytest.mark.parametrize("slope", [0, 2])
@pytest.mark.parametrize("zeros", [0, 0.6])
def test_exact_data_sheds_exactly_its_outliers(slope, zeros, rng):
    x = rng.normal(size=300) * (rng.random(300) >= zeros)
    clean = rng.random(300) > 0.1
    y = 1 + slope * x + ~clean * rng.uniform(3, 9, 300)
    result = robust_fit(with_constant(x), y)
    assert np.array_equal(result.inliers, clean)
    np.testing.assert_allclose(result.weights, [1, slope], atol=1e-12)


def test_an_exact_polynomial_keeps_its_rows_and_digits():
    x = np.vander(np.arange(40.0), 6, increasing=True)
    result = robust_fit(x, x.sum(axis=1))
    assert result.inliers.all()
    np.testing.assert_allclose(result.weights, 1, rtol=1e-6)


def test_counts_that_are_one_off_are_no_outliers(rng):
    x = rng.integers(10, size=400).astype(float)
    assert robust_fit(with_constant(x), np.round(x + rng.uniform(-0.7, 0.7, 400))).inliers.all()


def test_sound_rows_in_the_tail_of_a_skewed_feature_are_kept(rng):
    x = with_constant(rng.lognormal(sigma=1.5, size=(2_000, 2)))
    clean = rng.random(2_000) > 0.3
    y = x @ [1, 2, 3] + rng.normal(size=2_000) + 10 * ~clean
    assert robust_fit(x, y).inliers[clean].mean() > 0.998


def test_a_stuck_sensor_is_not_the_consensus():
    x, y, clean, truth = plant("scattered", 500, 2, 0.4, seed=1)
    result = robust_fit(x, np.where(clean, y + x @ (9 * truth), 0.0))
    np.testing.assert_allclose(result.weights, 10 * truth, atol=0.4)


@pytest.mark.parametrize("options", [{}, {"indicators": range(3, 16)}, {"threshold": 4.5}])
@pytest.mark.parametrize("rows", [500, 20_000])
def test_levels_and_ties(rows, options, rng):
    level = np.r_[10, 10, 10, 11, 11, 11, rng.integers(10, size=rows - 6)]
    x = with_constant(rng.integers(3, size=(rows, 2)), np.eye(13)[level])
    line = x @ rng.normal(0, 30, 16)
    clean = np.r_[[True] * 5, False, rng.random(rows - 6) > 0.25]
    y = line + rng.normal(size=rows) + ~clean * rng.uniform(15, 90, rows)
    result = robust_fit(x, y, **options)
    assert np.array_equal(result.inliers[:6], clean[:6])
    assert np.mean(result.inliers == clean) > 0.995
    assert np.abs(x @ result.weights - line).max() < 2


@pytest.mark.parametrize("precisions", [True, False])
def test_weights_may_be_precisions_or_importances(precisions, rng):
    x = with_constant(rng.normal(size=(600, 3)))
    weights = rng.choice([0.01, 1, 100], 600, p=[0.2, 0.6, 0.2])
    clean = rng.random(600) > 0.2
    noise = rng.normal(size=600) + 12 * ~clean
    y = x @ [1, 2, 3, 4] + noise / (np.sqrt(weights) if precisions else 1)
    result = robust_fit(x, y, weights)
    assert np.mean(result.inliers == clean) > 0.995
    kept = result.inliers
    np.testing.assert_allclose(result.weights, sm.WLS(y[kept], x[kept], weights[kept]).fit().params)


@pytest.mark.parametrize("intercept", [True, False])
def test_units_change_nothing(intercept):
    x, y, clean, truth = plant("loose, far", 300, 3, 0.3, seed=0)
    x, y = (x, y) if intercept else (x[:, 1:], y - truth[0])
    units = np.array([1, 1e-20, 1e20, 3])[-x.shape[1] :]
    plain = robust_fit(x, y, intercept=intercept)
    scaled = robust_fit(x * units, y * 1e-9, intercept=intercept)
    assert np.array_equal(plain.inliers, clean)
    np.testing.assert_allclose(scaled.weights * units * 1e9, plain.weights)
    assert scaled.threshold * 1e9 == pytest.approx(plain.threshold)


@pytest.mark.parametrize("wild", [1e6, 1e50])
def test_wild_values_do_no_harm(wild):
    x, y, _, _ = plant("scattered", 200, 3, 0, seed=0)
    x[0, 1], x[1, 1:], y[2] = wild, -wild, wild
    result = robust_fit(x, y)
    assert np.flatnonzero(~result.inliers).tolist() == [0, 1, 2]
    np.testing.assert_allclose(result.weights, np.linalg.lstsq(x[3:], y[3:])[0])


@pytest.mark.parametrize("threshold", [None, 2.0])
def test_a_seed_gives_one_fit(threshold):
    x, y, _, _ = plant("scattered", 6_000, 4, 0.3, seed=0)
    first, again = (robust_fit(x, y, seed=7, threshold=threshold) for _ in range(2))
    for field in "inliers", "weights", "threshold", "trials":
        assert np.array_equal(getattr(first, field), getattr(again, field))


def test_a_threshold_finds_a_consensus_that_is_a_minority():
    x, y, clean, truth = plant("scattered", 1_000, 2, 0.75, seed=0)
    result = robust_fit(x, y, threshold=3.0, min_inliers=0.2)
    assert result.threshold == 3
    assert result.inliers[clean].mean() > 0.97
    np.testing.assert_allclose(result.weights, truth, atol=0.4)
    assert result.trials >= np.log(0.01) / np.log(1 - result.inliers.mean() ** 3)
    assert result.trials < robust_fit(x, y, threshold=3.0, confidence=0.999999).trials < 1_000
    assert robust_fit(x, y, threshold=3.0, max_trials=5).trials == 5


def test_a_threshold_works_where_no_random_subset_is_clean():
    data = plant("shifted", 600, 50, 0.3, seed=0)
    result = robust_fit(data.x, data.y, threshold=4.0, max_trials=100)
    assert data.succeeds(result.weights)


@pytest.mark.parametrize(
    "options",
    [{"threshold": 1e-9}, {"threshold": 3, "min_inliers": 90}, {"min_inliers": 0.9}],
)
def test_no_consensus_is_refused(options):
    with pytest.raises(Conflict, match="No consensus"):
        robust_fit(*plant("shifted", 100, 2, 0.3, seed=0)[:2], **options)


@pytest.mark.parametrize("rows", [0, 1, 3])
def test_too_few_rows_are_refused(rows):
    with pytest.raises(Conflict, match="Observe"):
        robust_fit(*plant("shifted", rows, 2, 0, seed=0)[:2])


@pytest.mark.parametrize(
    "option",
    [
        {"threshold": 0},
        {"threshold": np.nan},
        {"max_trials": 0},
        {"max_trials": 10**6},
        {"min_inliers": -1},
        {"confidence": 2},
        {"seed": -1},
    ],
)
def test_a_bad_option_is_refused(option):
    with pytest.raises(InvalidInput, match=next(iter(option))):
        robust_fit(np.ones((9, 1)), np.ones(9), **option)


@pytest.mark.parametrize(
    ("shape", "options", "advice"),
    [
        ((10, 700), {}, "Use gd"),
        ((50_000, 500), {}, "last"),
        ((900, 300), {"max_trials": 100_000}, "max_trials"),
    ],
)
def test_too_much_work_is_refused(shape, options, advice):
    with pytest.raises(TooLarge, match=advice):
        robust_fit(np.broadcast_to(1.0, shape), np.ones(shape[0]), **options)


@settings(max_examples=150)
@given(
    rows=st.integers(1, 40),
    features=st.integers(0, 5),
    values=st.lists(st.floats(-1e50, 1e50), min_size=1, max_size=8),
    weights=st.lists(st.floats(1e-30, 1e30), min_size=1, max_size=3),
    intercept=st.booleans(),
    threshold=st.sampled_from([None, None, 1.0]),
)
def test_any_finite_table_gives_a_fit_or_a_reason(
    rows, features, values, weights, intercept, threshold
):
    rng = np.random.default_rng(rows)
    x = with_constant(rng.choice(values, (rows, features)))[:, int(not intercept) :]
    y, weights = rng.choice(values, rows), rng.choice(weights, rows)
    try:
        result = robust_fit(x, y, weights, intercept=intercept, threshold=threshold)
    except (Conflict, np.linalg.LinAlgError):  # a refit gives the second one's reason
        return
    assert np.isfinite([*result.weights, result.threshold]).all()
    assert result.inliers.any()
