"""Predictions say which features, and which rows, lie beyond what was learned."""

import numpy as np
import pytest


@pytest.mark.parametrize("settings", [{}, {"learner": "sgd"}, {"robust": True}], ids=str)
def test_a_value_far_outside_is_named(new_model, settings):
    model = new_model(**settings)
    model.observe([{"a": k % 10, "b": 100 + k % 7, "y": k % 10} for k in range(300)])
    assert "extrapolated" not in model.predict(a=12, b=99)
    assert model.predict(a=90, b=100)["extrapolated"] == ["a"]
    assert model.predict(a=-90, b=1000)["extrapolated"] == ["a", "b"]


def test_a_value_that_was_not_learned_extends_nothing(new_model):
    model = new_model(robust=True)
    model.observe([{"a": k % 10, "y": k % 10} for k in range(300)])
    model.observe([{"x": {"a": 9999}, "y": 1}, {"x": {"a": 9999}, "y": 9999, "weight": 0}])
    assert model.predict(a=9999)["extrapolated"] == ["a"]


def test_a_batch_says_which_rows(new_model):
    model = new_model()
    model.observe([{"a": k % 10, "city": "Oslo", "y": k} for k in range(50)])
    rows = [(1, "Oslo"), (99, "Oslo"), (None, "Rome"), (99, "Rome")]
    reply = model.predict([{"a": a, "city": city} for a, city in rows])
    assert reply["extrapolated"] == reply["missing"] == ["a"]
    assert reply["rows"] == {
        "extrapolated": {"a": [1, 3]},
        "missing": {"a": [2]},
        "unseen": {"city": [2, 3]},
    }


@pytest.mark.parametrize(
    "basis",
    [{"basis": "calendar", "parts": ["weekday", "month"]}, {"basis": "fourier", "period": 365.25}],
    ids=str,
)
def test_a_part_of_a_cycle_that_was_never_seen_is_named(new_model, basis):
    model = new_model(features={"day": {"type": "date", **basis}})
    days = np.datetime64("2024-01-01") + np.arange(180)
    model.observe([{"day": str(day), "y": index % 7} for index, day in enumerate(days)])
    assert "extrapolated" not in model.predict(day="2031-03-01")
    assert model.predict(day="2024-10-01")["extrapolated"] == ["day"]


def test_a_merged_model_knows_the_values_of_both(new_model):
    model, other = new_model(), new_model()
    model.observe([{"a": k, "y": k} for k in range(10)])
    other.observe([{"a": 100 + k, "y": k} for k in range(10)])
    model.post("/import", other.export(), merge=True)
    assert "extrapolated" not in model.predict(a=105)
    assert model.predict(a=1000)["extrapolated"] == ["a"]
