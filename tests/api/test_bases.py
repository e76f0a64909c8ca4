"""Bases and interactions: the fit is least squares on the columns that their names describe."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.interpolate import CubicSpline

from tests.support.frames import by_hand, csv, mixed, predicted, records
from tests.support.models import least_squares, refused

KNOTS = [1.0, 3.0, 4.5, 9.0]


def curve(rows=300):
    rng = np.random.default_rng(0)
    t = rng.uniform(0, 10, rows)
    return pd.DataFrame({"t": t, "y": np.sin(t) + 0.1 * t + rng.normal(0, 0.1, rows)})


def batch_predictions(x, y):
    weights = least_squares(x, y)
    return weights[0] + x @ weights[1:]


def waves(t):
    angle = 2 * np.pi * t / 7
    return {f"{f.__name__}{k}(t)": f(k * angle) for k in (1, 2) for f in (np.sin, np.cos)}


def bends(t):
    def ramp(knot):
        return (np.maximum(t - knot, 0) ** 3 - np.maximum(t - 9, 0) ** 3) / (9 - knot)

    return {f"spline{k}(t)": (ramp(KNOTS[k - 1]) - ramp(4.5)) / 8 for k in (1, 2)} | {"t": t}


@pytest.mark.parametrize("given", [{}, {"learner": "sgd"}, {"ridge": 1}], ids=str)
@pytest.mark.parametrize(
    ("spec", "columns"),
    [
        ({"basis": "polynomial", "degree": 3}, lambda t: {"t": t, "t^2": t**2, "t^3": t**3}),
        ({"basis": "fourier", "period": 7, "order": 2}, waves),
        ({"basis": "spline", "knots": KNOTS}, bends),
    ],
    ids=["polynomial", "fourier", "spline"],
)
def test_a_basis_has_the_documented_columns(new_model, spec, columns, given):
    frame, model = curve(), new_model(features={"t": spec}, **given)
    model.observe(csv(frame))
    assert_allclose(predicted(model, frame), by_hand(model, frame, **columns(frame.t)), atol=1e-9)
    reply, x = model.refit(), pd.DataFrame(columns(frame.t))
    expected = dict(zip(x, least_squares(x.to_numpy(), frame.y.to_numpy())[1:], strict=True))
    assert reply["coefficients"] == pytest.approx(expected)


def test_a_spline_is_natural_and_goes_on_straight(new_model):
    truth, t = CubicSpline(KNOTS, [0, 2, -1, 3], bc_type="natural"), np.linspace(1, 9, 50)
    model = new_model(features={"x0": {"basis": "spline", "knots": KNOTS}})
    model.learn(t[:, None], truth(t))
    expected = [truth(1) - 6 * truth(1, 1), truth(3.3), truth(9) + 11 * truth(9, 1)]
    assert_allclose(model.predictions([[-5], [3.3], [20]]), expected)


def test_a_count_of_knots_is_placed_by_the_first_batch(new_model):
    frame, model = curve(), new_model(features={"t": {"basis": "spline", "knots": 6}})
    assert "knots" in refused(model.post("/observe", csv(frame[:3])))
    model.observe(csv(frame))
    knots = model.describe()["features"]["t"]["knots"]
    assert_allclose(knots, np.quantile(frame.t, np.linspace(0, 1, 6)))


@pytest.mark.parametrize("zone", ["UTC", "Australia/Melbourne", "America/St_Johns"])
def test_calendar_parts_are_in_the_timestamps_own_offset(new_model, zone):
    rng = np.random.default_rng(0)
    times = pd.date_range("2023-01-01", periods=1500, freq="367min", tz=zone)
    parts = {
        "t.minute": times.minute,
        "t.hour": times.hour,
        "t.weekday": times.strftime("%a"),
        "t.weekend": np.where(times.day_of_week > 4, "true", "false"),
        "t.day": times.day,
        "t.month": times.month,
        "t.quarter": times.quarter,
    }
    frame = pd.DataFrame({"t": [time.isoformat() for time in times], "a": rng.normal(9, 1, 1500)})
    frame["y"] = (
        times.hour * (times.day_of_week > 4) + frame.a * times.quarter + rng.normal(size=1500)
    )
    model = new_model(
        features={"t": {"basis": "calendar", "parts": [name[2:] for name in parts]}},
        interactions=[["hour", "weekend"], ["a", "t.quarter"]],
    )
    model.observe(csv(frame))
    predictions, parts = predicted(model, frame), pd.DataFrame(parts).astype(str)
    assert_allclose(predictions, by_hand(model, frame.join(parts)), atol=1e-8)
    levels = pd.get_dummies(parts.assign(both=parts["t.hour"] + parts["t.weekend"]))
    x = np.column_stack([levels, pd.get_dummies(parts["t.quarter"]).mul(frame.a, axis=0)])
    assert_allclose(predictions, batch_predictions(x.astype(float), frame.y.to_numpy()), atol=1e-7)


def crossed(frame, pairs):
    """Each feature's values with gaps as 0, and its flag; then their products."""
    a, b = frame.a.fillna(0), frame.b.fillna(0)
    parts = {
        "a": np.column_stack([a, a**2, frame.a.isna()]),
        "b": np.column_stack([b, frame.b.isna()]),
        "city": pd.get_dummies(frame.city, dummy_na=True).to_numpy(float),
    }
    products = [parts[left] * column[:, None] for left, right in pairs for column in parts[right].T]
    return np.hstack([*parts.values(), *products])


@pytest.mark.parametrize("late", [None, "a", "b", "city"])
@pytest.mark.parametrize("gaps", [0, 0.2])
def test_interactions_with_gaps_and_late_features_are_the_batch_fit(new_model, gaps, late):
    frame, pairs = mixed(gaps=gaps), [["a", "b"], ["city", "b"]]
    if late:
        frame.loc[:59, late] = np.nan
    model = new_model(features={"a": {"basis": "polynomial"}}, interactions=pairs)
    for row in records(frame[:70]):
        model.observe(row)
    model.observe(csv(frame[70:]))
    expected = batch_predictions(crossed(frame, pairs), frame.y.to_numpy())
    assert_allclose(predicted(model, frame), expected, atol=1e-6)
    assert_allclose(by_hand(model, frame), expected, atol=1e-6)
    for options in (
        {"method": "ridge", "alpha": 1},
        {"method": "lasso", "alpha": 0.01},
        {"last": 400},
    ):
        model.refit(**options)
        assert_allclose(predicted(model, frame), by_hand(model, frame), atol=1e-6)
    assert_allclose(predicted(model, frame), expected, atol=1e-6)


def test_a_polynomial_of_timestamps_keeps_its_digits(new_model):
    steps = np.arange(100.0)
    model = new_model(features={"x0": {"basis": "polynomial", "degree": 3}})
    model.learn(1.7e12 + steps[:, None], steps**3 - 40 * steps)
    assert model.predictions([[1.7e12 + 200]]) == pytest.approx(200**3 - 8000)
    assert model.describe()["features"]["x0"]["origin"] == 1.7e12


def test_a_feature_spelled_like_a_column_hides_nothing(new_model):
    frame = curve().assign(**{"t^2": np.arange(300) % 7})
    model = new_model(features={"t": {"basis": "polynomial"}})
    model.observe(csv(frame))
    assert list(model.describe()["coefficients"]) == ["t", "t^2", "t^2 (2)"]
