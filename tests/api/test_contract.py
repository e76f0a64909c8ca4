"""The routes, replies and settings of docs/api.md."""

import csv
import io
import json

import numpy as np
import pytest

from tests.support.models import Remote, ok, refused

HOUSES = "id,sqft,city,price,w\n" + "".join(
    f"{i},{40 + 7 * i},{'Oslo' if i % 2 else 'Bergen'},{100 + 35 * i + 50 * (i % 2) + i % 3},1\n"
    for i in range(12)
)


@pytest.fixture
def houses(new_model):
    model = new_model()
    model.observe(HOUSES, target="price", ignore="id", weight="w")
    return model


def test_the_root_is_the_default_model_and_curls_default_type_is_json(api):
    api.delete("/models/default")
    as_curl = {"content-type": "application/x-www-form-urlencoded"}
    for n in range(1, 9):
        body = json.dumps({"x": n, "y": 2 * n})
        reply = ok(api.post("/observe", content=body, headers=as_curl))
        assert reply.keys() == {"n", "prediction"}
        assert (reply["n"], reply["prediction"] is None) == (n, n == 1)
    assert ok(api.get("/predict?x=20"))["prediction"] == pytest.approx(40)
    assert ok(api.post("/refit"))["method"] == "svd"
    assert ok(api.post("/ransac"))["method"] == "ransac"
    assert ok(api.post("/rollback"))["name"] == "default"
    assert ok(api.delete("/models/default")) == {"deleted": "default"}


def test_lists_are_numbered_features_and_two_points_make_a_line(new_model):
    line, plane = new_model(), new_model()
    line.observe([{"x": 1, "y": 3}, {"x": 2, "y": 5}])
    reply = line.predict(x=10)
    assert reply.pop("extrapolated") == ["x"]
    assert reply == {"prediction": pytest.approx(21), "lower": None, "upper": None, "n": 2}
    x = np.random.default_rng(0).normal(size=(20, 3))
    plane.learn(x, x @ [1, 2, 3])
    assert list(plane.describe()["coefficients"]) == ["x0", "x1", "x2"]
    assert plane.predict(x="1,2,3")["prediction"] == pytest.approx(14)


def test_a_batch_counts_skipped_rows_and_keeps_their_places(new_model):
    reply = new_model().observe("a,y\n1,2\n2,\n3,6\n4,NA\n5,10\n", predictions=True)
    assert (reply["n"], reply["accepted"], reply["skipped"], reply["warnings"]) == (3, 3, 2, [])
    assert reply["predictions"] == [None, None, pytest.approx(2), None, pytest.approx(10)]


def test_target_ignore_and_weight_are_remembered_by_every_worker(houses, other_api):
    there = houses.on(other_api)
    assert there.observe(HOUSES)["n"] == 24
    assert there.observe({"id": 1, "sqft": 50, "city": "Oslo", "price": 200, "w": 2})["n"] == 25
    model = there.describe()
    assert [model["settings"][key] for key in ("target", "ignore", "weight")] == [
        "price", ["id"], "w",
    ]  # fmt: skip
    assert model["coefficients"].keys() == {"sqft", "city=Oslo", "city=Bergen"}
    assert len(houses.predict(HOUSES)["predictions"]) == 12


def test_a_refused_request_is_not_remembered(houses):
    refused(houses.post("/observe", "sqft,cost\nbig,1\n", target="cost", ignore="other"))
    settings = houses.describe()["settings"]
    assert (settings["target"], settings["ignore"]) == ("price", ["id"])


def test_values_are_typed_by_one_rule(new_model):
    model = new_model()
    model.observe({"x": {"a": "1.5", "b": "TRUE", "c": "007", "d": "1970-01-11"}, "y": 1})
    features = model.describe()["features"]
    assert [features[name].get("origin") for name in "abcd"] == [1.5, 1, None, 10]
    model.observe({"x": {"d": "N/A", "c": 7, "b": None, "a": "NaN"}, "y": 2})
    assert model.describe()["features"]["c"]["levels"] == ["007", "7"]


def test_a_query_string_is_unquoted(new_model):
    model = new_model()
    model.observe([{"a b": "x&y=ø", "y": 1}, {"a b": "1+1", "y": 5}] * 3)
    for query, expected in ("a+b=x%26y=%C3%B8&", 1), ("a%20b=1%2B1", 5):
        reply = ok(model.client.get(f"{model.path}/predict?{query}"))
        assert reply["prediction"] == pytest.approx(expected)


def test_a_repeated_idempotency_key_learns_nothing(houses):
    key = {"Idempotency-Key": "once"}
    first, second = (houses.post("/observe", HOUSES, key) for _ in range(2))
    assert ok(first)["n"] == ok(second)["n"] == houses.describe()["n"] == 24
    assert second.headers["idempotent-replayed"] == "true"
    other = houses.post("/observe", {"sqft": 1, "price": 1}, key)
    assert "Idempotency-Key" in refused(other)


def test_a_prediction_agrees_with_the_coefficients_and_explains_itself(houses):
    model, reply = houses.describe(), houses.predict(sqft=80, city="Oslo", _explain=True)
    by_hand = model["intercept"] + 80 * model["coefficients"]["sqft"]
    assert reply["prediction"] == pytest.approx(by_hand + model["coefficients"]["city=Oslo"])
    assert "sqft" in json.dumps(reply["explanation"])
    narrow = houses.predict({"x": {"sqft": 80, "city": "Oslo"}}, _level=0.5)
    assert (
        reply["lower"] < narrow["lower"] < narrow["prediction"] < narrow["upper"] < reply["upper"]
    )


def test_a_prediction_names_what_was_missing_unseen_or_unknown(houses):
    whole, partial = houses.predict(sqft=80, city="Oslo"), houses.predict(city="Oslo")
    assert partial["missing"] == ["sqft"]
    assert partial["upper"] - partial["lower"] > whole["upper"] - whole["lower"]
    unseen = houses.predict(sqft=80, city="Rome")
    assert "city" in unseen["unseen"][0]
    assert houses.predict(sqft=80, city="Bergen")["prediction"] < unseen["prediction"]
    assert unseen["prediction"] < whole["prediction"]
    assert "'sqft'" in refused(houses.get("/predict", sqtf=80))


def test_a_model_without_enough_samples_says_so(new_model):
    assert "observe" in refused(new_model().get("/predict", a=1), 404)
    model = new_model(retain=5)
    assert "observe" in refused(model.get("/predict", a=1), 409)
    assert "observe" in refused(model.post("/refit"), 409)
    model.learn(np.random.default_rng(0).normal(size=(3, 8)), [9, 10, 11])
    reply = model.predict(x="1,1,1,1,1,1,1,1")
    assert reply["warming_up"]
    assert 8 < reply["prediction"] < 12


def test_the_defaults(new_model):
    assert ok(new_model().put())["settings"] == {
        "learner": "rls", "intercept": True, "half_life": None, "horizon": 1, "ridge": 0,
        "robust": False, "learning_rate": "auto", "features": {}, "interactions": [],
        "target": "y", "ignore": [], "weight": None, "date_format": None, "missing_values": [],
        "retain": 100_000, "shape": "linear", "transform": None, "by": None, "time": None,
        "window": None,
    }  # fmt: skip


def test_the_same_settings_again_change_nothing(new_model):
    settings = {"half_life": 50, "features": {"a": {"basis": "polynomial"}}, "retain": 1e3}
    model = new_model(**settings)
    model.observe([{"a": a, "y": a * a} for a in range(9)])
    model.refit()
    before = model.describe()
    assert ok(model.put(**settings)) == ok(model.put(**before["settings"])) == before


def test_put_changes_only_what_it_names_and_relearning_needs_from(houses, new_model):
    assert ok(houses.put(retain=10))["settings"]["target"] == "price"
    assert '"from"' in refused(houses.put(intercept=False), 409)
    copy = ok(new_model().put_from(houses, intercept=False))
    assert (copy["replayed"], copy["n"], copy["intercept"]) == (10, 10, 0)
    rebuilt = houses.rebuild(ridge=1)
    assert (rebuilt["replayed"], rebuilt["n"], rebuilt["settings"]["ridge"]) == (10, 12, 1)


def test_a_numeric_learning_rate_takes_the_textbook_step(new_model):
    model = new_model(learner="sgd", learning_rate=0.1, intercept=False)
    model.observe({"x": 2, "y": 3})
    assert model.describe()["coefficients"] == {"x": pytest.approx(0.1 * 3 * 2)}


def test_models_are_searched_and_paged(api, new_model):
    stem = new_model().name
    for letter in "cab":
        Remote(api, stem + letter).observe([{"x": 1, "y": 1}, {"x": 1, "y": 3}])
    page = ok(api.get("/models", params={"search": stem.upper(), "offset": 1, "limit": 1}))
    (model,) = page["models"]
    assert (page["total"], model["name"], model["n"], model["recent_mae"]) == (3, stem + "b", 2, 2)


def test_samples_are_paged(houses):
    page = ok(houses.get("/samples", offset=10, limit=5))
    assert (page["total"], [sample["n"] for sample in page["samples"]]) == (12, [11, 12])
    assert page["samples"][0]["x"] == {"sqft": 110, "city": "Bergen"}
    assert ok(houses.get("/samples", offset=10**12))["samples"] == []


def test_csv_holds_no_formula(new_model):
    model = new_model()
    texts = ["=cmd|' /C calc'!A0", "+A1", "-A1", "@SUM(A1)", 'a;=1+1,"b"', "＝A1"]
    model.observe([{"x": {"=name": text, "depth": -2}, "y": -1} for text in texts])
    response = model.get("/samples", format="csv")
    rows = list(csv.DictReader(io.StringIO(response.text), quoting=csv.QUOTE_NONNUMERIC))
    assert [row["'=name"] for row in rows] == [t if t[0] == "a" else f"'{t}" for t in texts]
    assert (rows[0]["depth"], rows[0]["y"]) == (-2, -1)
    accepting = model.client.get(f"{model.path}/samples", headers={"accept": "text/csv"})
    assert accepting.text == response.text


def test_samples_come_back_as_they_were_sent(new_model):
    model, x = new_model(), {"at": "2024-03-01T08:30:15+01:00", "city": "Oslo", "sqft": 70.5}
    model.observe({"x": x, "y": 410, "weight": 2})
    assert ok(model.get("/samples"))["samples"] == [
        {"n": 1, "x": x, "y": 410, "weight": 2, "outlier": False}
    ]
