"""Streams that upset online regression: idle, huge, nearly equal and rounded columns."""

from datetime import UTC, datetime, timedelta

import numpy as np
import pytest

from tests.support.models import least_squares

SGD = {"learner": "sgd"}
LEARNERS = [{}, {"half_life": 50}, {"half_life": "auto"}, {"robust": True}, SGD]
every_learner = pytest.mark.parametrize("settings", LEARNERS, ids=str)


def errors(model, x, y):
    return np.abs(np.array(model.learn(x, y, predictions=True)["predictions"], float) - y)


@every_learner
@pytest.mark.parametrize("constant", [0.0, 0.1, 1e6])
def test_a_constant_feature_that_starts_to_vary_causes_no_jump(new_model, settings, constant):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(800, 2))
    x[:500, 1] = 0
    y = 3 + 2 * x[:, 0] + x[:, 1] + 0.3 * rng.normal(size=800)
    missed = errors(new_model(**settings), x + np.array([0, constant]), y)
    assert missed[500:].max() < 4
    assert missed[600:].mean() < 1.3 * missed[300:500].mean()


@every_learner
@pytest.mark.parametrize(("origin", "step"), [(1.7e12, 1), (1.7e9, 60), (-1e15, 1)])
def test_a_timestamp_gets_its_slope(new_model, settings, origin, step):
    model, ticks = new_model(**settings), step * np.arange(1000.0)
    model.learn(origin + ticks, 2 * ticks)
    assert model.describe()["coefficients"]["x"] == pytest.approx(2, rel=1e-3)
    assert model.predict(x=origin + 1100 * step)["prediction"] == pytest.approx(2200 * step, 1e-3)


@pytest.mark.parametrize("settings", [{}, {"intercept": False}, SGD], ids=str)
@pytest.mark.parametrize("idle_noise", [0, 0.1])
def test_a_long_run_of_zeros_winds_nothing_up(new_model, settings, idle_noise):
    rng = np.random.default_rng(1)
    x = np.vstack([rng.normal(size=(100, 3)), np.zeros((7000, 3)), rng.normal(size=(50, 3))])
    y = x @ [1, 2, 3] + np.where(x.any(axis=1), 0.1, idle_noise) * rng.normal(size=len(x))
    assert errors(new_model(half_life=7, **settings), x, y)[7100:].max() < 2


@pytest.mark.parametrize("gap", [1e-3, 1e-7])
def test_nearly_equal_columns_give_the_batch_answer(new_model, gap):
    rng = np.random.default_rng(2)
    x = rng.normal(size=(20_000, 1)) + gap * rng.normal(size=(20_000, 2))
    y = x.sum(axis=1) + 0.1 * rng.normal(size=len(x))
    model, sgd = new_model(), new_model(**SGD)
    model.learn(x, y)
    assert model.weights() == pytest.approx(least_squares(x, y), rel=1e-5)
    assert errors(sgd, x, y)[1000:].mean() < 0.085


@pytest.mark.parametrize("settings", [{}, SGD], ids=str)
def test_cycling_features_in_any_key_order_give_the_batch_answer(new_model, other_api, settings):
    rng = np.random.default_rng(3)
    present = ~np.eye(3, dtype=bool)[(np.arange(900) + 2) % 3]
    x = rng.normal(size=(900, 3)) * present
    y = x @ [1, 2, 3] + 0.1 * rng.normal(size=900)
    rows = [{key: value for key, value in zip("abc", row, strict=True) if value} for row in x]
    rows[450:] = [dict(reversed(row.items())) for row in rows[450:]]
    sent = [{"x": row, "y": target} for row, target in zip(rows, y, strict=True)]
    model = new_model(**settings)
    for sample in sent[:6]:
        model.observe(sample)
    model.observe(sent[6:450])
    model.on(other_api).observe(sent[450:])
    design = np.column_stack([x, present])
    expected = design @ np.linalg.lstsq(design, y)[0]
    predictions = model.predict([{"x": row} for row in rows])["predictions"]
    assert predictions == pytest.approx(expected, abs=0.1 if settings else 1e-9)


@every_learner
def test_a_prediction_is_not_clamped(new_model, settings):
    model, x = new_model(**settings), np.arange(1.0, 11)
    model.learn(x, -x)
    assert model.predict(x=20)["prediction"] == pytest.approx(-20, 0.1 if settings is SGD else 1e-6)


def trips(count):
    rng = np.random.default_rng(0)
    starts = rng.integers(0, 30 * 86_400, count).tolist()
    for second, minutes in zip(starts, rng.integers(5, 60, count).tolist(), strict=True):
        start = datetime(2024, 1, 1, tzinfo=UTC) + timedelta(seconds=second)
        yield start, minutes, minutes + rng.normal()


def trip(start, minutes, seconds_late=0):
    end = start + timedelta(minutes=minutes, seconds=seconds_late)
    return {"start": start.isoformat(), "end": end.isoformat(), "minutes": minutes}


def stamped(start, minutes, seconds_late=0):
    epoch = start.timestamp() + seconds_late
    return {"start": start.isoformat(), "epoch": epoch, "minutes": minutes}


@pytest.mark.parametrize("row", [trip, stamped])
@pytest.mark.parametrize("count", [100, 5000])
@pytest.mark.parametrize("half_life", [None, 50])
def test_the_rounding_of_dates_is_no_feature(new_model, row, count, half_life):
    model = new_model(half_life=half_life)
    model.observe([{"x": row(start, minutes), "y": y} for start, minutes, y in trips(count)])
    late = {"x": row(datetime(2024, 1, 15, tzinfo=UTC), 10, seconds_late=20)}
    assert model.predict(late)["prediction"] == pytest.approx(10, abs=0.7)
    assert model.refit()["rank"] == 3
    assert model.predict(late)["prediction"] == pytest.approx(10, abs=0.7)


def test_a_wave_that_the_samples_never_show_stays_flat(new_model):
    hours = np.arange(24 * 60)
    y = 100 + 10 * np.sin(2 * np.pi * hours / 24) + np.random.default_rng(0).normal(size=len(hours))
    times = np.datetime64("2024-01-01T00:00") + hours.astype("m8[h]")
    model = new_model(
        features={"t": {"type": "date", "basis": "fourier", "period": 1, "order": 12}}
    )
    model.observe([{"t": str(time), "y": target} for time, target in zip(times, y, strict=True)])
    assert model.predict(t="2024-03-01T00:30")["prediction"] == pytest.approx(101.3, abs=0.5)


def test_sgd_needs_no_scaling(new_model):
    random, scales = np.random.default_rng(0), np.array([1e-3, 1, 1e5])
    x = random.normal(size=(9000, 3)) * scales
    y = x @ ([2, -3, 1] / scales) + 5 + random.normal(0, 0.1, 9000)
    model = new_model(learner="sgd")
    model.learn(x[:8000], y[:8000])
    assert np.mean((model.predictions(x[8000:]) - y[8000:]) ** 2) < 2 * 0.1**2
