"""Refits, rebuilds and rollbacks keep what was learned, or refuse."""

import json
import re

import numpy as np
import pytest

from tests.support.models import ok, refused


def city_rows(count, city, level, seed=0):
    rng = np.random.default_rng(seed)
    x, noise = rng.normal(size=count).tolist(), rng.normal(size=count).tolist()
    named = {"city": city} if city else {}
    return [{"a": a, **named, "y": level + 2 * a + e} for a, e in zip(x, noise, strict=True)]


REFITS = [
    ("/ransac", {}),
    ("/refit", {"last": 200}),
    ("/refit", {"last": 200, "method": "ridge"}),
    ("/refit", {"last": 200, "method": "lasso"}),
    ("/refit", {"method": "gd"}),
]


@pytest.mark.parametrize(("route", "options"), REFITS, ids=str)
@pytest.mark.parametrize("later", ["Bergen", None])
def test_a_refit_keeps_a_level_that_its_samples_lack(new_model, route, options, later):
    model = new_model(retain=500)
    model.observe(city_rows(300, "Oslo", 100))
    model.observe(city_rows(1500, later, 5, seed=1))
    ok(model.post(route, options))
    for _ in range(2):
        oslo = model.predict(a=0, city="Oslo")
        assert oslo["prediction"] == pytest.approx(100, abs=0.3)
        assert oslo["upper"] - oslo["lower"] == pytest.approx(2 * 1.96, rel=0.25)
        assert model.predict({"a": 0, "city": later})["prediction"] == pytest.approx(5, abs=0.3)
        model.refit()


@pytest.mark.parametrize("method", ["svd", "gd"])
def test_a_refit_of_sgd_keeps_the_prediction_for_such_a_level(new_model, method):
    model = new_model(learner="sgd")
    mixed = zip(city_rows(500, "Oslo", 100), city_rows(500, "Bergen", 5, seed=1), strict=True)
    model.observe([row for pair in mixed for row in pair] + city_rows(300, "Bergen", 5, seed=2))
    model.refit(last=300, method=method)
    assert model.predict(a=0, city="Oslo")["prediction"] == pytest.approx(100, abs=1)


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


def coverage(model, rows):
    served, y = model.predict([row | {"y": None} for row in rows]), [row["y"] for row in rows]
    return np.mean((np.array(served["lower"]) <= y) & (np.array(served["upper"]) >= y))


@pytest.mark.parametrize("settings", [{}, {"half_life": 2000}], ids=str)
def test_intervals_fit_the_model_as_soon_as_an_outlier_is_removed(new_model, settings):
    model, rows = new_model(**settings), city_rows(1000, None, 5)
    rows[100]["y"] = 9999
    model.observe(rows)
    ok(model.post("/ransac", {}))
    assert coverage(model, city_rows(2000, None, 5, seed=1)) == pytest.approx(0.95, abs=0.03)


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


@pytest.mark.parametrize("way", range(3))
def test_each_call_that_the_column_limit_suggests_works(new_model, way):
    model = new_model(half_life="auto", retain=100)
    model.observe([{"a": k % 7, "shop": f"s{k}", "y": k % 7} for k in range(499)])
    row = {"a": 3, "shop": "new"}
    assert model.predict({"id": 1, "x": row})["prediction"] == pytest.approx(3, abs=0.5)
    calls = re.findall(r"{.*?}", refused(model.post("/observe", {"id": 1, "y": 3})))
    ok(model.put(**json.loads(calls[way])))
    assert model.observe({"id": 1, "y": 3})["n"] == 500


def test_an_sgd_model_is_warned_of_a_leak_in_its_samples(new_model):
    model = new_model(learner="sgd")
    for row in city_rows(120, "Oslo", 5):
        model.observe(row | {"total": row["y"] + 1})
    assert "'total' gives the target away" in model.describe()["warnings"][0]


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
