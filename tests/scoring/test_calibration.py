import numpy as np
import pytest
import statsmodels.api as sm
from scipy.signal import lfilter

from rillfit.reports.accuracy import score_report
from tests.support.scoring import blank, interval, record, running_mean, scored

NOISES = {
    "tiny": lambda random, n: 0.01 * random.normal(size=n),
    "huge": lambda random, n: 100 * random.normal(size=n),
    "heavy": lambda random, n: random.standard_t(2, n),
    "uniform": lambda random, n: random.random(n),
    "growing": lambda random, n: random.normal(size=n) * np.geomspace(1, 1000, n),
    "falling": lambda random, n: random.normal(size=n) * np.geomspace(1000, 1, n),
    "correlated": lambda random, n: lfilter([1], [1, -0.9], random.normal(size=n)),
    "late": lambda random, n: random.normal(size=n) * (np.arange(n) > 20),
}


def least_squares(targets):
    """Scores of the running mean, with its textbook standard errors."""
    n = np.arange(len(targets), dtype=float)
    n[:2] = np.nan
    variances = (running_mean(targets**2) - running_mean(targets) ** 2) * n / (n - 1)
    scores = blank(1, modelled=True)
    record(scores, targets, running_mean(targets), np.sqrt(variances * (1 + 1 / n)), n - 1)
    return scores


@pytest.mark.parametrize("n", [4, 30, 500, 50_000])
@pytest.mark.parametrize("level", [0.1, 0.95, 0.9999])
def test_normal_noise_gets_the_interval_of_statsmodels(n, level):
    targets = np.random.default_rng(n).normal(size=n)
    forecast = sm.OLS(targets, np.ones(n)).fit().get_prediction([1])
    lower, upper = forecast.conf_int(obs=True, alpha=1 - level)[0]
    half_width = interval(least_squares(targets), level, forecast.se_obs[0], n - 1)[1]
    assert half_width == pytest.approx((upper - lower) / 2, rel=1e-9)


@pytest.mark.parametrize("noise", NOISES)
@pytest.mark.parametrize("horizon", [None, 1, 48])
def test_every_level_holds(noise, horizon):
    errors = NOISES[noise](np.random.default_rng(0), 3000)
    scores = scored(errors, 0, horizon) if horizon else least_squares(errors)
    for level, coverage in score_report(scores)["coverage_by_level"].items():
        rate = float(level)
        assert coverage == pytest.approx(rate, abs=0.06 * np.sqrt(rate * (1 - rate)))


@pytest.mark.parametrize(("horizon", "modelled"), [(1, True), (1, False), (5, False)])
def test_reported_coverage_is_that_of_the_intervals_served(horizon, modelled):
    errors = np.random.default_rng(1).standard_t(2, 1500)
    scores, served = blank(horizon, modelled), []
    for row, error in enumerate(errors):
        record(scores, [error], [0], 1, 30, first=row + 1)
        served.append([interval(scores, level, dof=30) for level in (0.95, 0.7)])
    served = np.array(served[:-horizon])
    known = ~np.isnan(served[:, 0, 0])
    later = errors[horizon:, None]
    covered = ((served[..., 0] <= later) & (later <= served[..., 1]))[known].mean(axis=0)
    report = score_report(scores)
    assert report["latest"]["upper"] == pytest.approx(served[-200:, 0, 1], rel=1e-4)
    assert report["coverage"] == pytest.approx(covered[0], abs=1e-3)
    assert covered[1] == pytest.approx(0.7, abs=0.04)


def test_widths_grow_with_the_level():
    scores = least_squares(np.random.default_rng(2).standard_cauchy(2000))
    widths = [
        np.ptp(interval(scores, level, dof=1999)) for level in np.linspace(1e-6, 1 - 1e-6, 999)
    ]
    assert widths[0] > 0
    assert (np.diff(widths) > 0).all()


def test_there_is_no_interval_before_a_few_errors():
    scores = scored([1, -1], 0)
    assert np.isnan(interval(scores, 0.95)).all()
    assert score_report(scores)["coverage"] is None


def test_round_off_is_covered_by_a_tiny_interval():
    targets = np.random.default_rng(3).normal(100, 10, 2000)
    scores = scored(targets, targets / 3.7 * 3.7)
    assert score_report(scores)["coverage"] > 0.935
    assert interval(scores, 0.95)[1] < 1e-10


def test_one_wild_error_barely_widens_the_interval():
    errors = np.random.default_rng(4).normal(size=500)
    errors[-1] = 1e12
    assert interval(scored(errors, 0), 0.95)[1] < 3.5
