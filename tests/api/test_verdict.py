"""The verdict over HTTP: the same everywhere, and of the fit that is now served."""

import uuid
from itertools import islice
from random import Random

import numpy as np
import pytest

from rillfit.cli.synthetic import STREAMS
from tests.support.data import shared_file
from tests.support.models import Remote, ok, refused


def line(model, rows=300, noise=1.0):
    random = np.random.default_rng(0)
    x = random.normal(size=(rows, 2))
    model.learn(x, x @ [5, -3] + noise * random.normal(size=rows))
    return model


def verdict(model):
    metrics = model.metrics()
    (listed,) = ok(model.client.get("/models", params={"search": model.name}))["models"]
    assert (listed["verdict"], listed["skill"]) == (metrics["verdict"], metrics["skill"])
    return metrics["verdict"]


def test_skill_is_the_share_of_the_better_baselines_error_avoided(new_model):
    metrics = line(new_model()).metrics()
    baseline = min(each["recent_mae"] for each in metrics["baselines"].values())
    assert metrics["skill"] == pytest.approx(1 - metrics["recent"]["mae"] / baseline)


def test_the_demos_sensor_is_told_of_its_outliers_and_cured(new_model):
    verdicts = {}
    for name, stream in STREAMS.items():
        model = new_model(**stream.settings)
        model.observe(list(islice(stream.samples(Random(0)), 3000)))
        verdicts[name] = verdict(model)
        if cure := verdicts[name].get("cure"):
            model.rebuild(**cure)
            assert verdict(model)["status"] == "good"
            assert model.weights() == pytest.approx([10, 18], abs=0.5)
    assert verdicts["delivery-time"]["status"] == "good"
    assert (verdicts["sensor"]["code"], verdicts["sensor"]["cure"]) == (
        "outliers",
        {"robust": True},
    )


@pytest.mark.parametrize(
    ("fit", "code"),
    [({"method": "lasso", "alpha": 1e9}, "flat"), ({"method": "ridge", "alpha": 1e9}, "no_skill")],
)
def test_a_refit_is_judged_before_it_serves_and_as_its_preview_said(new_model, fit, code):
    model = line(new_model())
    trial = ok(model.post("/refit", fit | {"apply": False}, trial=True))["trial"]
    assert trial["current"]["verdict"]["code"] == verdict(model)["code"] == "good"
    assert trial["preview"]["mae"] > 4 * trial["current"]["mae"]
    model.refit(**fit)
    assert verdict(model) == trial["preview"]["verdict"]
    assert (verdict(model)["code"], verdict(model)["status"]) == (code, "bad")
    assert model.metrics()["skill"] < 0.05
    line(model, rows=250)
    assert verdict(model)["code"] == code
    ok(model.post("/rollback"))
    assert verdict(model)["code"] == "good"


def test_a_refit_that_no_sample_can_test_says_so(new_model):
    model = line(new_model(retain=0))
    model.refit(method="ridge", alpha=1e9)
    assert verdict(model)["code"] == "untested"


def test_a_sentinel_is_named_until_it_is_declared_missing(new_model):
    text = shared_file("streams/air_quality_original.csv").read_text()
    model = new_model(target="CO(GT)", half_life="auto", robust=True)
    model.observe(text)
    assert "'CO(GT)' is -200 in 1,683 rows" in verdict(model)["detail"]
    described = model.describe()
    assert [notice["detail"] for notice in described["notices"]] == described["warnings"]
    model.rebuild(**verdict(model)["cure"])
    assert verdict(model)["code"] != "sentinel"
    assert model.metrics()["mae"] < 0.5


def test_a_category_that_never_repeats_is_called_an_id_though_it_keeps_warming_up(new_model):
    model = new_model()
    model.observe([{"x": {"a": i % 7, "ticket": f"T{i}"}, "y": i % 4} for i in range(120)])
    assert (verdict(model)["code"], verdict(model)["cure"]) == ("id_column", {"ignore": ["ticket"]})


def test_a_drift_event_has_its_time(new_model):
    model = line(new_model())
    model.learn(np.zeros((100, 2)), np.arange(100) % 3 + 50)
    model.refit(method="svd")
    drift, refit = model.metrics()["events"]
    assert (drift["kind"], refit["kind"]) == ("drift", "refit")
    assert 0 < refit["time"] - drift["time"] < 60


def test_models_are_sorted_and_filtered(api):
    family = uuid.uuid4().hex
    for name, rows, noise in [("Pump-10", 90, 1), ("pump-9", 300, 99), ("a", 3, 0), ("z", 80, 0)]:
        line(Remote(api, f"{family}{name}"), rows, noise)
    Remote(api, f"{family}empty", retain=5)

    def listed(**query):
        page = ok(api.get("/models", params={"search": family, **query}))
        return [model["name"].removeprefix(family) for model in page["models"]], page["total"]

    assert listed() == (["a", "empty", "pump-9", "Pump-10", "z"], 5)
    assert listed(sort="n", offset=1, limit=2) == (["Pump-10", "z"], 5)
    assert listed(sort="rate")[0][0] == "pump-9"
    assert [name for name in listed(sort="skill")[0] if name != "a"] == [
        "pump-9",
        "Pump-10",
        "z",
        "empty",
    ]
    assert listed(status=["bad", "warn"]) == (["pump-9"], 1)
    assert "sort" in refused(api.get("/models", params={"sort": "size"}))
