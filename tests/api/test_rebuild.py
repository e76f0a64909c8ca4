"""Relearning under other settings keeps what was learned, or refuses."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from tests.support.frames import (
    assert_same_fit,
    city_rows,
    csv,
    everything,
    linear,
    mixed,
    records,
)
from tests.support.models import least_squares, ok, refused, samples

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


def shop_rows(count):
    rng = np.random.default_rng(0)
    return [
        {"a": 1000 + a, "b": b if index % 7 else None, "city": "xyz"[index % 3 * (index < 99)]}
        | {"y": a + a * a + b + index % 3 + e}
        | ({"late": e * b} if index > 20 else {})
        for index, (a, b, e) in enumerate(rng.normal(size=(count, 3)).tolist())
    ]


CURVED = {"features": {"a": {"basis": "polynomial", "degree": 3}}, "interactions": [["b", "city"]]}


@pytest.mark.parametrize(
    ("before", "changes"),
    [
        ({}, {"ridge": 5.0}),
        ({"ridge": 5.0}, {"ridge": 0.0}),
        ({}, {"ignore": ["b"]}),
        ({}, {"ignore": ["city"], "horizon": 3}),
        ({"half_life": 100}, {"half_life": None}),
        ({"half_life": 100}, {"ignore": ["late"]}),
        (CURVED, {"features": {"a": {"basis": "polynomial", "degree": 2}}}),
        (CURVED, {"interactions": [], "ignore": ["late"]}),
        ({"features": {"b": {"basis": "spline", "knots": [-1, 0, 1]}}}, {"ridge": 0.0}),
    ],
    ids=str,
)
def test_a_rebuild_in_place_carries_the_older_samples(new_model, before, changes):
    rows = shop_rows(400)
    model, twin = new_model(retain=50, **before), new_model(**before | changes)
    model.observe(rows[:300])
    for _ in range(2):
        assert model.rebuild(**changes)["replayed"] == 50
    model.observe(rows[300:])
    twin.observe(rows)
    assert model.describe()["coefficients"] == pytest.approx(
        twin.describe()["coefficients"], 1e-5, 1e-7
    )
    assert model.describe()["std_errors"] == pytest.approx(twin.describe()["std_errors"], 1e-5)


@pytest.mark.parametrize(
    "changes",
    [CURVED, {"learner": "sgd"}, {"robust": True}, {"half_life": 9}, {"missing_values": [-1]}],
    ids=str,
)
def test_a_rebuild_that_would_lose_samples_says_how_many(new_model, changes):
    model = new_model(retain=50)
    model.observe(shop_rows(300))
    before = model.describe()
    assert "250 of the 300" in refused(model.put_from(model, **changes), 409)
    assert model.describe() == before
    assert model.rebuild(**changes, forget_older=True)["replayed"] == 50
    assert ok(model.post("/rollback"))["coefficients"] == before["coefficients"]


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ({"type": "number"}, {"basis": "spline"}),
        ({"basis": "spline", "knots": 3}, {"basis": "spline", "knots": [-1, 0, 1]}),
        ({"basis": "spline", "knots": 4}, {"basis": "spline", "knots": 3}),
        ({"basis": "fourier", "period": 7}, {"basis": "fourier", "period": 5}),
    ],
    ids=str,
)
@pytest.mark.parametrize("recent", ["with it", "without it"])
def test_a_rebuild_cannot_carry_a_curve_that_changes(new_model, before, after, recent):
    model = new_model(retain=50, features={"a": before})
    model.observe(city_rows(100, None, 0))
    model.observe(city_rows(50, None, 0) if recent == "with it" else [{"b": 1, "y": 1}] * 50)
    assert "100 of the 150" in refused(model.put_from(model, features={"a": after}), 409)
