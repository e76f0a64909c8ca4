import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import metrics

from rillfit.reports.accuracy import error_trend, score_report
from tests.support.scoring import blank, interval, record, scored


def noisy(n, offset=0.0):
    random = np.random.default_rng(n)
    predictions = offset + 3 * random.normal(size=n)
    return predictions + random.normal(size=n), predictions


@pytest.mark.parametrize("offset", [0.0, 1e12])
@pytest.mark.parametrize("n", [5, 200, 5000])
def test_errors_equal_scikit_learns(n, offset):
    targets, predictions = noisy(n, offset)
    report = score_report(scored(targets, predictions))
    for part, rows in (report, slice(None)), (report["recent"], slice(-200, None)):
        pair = targets[rows] - offset, predictions[rows] - offset
        assert part["mae"] == pytest.approx(metrics.mean_absolute_error(*pair), rel=1e-10)
        assert part["rmse"] == pytest.approx(metrics.root_mean_squared_error(*pair), rel=1e-10)
        assert part["r2"] == pytest.approx(metrics.r2_score(*pair), rel=1e-10)


@pytest.mark.parametrize("horizon", [1, 48])
def test_baselines_know_only_what_was_known_a_horizon_ago(horizon):
    targets, predictions = noisy(1000)
    predictions[:horizon] = np.nan
    baselines = score_report(scored(targets, predictions, horizon))["baselines"]
    means = np.cumsum(targets) / np.arange(1, 1001)
    for name, guesses in ("mean", means), ("last_value", targets):
        errors = np.abs(targets[horizon:] - guesses[:-horizon])
        assert baselines[name] == pytest.approx(
            {
                "mae": errors.mean(),
                "rmse": np.sqrt(np.mean(errors**2)),
                "recent_mae": errors[-200:].mean(),
            }
        )


def test_history_covers_the_whole_life_in_bounded_memory():
    targets, predictions = noisy(30_001)
    scores = scored(targets, predictions)
    history = score_report(scores)["history"]
    buckets = np.split(np.abs(targets - predictions), history["n"][:-1])
    assert history["n"][-1] == 30_001
    assert 40 <= len(buckets) <= 80
    assert history["mae"] == pytest.approx([bucket.mean() for bucket in buckets])
    assert scores.board.latest.nbytes + scores.board.buckets.nbytes < 16_000
    assert scored(*noisy(10)).board.latest.nbytes < 1000


def test_the_trend_of_errors_is_short():
    scores = scored(np.repeat([4.0, 1.0], 1000), np.zeros(2000))
    trend = error_trend(scores)
    assert (trend[0], trend[-1]) == (4, 1)
    assert 10 <= len(trend) <= 20
    assert error_trend(blank(1, False)) == []


def test_unscored_rows_are_shown_and_rows_without_a_target_are_not():
    report = score_report(scored([1, np.nan, 3, 4, 5], [np.nan, 2, 1e101, 3, 2]))
    assert (report["scored"], report["mae"]) == (2, 2)
    assert report["latest"]["n"] == [1, 3, 4, 5]
    assert report["latest"]["prediction"] == [None, None, 3, 2]


def test_a_rejected_row_counts_as_an_error_and_a_miss_but_widens_nothing():
    scores = scored(*noisy(100))
    before, width = score_report(scores), interval(scores, 0.9)[1]
    record(scores, [1e6], [0], first=101, trust=0)
    after = score_report(scores)
    assert after["mae"] > 1000
    assert after["accepted_coverage"] == before["coverage"]
    assert after["coverage"] == after["recent"]["coverage"] == before["coverage"] * 95 / 96
    assert after["latest"]["lower"][-1] < 0 < after["latest"]["upper"][-1]
    assert interval(scores, 0.9)[1] == width


def test_recall_finds_recent_predictions_across_a_jump():
    targets, predictions = noisy(300)
    scores = scored(targets, predictions)
    record(scores, [0], [7], first=1000)
    np.testing.assert_equal(scores.recall(101, 2), [np.nan, predictions[101]])
    np.testing.assert_equal(scores.recall(999, 3), [np.nan, 7, np.nan])


extremes = st.floats(-1e50, 1e50) | st.sampled_from([0.0, 1.0, np.nan])


@settings(max_examples=60)
@given(
    st.lists(st.tuples(extremes, st.floats(), st.floats(), st.floats()), min_size=1, max_size=9),
    st.integers(0, 300),
    st.sampled_from([(1, True), (1, False), (7, False)]),
)
def test_any_numbers_in_any_split_give_the_same_sound_report(rows, cut, kind):
    columns = np.random.default_rng(cut).choice(rows, 300).T
    whole, split = blank(*kind), blank(*kind)
    record(whole, *columns)
    record(split, *columns[:, :cut])
    arrays, split = split.dump(), blank(*kind)
    split.load(arrays)
    record(split, *columns[:, cut:], first=cut + 1)
    split.check()
    assert json.dumps(score_report(split), allow_nan=False) == json.dumps(score_report(whole))
    assert split.drifts() == whole.drifts()
