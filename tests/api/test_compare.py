"""POST /compare, against models that are really rebuilt or really fed."""

import numpy as np
import pytest

from rillfit.model.runs import Run
from rillfit.reading.readers import read_records
from rillfit.reports import comparison
from tests.support.folding import Local
from tests.support.models import ok, refused, samples


def drifting(rows=600):
    random = np.random.default_rng(0)
    x = random.normal(size=(rows, 2))
    y = x @ [5, -3] + np.cumsum(random.normal(size=rows)) + 0.2 * random.normal(size=rows)
    return x, y + 200 * (random.random(rows) < 0.05)


def test_the_best_changes_are_found_and_do_what_was_said(new_model):
    model = new_model()
    model.learn(*drifting())
    before = model.describe()
    reply = ok(model.post("/compare"))
    best, errors = reply["results"][0], [result["mae"] for result in reply["results"]]
    assert (reply["n"], errors) == (600, sorted(errors))
    assert best["settings"].items() >= {"robust": True, "half_life": "auto"}.items()
    (present,) = (result for result in reply["results"] if not result["settings"])
    assert present["mae"] == pytest.approx(model.metrics()["mae"])
    assert model.describe() == before
    model.rebuild(**best["settings"])
    metrics = model.metrics()
    assert all(metrics[key] == pytest.approx(best[key]) for key in ("mae", "rmse", "coverage"))


def test_late_labels_are_replayed_as_late_as_they_came(new_model):
    (x, y), models = drifting(300), [new_model(), new_model(half_life="auto")]
    for model in models:
        model.learn(x[:50], y[:50])
        for start in range(50, 300, 50):
            rows = range(start, start + 50)
            model.predict([{"x": x[row].tolist(), "id": row} for row in rows])
            model.observe([{"id": row, "y": y[row]} for row in rows])
    reply = ok(models[0].post("/compare", {"candidates": [{"half_life": "auto"}]}))
    assert reply["results"][0]["mae"] == pytest.approx(models[1].metrics()["mae"])


def test_only_what_the_settings_accept_is_offered(new_model):
    model = new_model(learner="sgd", robust=True)
    model.observe([{"x": {"a": i % 7, "shop": f"s{i % 5}"}, "y": i % 3} for i in range(60)])
    reply = ok(model.post("/compare"))
    assert reply["skipped"] == []
    assert not {"by", "shape", "robust"} & {k for r in reply["results"] for k in r["settings"]}


def test_bad_candidates_are_refused_and_failed_replays_are_told(new_model):
    model = new_model(retain=10)
    assert "no samples" in refused(model.post("/compare"), 409)
    model.learn([[1], [2], [3]], [-1, 0, 1])
    for candidates in [], [{"robsut": True}], [{}] * 21, [3]:
        refused(model.post("/compare", {"candidates": candidates}))
    reply = ok(model.post("/compare", {"candidates": [{"transform": "log"}, {}]}))
    assert [result["settings"] for result in reply["results"]] == [{}]
    assert [skipped["code"] for skipped in reply["skipped"]] == ["bad_value"]


def test_a_replay_that_runs_out_of_time_is_given_up(monkeypatch):
    monkeypatch.setattr(comparison, "SECONDS", 0.0)
    model = Local().model
    block = read_records(samples(*drifting()), model.reading(learning=True)).block
    reply = comparison.compared(model, [Run(1, block, 0.0)], [{}])
    assert (reply.results, [skipped.code for skipped in reply.skipped]) == ([], ["too_slow"])


def test_a_likely_member_column_is_tried(new_model):
    random, model = np.random.default_rng(0), new_model()
    slopes, shops, a = random.normal(0, 3, 8), np.arange(240) % 8, random.normal(size=240)
    rows = zip(shops.tolist(), a.tolist(), (slopes[shops] * a).tolist(), strict=True)
    model.observe([{"x": {"shop_id": shop, "a": a}, "y": y} for shop, a, y in rows])
    assert ok(model.post("/compare"))["results"][0]["settings"]["by"] == "shop_id"
