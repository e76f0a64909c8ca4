import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from rillfit.learners.protocol import Adoption, Learner, Options
from rillfit.learners.rls.learner import Rls
from rillfit.learners.tracked.learner import Tracked
from rillfit.scoring.outcome import Outcome
from tests.support.learners import examples, facts, grown

SLOPES = np.array([2.0, -1.0, 0.5, 3.0])


class Given(Learner):
    """A base whose predictions and weights the test sets."""

    def grow(self, facts):
        self.fixed = np.zeros(len(facts.penalised))

    def learn(self, examples, trail):
        outcomes = Outcome.many(len(examples.targets))
        outcomes["prediction"] = outcomes["ahead"] = self.predictions
        return outcomes

    def weights(self):
        return self.fixed

    def adopt(self, fit):
        self.fixed = fit.weights


def with_intercept(x):
    return np.column_stack([np.ones(len(x)), x - x[0]])


def blank(width, horizon=1, intercept=True):
    tracker = Tracked(Given(Options(intercept=intercept, horizon=horizon)))
    tracker.grow(facts(width))
    return tracker


def tracked(tracker, x, y, weights, base):
    tracker.inner.predictions = base
    return tracker.learn(examples(x, y, weights))["ahead"]


def errors(x, y, horizon=1, intercept=True, weights=1.0):
    """The absolute errors of least squares with the tracker, and without."""
    options = {"horizon": horizon, "intercept": intercept}
    learners = (grown(Rls, x.shape[1], half_life=given, **options) for given in ("auto", None))
    return [abs(y - learner.learn(examples(x, y, weights))["ahead"]) for learner in learners]


def stream(rows, noise=1.0, wander=0.0):
    """Features and targets, with slopes and an intercept that wander at the given pace."""
    rng = np.random.default_rng(0)
    x = rng.normal(size=(rows, len(SLOPES)))
    walks = wander * rng.normal(size=(rows, len(SLOPES) + 1)).cumsum(axis=0)
    y = 5.0 + walks[:, 0] + (x * (SLOPES + walks[:, 1:])).sum(axis=1)
    return x, y + noise * rng.normal(size=rows)


@pytest.mark.parametrize("horizon", [1, 2, 7])
def test_row_by_row_with_late_columns_equals_a_batch_and_its_own_corrections(horizon):
    x, y = stream(200, wander=0.3)
    x = with_intercept(x)
    x[:60, -1] = 0.0
    weights = np.random.default_rng(1).choice([0.0, 1.0, 3.0], len(y))
    fixed = np.append(SLOPES, 0.0)
    base = x @ fixed
    batch = tracked(blank(5, horizon), x, y, weights, base)

    tracker, singles, corrections = blank(4, horizon), [], [np.zeros(5)] * horizon
    for i in range(len(y)):
        if i == 60:
            tracker.grow(facts(5))
        row = slice(i, i + 1)
        singles += [*tracked(tracker, x[row], y[row], weights[row], base[row])]
        tracker.inner.fixed = fixed[: 4 + (i >= 60)]
        corrections.append(np.append(tracker.weights() - tracker.inner.fixed, 0.0)[:5])
    np.testing.assert_allclose(singles, batch, atol=1e-9)
    np.testing.assert_allclose(singles, base + (x * corrections[: len(y)]).sum(axis=1), atol=1e-9)


def test_units_origins_column_order_and_the_scale_of_weights_change_nothing():
    x, y = stream(1_000, wander=0.1)
    ones = np.ones(len(y))
    base = x @ SLOPES
    plain = tracked(blank(5), with_intercept(x), y, ones, base)
    other = with_intercept(x[:, ::-1] * [1e-9, 1e9, 1.0, 1e3] + [0.0, 0.0, 1e3, 1.7e12])
    for unit in (1e-9, 1e9):
        moved = unit * (base + 1e4)
        got = tracked(blank(5), other, unit * (y + 1e4), ones * unit, moved)
        np.testing.assert_allclose(got / unit - 1e4, plain, atol=1e-4)


def test_a_row_without_weight_teaches_nothing():
    x, y = stream(300, wander=0.1)
    weights = 1.0 * (np.arange(300) % 5 != 4)
    kept = weights > 0
    wild = with_intercept(np.where(kept[:, None], x, 1e9)), np.where(kept, y, np.nan)
    omitted = errors(with_intercept(x)[kept], y[kept])[0]
    np.testing.assert_allclose(errors(*wild, weights=weights)[0][kept], omitted)


@pytest.mark.parametrize("horizon", [1, 50])
def test_costs_little_when_nothing_drifts(horizon):
    x, y = stream(5_000)
    tracked, plain = errors(with_intercept(x), y, horizon)
    assert tracked[100:].mean() < 1.01 * plain[100:].mean()


def test_exact_data_stays_exact():
    x, y = stream(500, noise=0.0)
    assert errors(with_intercept(x), y)[0][20:].max() < 1e-10


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("noise", [0.0, 0.1])
def test_follows_an_abrupt_change_of_slopes(intercept, noise):
    x, y = stream(2_500, noise)
    y[2_000:] -= 2.0 * x[2_000:] @ SLOPES
    tracked, plain = errors(with_intercept(x) if intercept else x, y - 5.0, intercept=intercept)
    assert tracked[2_100:].mean() < 0.2 < 4.0 < plain[2_100:].mean()


def test_follows_gradual_drift_nearly_as_well_as_a_filter_that_knows_its_pace():
    x, y = stream(4_000, wander=0.05)
    state, covariance, ideal = np.zeros(5), 100.0 * np.eye(5), []
    for row, target in zip(np.column_stack([np.ones(len(y)), x]), y, strict=True):
        ideal.append(target - row @ state)
        gain = covariance @ row / (1.0 + row @ covariance @ row)
        state += gain * ideal[-1]
        covariance += 0.05**2 * np.eye(5) - np.outer(gain, row @ covariance)
    assert errors(with_intercept(x), y)[0][50:].mean() < 1.05 * np.abs(ideal[50:]).mean()


def test_carries_errors_forward_only_as_far_as_they_last():
    x, y = stream(4_000, noise=0.0)
    shocks = np.random.default_rng(1).normal(size=len(y))
    y += np.convolve(shocks, 0.8 ** np.arange(100))[: len(y)]
    assert errors(with_intercept(x), y)[0][100:].mean() < 1.03 * abs(shocks[100:]).mean()
    tracked, plain = errors(with_intercept(x), y, horizon=30)
    assert tracked[100:].mean() < 1.03 * plain[100:].mean()


@pytest.mark.parametrize("idle", [[0], [0, 1, 2, 3]])
def test_idle_features_do_not_wind_up(idle):
    x, y = stream(51_000, noise=0.0)
    x[500:-500, idle] = 0.0
    y += 0.1 * np.random.default_rng(1).normal(size=len(y))
    y[500:-500] = 5.0 + x[500:-500] @ SLOPES
    assert errors(with_intercept(x), y)[0][-500:].max() < 0.5


@pytest.mark.parametrize("column", [0, -1], ids=["feature", "target"])
def test_one_wild_value_is_soon_forgotten(column):
    x, y = stream(2_000, wander=0.05)
    base, ones = x @ SLOPES, np.ones(len(y))
    table, misses = np.column_stack([x, y]), []
    for value in (table[1_000, column], 1e12):
        table[1_000, column] = value
        design = with_intercept(table[:, :-1])
        misses.append(abs(y - tracked(blank(5), design, table[:, -1], ones, base)))
    assert misses[1][1_003:].mean() < 1.02 * misses[0][1_003:].mean()


def test_a_feature_that_is_often_huge_gets_no_loose_slope():
    x, y = stream(4_000)
    x[1_000::500, 0] += 1e6
    y[1_000::500] += 1e6 * SLOPES[0]
    assert errors(with_intercept(x), y)[0][2_500::500].max() < 5.0


EXTREMES = st.sampled_from([0.0, 0.0, 1.0, -3.0, 1e-300, 1e-90, 1e-9, 1e9, 1e50, -1e50])


@settings(max_examples=100)
@given(
    table=arrays(float, (30, 4), elements=EXTREMES),
    base=arrays(float, 30, elements=EXTREMES | st.sampled_from([np.nan, np.inf, 9e99, 1e300])),
    weights=arrays(float, 30, elements=st.sampled_from([0.0, 1e-30, 1.0, 1e30])),
    horizon=st.sampled_from([1, 3]),
    intercept=st.booleans(),
)
def test_state_stays_finite(table, base, weights, horizon, intercept):
    x = with_intercept(table[:, 1:]) if intercept else table[:, 1:]
    tracker = blank(x.shape[1], horizon, intercept)
    for _ in range(20):
        predictions = tracked(tracker, x, table[:, 0], weights, base)
    assert all(np.isfinite(part).all() for part in tracker.dump().values())
    assert np.isfinite(predictions[abs(base) <= 1e50]).all()


def test_a_restarted_tracker_leaves_inactive_columns_alone():
    rng = np.random.default_rng(0)
    x = np.column_stack([np.ones(500), rng.normal(size=(500, 2))])
    tracker, zeros = blank(3), np.zeros(500)
    tracker.adopt(Adoption(np.zeros(3), np.array([True, True, False]), None))
    tracked(tracker, x, x @ [1, 2, 3], 1.0, zeros)
    assert tracker.weights()[1:].tolist() == [pytest.approx(2, abs=0.6), 0]
