"""How the routes behind FastAPI read a body and write a reply."""

import pytest

from tests.support.models import ok, refused

TYPES = ["", "application/json", "application/x-www-form-urlencoded", "text/plain"]
LINE = [{"a": a, "c": "uv"[a % 2], "y": a + a % 3} for a in range(20)]


@pytest.mark.parametrize("content_type", TYPES)
def test_a_body_is_json_or_empty_whatever_its_type(api, new_model, content_type):
    model, headers = new_model(), {"content-type": content_type} if content_type else {}

    def put(body):
        return api.put(model.path, content=body, headers=headers)

    assert ok(put(b'{"retain": 1e6}'))["settings"]["retain"] == 1_000_000
    model.observe(LINE)
    assert ok(model.post("/refit", b'{"last": 1e1}', headers))["n_used"] == 10
    for empty in b"", b" \n":
        assert ok(put(empty))["settings"]["retain"] == 1_000_000
        assert ok(model.post("/refit", empty, headers))["method"] == "svd"
        assert ok(model.post("/ransac", empty, headers))["method"] == "ransac"
    assert "not valid JSON" in refused(put(b"{"))
    assert "retain" in refused(put(b'{"retain": true}'))


def test_named_settings_are_judged_with_the_models_own_and_not_the_defaults(new_model):
    model = new_model(learner="sgd", target="price", weight="w")
    settings = ok(model.put(learning_rate=0.1, ignore=["y"], weight=None))["settings"]
    named = [settings[key] for key in ("target", "learning_rate", "ignore", "weight")]
    assert named == ["price", 0.1, ["y"], None]


def test_what_does_not_apply_is_left_out_and_what_is_unknown_is_null(new_model):
    model = new_model()
    model.observe(LINE[:1])
    described = model.describe()
    assert described["features"] == {
        "a": {"type": "number", "origin": 0},
        "c": {"type": "category", "levels": ["u"]},
    }
    assert "replayed" not in described
    assert described["residual_sd"] is described["std_errors"]["a"] is None
    assert model.rebuild()["replayed"] == 1
    assert model.metrics()["events"][0].keys() == {"kind", "n", "time"}
