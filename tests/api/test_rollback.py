"""Undoing a refit or a rebuild."""

import numpy as np
import pytest

from tests.support.frames import (
    assert_same_fit,
    city_rows,
    csv,
    linear,
    mixed,
)
from tests.support.models import ok, refused


@pytest.mark.parametrize("given", [{}, {"learner": "sgd"}, {"half_life": "auto"}], ids=str)
@pytest.mark.parametrize(("method", "retain"), [("ransac", 100_000), ("lasso", 30)])
def test_a_rollback_gives_the_model_that_was_never_refitted(
    new_model, other_api, given, method, retain
):
    x, y = linear(rows=6000)
    y[::7] += 30
    model, twin = (new_model(retain=retain, **given) for _ in range(2))
    for rows in np.array_split(np.arange(6000), 4):
        model.learn(x[rows], y[rows])
        twin.learn(x[rows], y[rows])
        if rows[0] == 0:
            model.refit(method=method)
            assert model.describe()["can_roll_back"]
    reply = ok(model.on(other_api).post("/rollback"))
    assert (reply["n"], reply["can_roll_back"]) == (6000, False)
    assert np.array_equal(model.weights(), twin.weights())
    assert model.refit() == twin.refit()


def test_only_the_last_applied_refit_is_rolled_back(new_model):
    model = new_model()
    model.learn(*linear())
    assert "no refit" in refused(model.post("/rollback"), 409)
    model.refit(method="ridge", alpha=100)
    first = model.weights()
    model.refit(method="lasso")
    model.refit(method="gd", apply=False)
    ok(model.post("/rollback"))
    assert np.array_equal(model.weights(), first)
    assert "no refit" in refused(model.post("/rollback"), 409)


def test_rolling_back_a_rebuild_restores_settings_and_forgotten_history(new_model):
    frame = mixed().assign(shop=np.arange(400) % 4)
    model, twin = new_model(retain=50), new_model()
    model.observe(csv(frame[:300]))
    settings = model.describe()["settings"]
    changes = {"features": {"shop": {"type": "category"}}, "learner": "sgd"}
    assert model.rebuild(**changes, forget_older=True)["replayed"] == 50
    model.observe(csv(frame[300:]))
    assert ok(model.post("/rollback"))["settings"] == settings
    twin.observe(csv(frame))
    assert_same_fit(model, twin, frame)


@pytest.mark.parametrize(
    ("changes", "later", "cause"),
    [
        ({"ignore": ["a"]}, [{"a": 1, "y": 2}], "without 'a'"),
        ({"missing_values": [-1]}, [{"a": -1, "y": 2}], "missing value"),
        ({"features": {"a": {"type": "category"}}}, [{"a": "text", "y": 2}], "hold text"),
        ({"learner": "sgd"}, [{"city": f"c{k}", "y": 2} for k in range(2500)], "columns"),
    ],
    ids=["ignored", "sentinel", "retyped", "too wide"],
)
def test_a_rollback_that_cannot_restore_all_is_refused(new_model, changes, later, cause):
    model = new_model()
    model.observe(city_rows(20, "Oslo", 100))
    model.rebuild(**changes)
    model.observe(later)
    before = model.describe()
    assert cause in refused(model.post("/rollback"), 409)
    assert model.describe() == before


@pytest.mark.parametrize("settings", [{}, {"half_life": 2000}], ids=str)
def test_intervals_fit_the_model_as_soon_as_it_is_rolled_back(new_model, settings):
    model, twin = new_model(**settings), new_model(**settings)
    for each in model, twin:
        each.observe(city_rows(1000, None, 5))
    model.refit(method="lasso", alpha=1000)
    for each in model, twin:
        each.observe(city_rows(300, None, 5, seed=1))
    ok(model.post("/rollback"))
    assert model.predict(a=1) == pytest.approx(twin.predict(a=1))
    model.observe(city_rows(1000, None, 5, seed=2))
    assert [event["kind"] for event in model.metrics()["events"]] == ["refit", "rollback"]
