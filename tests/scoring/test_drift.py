import numpy as np
import pytest

from tests.support.scoring import record, running_mean, scored

CHANGES = {
    "small level": lambda noise, x: noise + 1,
    "large level": lambda noise, x: noise - 1000,
    "slope": lambda noise, x: noise + 2 * x,
    "more noise": lambda noise, x: 2 * noise,
    "less noise": lambda noise, x: 0.3 * noise,
}
STATIONARY = {
    "normal": lambda random, n: random.normal(size=n),
    "heavy": lambda random, n: random.standard_t(2, n),
    "skewed": lambda random, n: random.lognormal(size=n),
    "counts": lambda random, n: random.poisson(1, n),
    "outliers": lambda random, n: random.normal(size=n) + 100 * (random.random(n) < 0.02),
    "constant": lambda random, n: np.full(n, 0.1),
}


def drifts(targets):
    return scored(targets, running_mean(targets)).drifts()


@pytest.mark.parametrize("change", CHANGES)
@pytest.mark.parametrize("at", [600, 3000, 100_000])
def test_a_change_gives_one_event_within_200_samples(change, at):
    targets, x = np.random.default_rng(at).normal(size=(2, at + 5000))
    targets[at:] = CHANGES[change](targets[at:], x[at:])
    (event,) = drifts(targets)
    assert at < event <= at + 200


@pytest.mark.parametrize("noise", STATIONARY)
def test_false_alarms_are_under_one_in_100_000(noise):
    assert len(drifts(STATIONARY[noise](np.random.default_rng(0), 1_000_000))) < 10


@pytest.mark.parametrize("power", [0.5, 1, 2])
def test_errors_that_fall_with_learning_are_no_drift(power):
    noise = np.random.default_rng(1).normal(size=20_000)
    assert scored(noise * (1 + 1e4 / np.arange(1, 20_001) ** power), 0).drifts() == []


def test_the_end_of_a_change_is_usually_a_second_event():
    streams = np.random.default_rng(2).normal(size=(50, 14_000))
    streams[:, 10_000:12_000] += 5
    both = pytest.approx([10_025, 12_025], abs=24)
    assert sum(drifts(targets) == both for targets in streams) >= 35


def test_only_the_newest_events_are_kept():
    errors = np.random.default_rng(3).normal(size=60_000) + np.arange(60_000) // 1000 * 10
    assert [event // 1000 for event in scored(errors, 0).drifts()] == list(range(10, 60))


def test_a_refit_is_no_drift():
    errors = np.random.default_rng(4).normal(size=4000)
    scores = scored(errors[:2000], 0)
    scores.restart_drift()
    record(scores, errors[2000:] + 5, 0, first=2001)
    assert scores.drifts() == []


def test_a_change_that_a_quick_learner_hides_is_found_in_the_slow_one():
    noise = np.random.default_rng(5).normal(size=2000)
    level = 3.0 * (np.arange(2000) >= 1000)
    scores = scored([], [])
    record(scores, level + noise, level, slow=0)
    assert scores.drifts() == pytest.approx([1025], abs=24)
