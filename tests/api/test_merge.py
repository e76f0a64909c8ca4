"""Importing with `merge` equals learning both streams."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from tests.support.frames import csv, everything, linear, mixed, predicted
from tests.support.models import Remote, least_squares, ok, refused, reported

SETTINGS = [
    {"intercept": True},
    {"intercept": False},
    {"ridge": 4},
    {"half_life": 150},
    {"interactions": [["a", "b"], ["b", "city"]], "features": {"a": {"basis": "polynomial"}}},
    {
        "features": {
            "a": {"basis": "spline", "knots": [17, 20, 23, 26]},
            "b": {"basis": "fourier", "period": 3},
        }
    },
]
some_features = st.sets(st.sampled_from(["a", "b", "city"]), max_size=2)
streams = st.fixed_dictionaries(
    {"absent": some_features, "late": some_features, "gaps": st.sampled_from([0, 0.15])}
)


def merge(model, other):
    return model.post("/import", other.export(), merge=True)


def stream(seed, absent=(), late=(), gaps=0.0):
    frame = mixed(150, seed, gaps)
    if seed:
        frame = frame.assign(a=frame.a + 3, city=frame.city.replace("Bern", "Riga"))
    frame.loc[:29, sorted(late)] = np.nan
    return frame.drop(columns=sorted(absent))


@pytest.mark.parametrize("chosen", SETTINGS, ids=str)
@settings(max_examples=5)
@given(first=streams, second=streams)
def test_a_merge_is_learning_both_streams(api, chosen, first, second):
    frames = stream(0, **first), stream(1, **second)
    model, other, both = (Remote(api, **chosen) for _ in range(3))
    for each, frame in zip((model, other), frames, strict=True):
        each.observe(csv(frame))
        both.observe(csv(frame))
    merged, expected, frame = ok(merge(model, other)), both.describe(), pd.concat(frames)
    assert merged["coefficients"].keys() == expected["coefficients"].keys()
    for key in "n", "rank", "residual_sd", "fit_r2":
        assert merged[key] == pytest.approx(expected[key])
    assert_allclose(predicted(model, frame), predicted(both, frame), atol=1e-7)
    for each in model, both:
        each.refit(last=200)
    assert_allclose(predicted(model, frame[-200:]), predicted(both, frame[-200:]), atol=1e-7)


def test_a_merge_brings_history_that_is_not_retained_and_learning_goes_on(new_model):
    x, y = linear(300)
    model, parts = new_model(), [new_model(retain=10), new_model(retain=0)]
    for start, part in zip((0, 100), parts, strict=True):
        part.learn(x[start : start + 100], y[start : start + 100])
        ok(merge(model, part))
    assert model.learn(x[200:], y[200:])["n"] == 300
    assert_allclose(model.weights(), least_squares(x, y))


def test_merges_can_be_chained_under_forgetting(new_model):
    x, y = linear(300)
    models = [new_model(half_life=200) for _ in range(3)]
    for model, rows in zip(models, np.split(np.arange(300), 3), strict=True):
        model.learn(x[rows], y[rows])
    ok(merge(models[1], models[2]))
    ok(merge(models[0], models[1]))
    assert_allclose(models[0].weights(), least_squares(x, y, 2 ** (np.arange(300) / 200)))


def test_rejected_outliers_stay_out_after_a_merge(new_model):
    x, y = linear(300)
    y[200::10] += 50
    model, other = new_model(), new_model()
    model.learn(x[:200], y[:200])
    other.learn(x[200:], y[200:])
    outliers = other.refit(method="ransac")["outliers"]
    assert 10 <= len(outliers) <= 12
    ok(merge(model, other))
    sound = ~np.isin(np.arange(300), np.add(outliers, 199))
    assert_allclose(model.weights(), least_squares(x[sound], y[sound]))
    for last in None, 300:
        assert_allclose(reported(model.refit(last=last)), least_squares(x[sound], y[sound]))
        assert_allclose(
            reported(model.refit(last=last, include_outliers=True)), least_squares(x, y)
        )


@pytest.mark.parametrize(
    ("theirs", "words"),
    [
        ({"learner": "sgd"}, "RLS"),
        ({"half_life": 10}, "half_life"),
        ({"features": {"x0": {"basis": "polynomial"}}}, "bases"),
        ({"features": {"x0": {"type": "category"}}}, "category"),
    ],
)
def test_models_that_differ_are_not_merged(new_model, theirs, words):
    model, other = new_model(), new_model(**theirs)
    for each in model, other:
        each.learn(*linear(20))
    before = everything(model)
    assert words in refused(merge(model, other), 409)
    assert everything(model) == before
