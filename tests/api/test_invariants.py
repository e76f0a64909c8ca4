"""What holds for every learner, setting and fit."""

import itertools

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from rillfit.fits import registry
from rillfit.learners.registry import LEARNERS
from tests.support.frames import by_hand, csv, everything, mixed, predicted, records, reported
from tests.support.models import Remote, ok

CURVED = {"features": {"a": {"basis": "polynomial"}}, "interactions": [["b", "city"]]}
SETTINGS = {
    **{name: {"learner": name} for name in LEARNERS},
    "no intercept": {"intercept": False},
    "ridge": {"ridge": 2},
    "forgetting": {"half_life": 60},
    "auto": {"half_life": "auto"},
    "robust": {"robust": True},
    "horizon": {"horizon": 5},
    "curved": CURVED,
    "plain sgd": {"learner": "sgd", "learning_rate": 1e-4},
    "loaded sgd": {"learner": "sgd", "half_life": 60, "robust": True, "ridge": 0.1} | CURVED,
}
METHODS = list(registry.FITS)
FITS = [
    (name, method)
    for name, method in itertools.product(SETTINGS, METHODS)
    if method != "hough" or name in ("rls", "forgetting", "auto", "sgd")
]
FRAME = mixed(160, gaps=0.05)


def exported(model, new_model):
    copy = new_model()
    ok(copy.post("/import", model.get("/export").content))
    return copy


@pytest.mark.parametrize("name", SETTINGS)
def test_grouping_key_order_workers_and_predictions_do_not_matter(new_model, other_api, name):
    assert_grouping_does_not_matter(new_model, other_api, SETTINGS[name])


def assert_grouping_does_not_matter(new_model, other_api, chosen):
    frame = pd.concat([mixed(10), FRAME[:50]])
    batched, single = new_model(**chosen), new_model(**chosen)
    scored = batched.observe(csv(frame), predictions=True)["predictions"]
    served, workers = [], itertools.cycle([single, single.on(other_api)])
    for index, row in enumerate(records(frame)):
        served.append(next(workers).observe(dict(reversed(row.items())))["prediction"])
        if index % 7 == 3:
            next(workers).predict(a=50, city="Nowhere")
    assert_allclose(np.array(served, float), np.array(scored, float), rtol=1e-7)
    expected = batched.describe()["coefficients"]
    assert single.describe()["coefficients"] == pytest.approx(expected, rel=1e-6, abs=1e-9)


@pytest.mark.parametrize(("name", "method"), FITS)
def test_a_fit_is_previewed_applied_shared_and_learned_on(new_model, other_api, name, method):
    assert_a_fit_is_learned_on(new_model, other_api, SETTINGS[name], method)


def assert_a_fit_is_learned_on(new_model, other_api, chosen, method):
    frame = FRAME[["a", "y"]].dropna() if method == "hough" else FRAME
    model = new_model(**chosen)
    model.observe(csv(frame))
    before = everything(model)
    preview = model.refit(method=method, apply=False)
    assert everything(model) == before

    assert model.refit(method=method) == preview | {"applied": True}
    assert np.array_equal(model.weights(), reported(preview))
    predictions = predicted(model, frame)
    assert_allclose(predictions, by_hand(model, frame), atol=1e-7)

    copy, elsewhere = exported(model, new_model), model.on(other_api)
    agreeable = frame[:1].assign(y=predictions[0] + 0.01)
    for each in copy, elsewhere:
        each.observe(csv(agreeable))
    after = predicted(model, frame)
    assert_allclose(after, predictions, atol=0.01 * frame.y.std())
    assert np.array_equal(predicted(copy, frame), after)
    assert np.array_equal(predicted(elsewhere, frame), after)


def columns(*values):
    return st.sampled_from(values) | st.sampled_from(values[:2])


awkward_rows = st.fixed_dictionaries(
    {"a": columns(0, 1, 2, -3.5, 1e-20, 1.7e12, None), "y": columns(0, 1, 5, -1e40, 1e-40)},
    optional={"b": columns(1, 2, 1e20), "city": columns("u", "v"), "w": columns(1, 0, 1e-20, 1e20)},
)


@settings(derandomize=True, deadline=None, database=None, max_examples=40)
@given(
    rows=st.lists(awkward_rows, min_size=1, max_size=25),
    name=st.sampled_from(list(SETTINGS)),
    method=st.sampled_from(METHODS),
    last=st.sampled_from([None, 1, 6]),
)
def test_awkward_data_gives_a_finite_fit_or_a_refusal(api, rows, name, method, last):
    model = Remote(api, **SETTINGS[name])
    batch = [{"y": row.pop("y"), "weight": row.pop("w", 1), "x": row} for row in map(dict, rows)]
    model.observe(batch)
    before = model.describe()
    response = model.post("/refit", {"method": method, "last": last})
    if response.status_code == 409:
        assert model.describe() == before
    else:
        assert None not in reported(ok(response))
        model.observe(batch)
        assert None not in reported(model.describe())
