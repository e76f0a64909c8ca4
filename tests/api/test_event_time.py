"""Forgetting by event time, windows, and rows that are dated further ahead."""

from datetime import datetime, timedelta

import numpy as np
import pytest
import statsmodels.api as sm
from hypothesis import given, settings
from hypothesis import strategies as st
from statsmodels.regression.rolling import RollingOLS

from tests.support.folding import Local
from tests.support.models import ok, refused

TIMED = {"time": "t", "ignore": ["t"]}


def dated(day):
    return (datetime(2020, 1, 1) + timedelta(days=float(day))).isoformat()


def stream(days, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(len(days), 2))
    y = 1 + x[:, 0] * (1 + np.asarray(days) / 50) - x[:, 1] + rng.normal(size=len(days))
    return x, y


def samples(days, x, y):
    rows = zip(days, x.tolist(), y.tolist(), strict=True)
    return [{"t": dated(day), "a": a, "b": b, "y": target} for day, (a, b), target in rows]


def weighted(x, y, weights):
    return sm.WLS(y, sm.add_constant(x), weights).fit().params


def orders(days):
    rng = np.random.default_rng(0)
    jittered = np.argsort(days + rng.normal(0, 5, len(days)))
    return [np.arange(len(days)), jittered, rng.permutation(len(days)), np.arange(len(days))[::-1]]


DAYS = np.r_[np.arange(0, 100, 0.25), np.arange(160, 175, 0.25)]


@pytest.mark.parametrize("order", orders(DAYS), ids=["sorted", "jittered", "shuffled", "reversed"])
@pytest.mark.parametrize("setting", ["half_life", "window"])
def test_each_row_has_the_weight_of_its_own_time(order, setting):
    (x, y), ages = stream(DAYS), DAYS.max() - DAYS
    model = Local(**TIMED, **{setting: "10d"})
    model.observe(samples(DAYS[order], x[order], y[order]))
    weights = 0.5 ** (ages / 10) if setting == "half_life" else (ages < 10) * 1.0
    assert model.model.coefficients() == pytest.approx(weighted(x, y, weights), rel=1e-7)


@pytest.mark.parametrize("place", [0, 1, 200, 399])
@pytest.mark.parametrize("setting", ["half_life", "window"])
def test_one_wrong_timestamp_changes_nothing_but_its_own_row(place, setting):
    days = DAYS[:400]
    rows, chosen = samples(days, *stream(days)), {"time": "t", setting: "10d"}
    clean, model = Local(**chosen), Local(**chosen)
    clean.observe(rows[:place] + rows[place + 1 :])
    rows[place]["t"] = "2099-01-01"
    model.observe(rows)
    row = {"t": dated(100), "a": 1, "b": 1}
    assert model.predict(row) == pytest.approx(clean.predict(row), rel=1e-3)


@pytest.mark.parametrize("window", [4, 30, 700])
def test_a_window_is_rolling_least_squares_at_every_row(window):
    days = np.arange(3000) / 30
    x, y = stream(days)
    exact = RollingOLS(y, design := sm.add_constant(x), window).fit().params
    rows = [
        {"a": a, "b": b, "y": target} for (a, b), target in zip(x.tolist(), y.tolist(), strict=True)
    ]
    predictions, first = Local(window=window).observe(rows), max(window, 20)
    expected = (exact[first - 1 : -1] * design[first:]).sum(axis=1)
    np.testing.assert_allclose(predictions[first:], expected, rtol=1e-6, atol=1e-6)


@settings(max_examples=30)
@given(
    st.integers(0, 99),
    st.sampled_from("aby"),
    st.sampled_from([1e6, -1e12, 1e30]),
    st.integers(10, 60),
)
def test_a_wild_value_leaves_no_trace_however_rows_are_grouped(place, column, value, step):
    days = np.arange(150) / 3
    x, y = stream(days)
    rows, model = samples(days, x, y), Local(ignore=["t"], window=40)
    rows[place][column] = value
    for start in range(0, 150, step):
        model.reloaded().observe(rows[start : start + step])
    assert model.model.coefficients() == pytest.approx(weighted(x[-40:], y[-40:], 1.0), rel=1e-9)


def test_a_window_has_the_standard_errors_of_its_rows_and_drops_a_level_that_left(new_model):
    (x, y), model = stream(DAYS), new_model(ignore=["t"], window=100)
    rows = samples(DAYS, x, y)
    model.observe([row | {"c": "old" if k < 50 else "new"} for k, row in enumerate(rows)])
    exact, found = sm.OLS(y[-100:], sm.add_constant(x[-100:])).fit(), model.describe()
    assert [found["std_errors"][name] for name in "ab"] == pytest.approx(exact.bse[1:])
    assert ok(model.post("/refit"))["coefficients"]["a"] == pytest.approx(exact.params[1])
    assert "window" in refused(model.post("/refit", {"method": "ransac"}), 409)


def test_a_row_dated_further_ahead_gets_less_correction_and_a_wider_interval():
    rng, level, rows = np.random.default_rng(0), 0.0, []
    for day in range(2000):
        level = 0.9 * level + rng.normal() + 3 * (day > 1995)
        rows.append({"t": dated(day), "y": 10 + level})
    model = Local(**TIMED, half_life="auto")
    model.observe(rows)
    result = model.forecast([{"t": dated(1999 + ahead)} for ahead in (1, 6, 36, 3600)])
    assert (np.diff(result.predictions) < 0).all()
    assert result.predictions[2] - 10 < 0.25 * (result.predictions[0] - 10)
    widths = result.upper - result.lower
    assert (np.diff(widths) > 0).all()
    assert widths[2] / widths[0] == pytest.approx(1 / np.sqrt(1 - 0.81), rel=0.3)


def test_what_event_time_needs_is_asked_for_by_name(new_model):
    model = new_model()
    assert "time" in refused(model.put(half_life="30d"))
    assert "30d" in refused(model.put(time="t", half_life="a month"))
    assert "window does not work with robust" in refused(model.put(window=10, robust=True))
    ok(model.put(time="t", half_life="30d"))
    assert "missing" in refused(model.post("/observe", {"a": 1, "y": 1}))
    assert "needs dates" in refused(model.post("/observe", {"t": 1_700_000_000, "y": 1}))
