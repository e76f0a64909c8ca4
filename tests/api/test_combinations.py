"""Any settings that are accepted work with every route, or that route refuses them in words."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from tests.support.models import ok, refused

CHOICES = {
    "learner": ["sgd"],
    "shape": ["auto"] * 3,
    "transform": ["log", "sqrt", "auto"],
    "by": ["store", "store", ["store", "city"]],
    "time": ["day"] * 5,
    "half_life": [40, "auto", "auto", "20d"],
    "window": [50, "30d"],
    "horizon": [3],
    "robust": [True] * 2,
    "ridge": [0.5],
    "intercept": [False],
    "interactions": [[["a", "city"]]],
}
READS = "", "/metrics", "/samples", "/plot", "/features", "/curves", "/members"
QUESTIONS = [
    {"store": store, "city": "Oslo", "day": "2020-06-01", "a": 1} for store in ("s1", "new")
]


def some_settings(rng):
    places = rng.integers(8, size=len(CHOICES))
    drawn = zip(CHOICES.items(), places, strict=True)
    return {key: values[place] for (key, values), place in drawn if place < len(values)}


def some_rows(rng, count=130):
    stores, a = rng.integers(4, size=count), rng.normal(size=count)
    y = np.exp(1 + 0.3 * stores + 0.4 * a + 0.2 * rng.normal(size=count))
    return [
        {
            "store": f"s{stores[k]}",
            "city": ["Oslo", "Bern"][k % 2],
            "day": str(np.datetime64("2020-01-01") + k),
            "a": None if k % 37 == 36 else a[k].item(),
            "y": y[k].item(),
        }
        for k in range(count)
    ]


def answers(model):
    reply = model.predict(QUESTIONS, _quantile=0.9)
    found = np.array(
        [reply[field] for field in ("lower", "predictions", "quantiles", "upper")], float
    )
    assert np.isfinite(found).all()
    assert (found[0] <= found[1:]).all()
    assert (found[:3] <= found[3]).all()
    return found


def assert_served_or_refused(response):
    assert response.status_code in (200, 404, 409, 422), response.text


@pytest.mark.parametrize("seed", range(12))
def test_accepted_settings_work_everywhere(new_model, other_api, seed):
    rng, model = np.random.default_rng(seed), new_model()
    while (response := model.put(**(settings := some_settings(rng)))).status_code != 200:
        assert any(word in refused(response) for word in ("does not work with", "needs event time"))
    print(settings)
    rows, twin = some_rows(rng), new_model(**settings)
    twin.observe(rows)
    for start in range(0, len(rows), 30):
        model.observe(rows[start : start + 30])
    assert_allclose(answers(model), answers(twin), rtol=1e-6)

    model.observe([rows[-1] | {"y": 1e6}])
    ok(model.post("/forget", {"n": [len(rows) + 1]}))
    assert_allclose(answers(model), answers(twin), rtol=1e-6)

    model.predict([{"id": k, "x": x} for k, x in enumerate(QUESTIONS)])
    model.observe([{"id": k, "y": 5} for k in (1, 0)])
    copy = model.copy()
    assert_allclose(answers(copy), before := answers(model))
    assert_allclose(answers(model.on(other_api)), before)
    copy.rebuild()
    assert_allclose(answers(copy)[1], before[1], rtol=1e-6)

    for route in READS:
        assert_served_or_refused(model.get(route))
    ok(model.post("/predict", QUESTIONS[0], _explain=True))
    response = model.post("/refit", {"method": rng.choice(["svd", "ridge", "ransac", "gd"]).item()})
    assert_served_or_refused(response)
    if response.is_success:
        model.observe(rows[-3:])
        answers(model)
        ok(model.post("/rollback"))
    assert_served_or_refused(model.post("/import", twin.export(), merge=True))
    answers(model)
