"""What a program that uploads relies on: settings that come with rows, and a look at columns."""

import json

import pytest

from tests.support.models import CSV, ok

SQUARE = {"features": {"a": {"basis": "polynomial", "degree": 2}}}


def test_settings_are_stored_with_the_rows_or_not_at_all(new_model):
    model, stated = new_model(), json.dumps({"intercept": False, "target": "t", **SQUARE})
    assert model.post("/observe", "a,t\n1,1\n2,big\n", settings=stated).status_code == 422
    assert model.get().status_code == 404
    for _ in range(2):
        model.observe("a,t\n" + "".join(f"{a},{a * a}\n" for a in range(30)), settings=stated)
    assert model.describe()["coefficients"] == pytest.approx({"a": 0, "a^2": 1}, abs=1e-9)
    assert model.post("/observe", "a,t\n1,1\n", settings='{"robust": true}').status_code == 409


@pytest.mark.parametrize(
    "stated", ["{", "[]", '{"robus": null}', '{"ignore": 1}', '{"ridge": "1"}']
)
def test_bad_settings_are_refused(new_model, stated):
    assert new_model().post("/observe", "a,y\n1,1\n", settings=stated).status_code == 422


def test_how_one_file_is_written_does_not_change_a_live_model(new_model):
    model = new_model(missing_values=[-1])
    model.observe("a,y\n1,1\n")
    before = model.describe()["settings"]
    stated = json.dumps({"target": "cost", "missing_values": [-200]})
    reply = model.observe("a,cost\n2,-200\n-200,3\n4,-1\n", settings=stated, skipped_rows=True)
    assert reply["skipped_rows"] == [1, 3]
    assert model.get("/samples").json()["samples"][-1]["x"] == {}
    assert model.describe()["settings"] == before
    assert model.post("/observe", "a,b\n1,1\n", settings='{"target": "a"}').status_code == 409


def test_the_details_of_columns(api):
    rows = [
        f"{n % 9 or -99},{-95 - n},c{n % 2},2024-01-{n + 1:02},{n or 'x'},\n" for n in range(27)
    ]
    text = "a,cold,city,day,mixed,empty\n" + "".join(rows)
    details = ok(api.post("/columns?details=true", content=text, headers=CSV))["details"]
    types = [column["type"] for column in details.values()]
    assert types == ["number", "number", "category", "date", None, None]
    assert details["a"]["examples"] == ["-99", "1", "2"]
    assert (details["a"]["ordinary"], details["cold"]["ordinary"]) == ([], [-99])
    assert (details["city"]["levels"], details["empty"]["missing"]) == (2, 27)
    samples = [{"x": {"a": 1.5, "b": [1]}, "y": 2}]
    details = ok(api.post("/columns?details=true", json=samples))["details"]
    assert [column["examples"] for column in details.values()] == [["1.5"], ["[...]"], ["2"]]
