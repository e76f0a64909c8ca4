"""Undoing a refit, and relearning under other settings."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from tests.support.frames import csv, everything, linear, mixed, predicted, records
from tests.support.models import least_squares, ok, refused, samples


def assert_same_fit(model, twin, frame):
    assert_allclose(predicted(model, frame), predicted(twin, frame), rtol=1e-8)
    assert model.describe()["coefficients"].keys() == twin.describe()["coefficients"].keys()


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


CHANGES = {
    "to a category": {"features": {"shop": {"type": "category"}}},
    "bases": {
        "features": {"a": {"basis": "polynomial"}, "b": {"basis": "spline", "knots": 4}},
        "interactions": [["a", "city"]],
    },
    "ignore": {"ignore": ["b", "city"]},
    "sentinels": {"missing_values": [-200, "Rome"]},
    "penalty and forgetting": {"ridge": 3, "half_life": 100},
    "sgd": {"learner": "sgd"},
}


@pytest.mark.parametrize("in_place", [True, False])
@pytest.mark.parametrize("changes", CHANGES.values(), ids=CHANGES)
def test_a_rebuild_is_a_new_model_fed_the_same_samples(new_model, changes, in_place):
    frame = mixed(gaps=0.05).assign(shop=np.arange(400) % 4)
    frame.loc[3::20, "shop"], frame.loc[7::30, "y"] = -200, -200
    source, twin = new_model(), new_model(**changes)
    for row in records(frame[:20]):
        source.observe(row)
    source.observe(csv(frame[20:300]))
    twin.observe(csv(frame[:300]))
    before, model = everything(source), source if in_place else new_model()
    assert "from" in refused(source.put(**changes), 409)
    reply = ok(model.put_from(source, **changes))
    assert (reply["n"], reply["replayed"]) == (300, 300)
    assert in_place or everything(source) == before
    for each in model, twin:
        each.observe(csv(frame[300:]))
    assert_same_fit(model, twin, frame)
    for each in model, twin:
        each.refit(method="gd")
    assert_same_fit(model, twin, frame)


@pytest.mark.parametrize(("in_place", "number"), [(True, 201), (False, 41)])
def test_a_copy_has_only_the_retained_samples_and_a_rebuild_in_place_has_all(
    new_model, in_place, number
):
    x, y = linear(201)
    source = new_model(retain=40)
    source.learn(x[:200], y[:200])
    model = source if in_place else new_model()
    assert ok(model.put_from(source, horizon=2))["replayed"] == 40
    assert model.observe(samples(x, y)[200])["n"] == number
    assert_allclose(model.weights(), least_squares(x[-number:], y[-number:]))


def test_a_type_stays_through_rebuilds_until_it_is_changed(new_model):
    model = new_model()
    model.observe(csv(pd.DataFrame({"shop": [1, 2, 3], "y": [2, 4, 6]})))
    model.rebuild(features={"shop": {"type": "category"}})
    model.observe({"shop": 4, "y": 8})
    assert list(model.rebuild(features={})["coefficients"]) == [
        f"shop={level}" for level in (1, 2, 3, 4)
    ]
    reply = model.rebuild(features={"shop": {"type": "number"}})
    assert reply["coefficients"] == pytest.approx({"shop": 2})


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"features": {"city": {"basis": "polynomial"}}}, "cannot become a number"),
        ({"features": {"day": {"type": "category"}}}, "calendar"),
        ({"features": {"a": {"type": "category"}}}, "2,000"),
        ({"features": {"big": {"basis": "polynomial", "degree": 9}}}, "Rescale"),
        ({"features": {"day": {"basis": "spline"}}}, "knots"),
    ],
)
def test_a_rebuild_that_cannot_be_made_changes_nothing(new_model, changes, words):
    model = new_model()
    model.observe(csv(mixed(2100).assign(day="2024-05-01", big=1e9)))
    before = everything(model)
    assert words in refused(model.put_from(model, **changes))
    assert everything(model) == before


def test_a_rebuild_overwrites_no_other_model_and_needs_samples(new_model):
    source, other = new_model(retain=0), new_model()
    for model in source, other:
        model.learn(*linear(10))
    assert "lost" in refused(other.put_from(source), 409)
    assert "retains no samples" in refused(source.put_from(source), 409)
    refused(new_model().put(**{"from": "no-such-model"}), 404)
