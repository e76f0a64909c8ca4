"""Warnings name ids, leaks, sentinels and the column limit, and the calls they offer work."""

import json
import re

import numpy as np
import pytest

from tests.support.data import shared_file
from tests.support.frames import city_rows
from tests.support.models import CSV, ok, refused


def test_a_column_of_ids_draws_a_warning(new_model):
    rows = [{"order": f"A{i}x", "y": i % 7} for i in range(100)]
    assert "order" in " ".join(new_model().observe(rows)["warnings"])


def test_sentinels_are_named_with_their_counts(new_model, api):
    rows = (f"{-200 if n < 4 else n % 20};{n % 2};{9999 if n > 57 else n}" for n in range(60))
    text = "\n".join(["t;on;y", *rows]).replace("-200", "-200,0")
    assert ok(api.post("/columns", content=text, headers=CSV))["sentinels"] == [
        {"column": "t", "value": -200, "count": 4},
        {"column": "y", "value": 9999, "count": 2},
    ]
    warnings = " ".join(new_model().observe(text)["warnings"])
    assert "'t' is -200 in 4 rows" in warnings
    assert "'y' is 9999 in 2 rows" in warnings
    late = new_model()
    late.observe(text)
    assert "t:missing" in late.rebuild(missing_values=["-200,0"])["coefficients"]
    reply = new_model(missing_values=[-200, 9999]).observe(text)
    assert (reply["skipped"], reply["warnings"]) == (2, [])


@pytest.mark.parametrize("learner", ["rls", "sgd"])
def test_a_leak_is_named_whatever_the_learner(new_model, learner):
    random = np.random.default_rng(0)
    fare, tip = random.gamma(2, 5, 300) + 3, random.exponential(2, 300)
    miles = fare / 3 + random.normal(size=300)
    rows = [{"miles": m, "paid": f + t, "y": f} for m, f, t in zip(miles, fare, tip, strict=True)]
    (warning,) = new_model(learner=learner).observe(rows)["warnings"]
    assert warning.startswith("'paid' gives the target away")


def test_an_sgd_model_is_warned_of_a_leak_in_its_samples(new_model):
    model = new_model(learner="sgd")
    for row in city_rows(120, "Oslo", 5):
        model.observe(row | {"total": row["y"] + 1})
    assert "'total' gives the target away" in model.describe()["warnings"][0]


@pytest.mark.parametrize("ignore", [[], ["tip"], ["tip", "tolls", "pickup_zone", "dropoff_zone"]])
def test_a_total_is_named_while_it_is_a_feature(new_model, ignore):
    model = new_model(target="fare", ignore=ignore)
    reply = model.observe(shared_file("streams/taxis.csv").read_bytes(), headers=CSV)
    for warnings in reply["warnings"], model.describe()["warnings"]:
        assert any("'total'" in warning for warning in warnings)


def test_the_call_in_the_warning_of_the_column_limit_works(new_model):
    model = new_model(half_life="auto", ignore=["note"])
    rows = [{"shop": f"s{n % 260}", "a": n % 7, "y": n % 5} for n in range(520)]
    (warning,) = model.observe(rows)["warnings"]
    assert "'shop'" in warning
    body = json.loads(warning[warning.index("{") : -1])
    rebuilt = ok(model.put(**body))
    assert (rebuilt["columns"], rebuilt["settings"]["ignore"]) == (1, ["note", "shop"])


@pytest.mark.parametrize("way", range(3))
def test_each_call_that_the_column_limit_suggests_works(new_model, way):
    model = new_model(half_life="auto", retain=100)
    model.observe([{"a": k % 7, "shop": f"s{k}", "y": k % 7} for k in range(499)])
    row = {"a": 3, "shop": "new"}
    assert model.predict({"id": 1, "x": row})["prediction"] == pytest.approx(3, abs=0.5)
    calls = re.findall(r"{.*?}", refused(model.post("/observe", {"id": 1, "y": 3})))
    ok(model.put(**json.loads(calls[way])))
    assert model.observe({"id": 1, "y": 3})["n"] == 500
