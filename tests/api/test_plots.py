"""The points and the line of /plot."""

import numpy as np
import pytest

from tests.support.models import least_squares, ok, refused


def test_a_plot_holds_the_other_features_at_their_median_effect(new_model):
    random = np.random.default_rng(0)
    x = random.normal(size=(61, 2)) * [0.01, 100]
    y = x @ [5, 0.3] + random.normal(size=61)
    model = new_model()
    model.learn(x, y)
    intercept, minor, major = least_squares(x, y)
    others = minor * x[:, 0]
    plot = ok(model.get("/plot"))
    assert (plot["feature"], plot["adjusted"]) == ("x1", True)
    assert plot["x"] == x[:, 1].tolist()
    assert plot["y"] == pytest.approx(y - others + np.median(others))
    assert plot["fitted"] == pytest.approx(intercept + major * x[:, 1] + np.median(others))
    assert "no feature" in refused(model.get("/plot", feature="x2"))


def test_a_plot_is_in_the_targets_own_units(new_model):
    x, model = np.linspace(0, 5, 80)[:, None], new_model(transform="log")
    model.learn(x, y := np.exp(x[:, 0] + 0.1 * np.sin(37 * x[:, 0])))
    plot = ok(model.get("/plot"))
    assert plot["fitted"] == pytest.approx(model.predictions(x))
    assert plot["y"] == pytest.approx(y)


@pytest.mark.parametrize(("learner", "values"), [("rls", [2]), ("sgd", [0, 2])])
def test_an_absent_feature_is_plotted_only_where_it_means_zero(new_model, learner, values):
    model = new_model(learner=learner)
    model.observe([{"x": {"a": 1}, "y": 1}, {"x": {"a": 3, "b": 2}, "y": 2}])
    assert ok(model.get("/plot", feature="b"))["x"] == values


def test_a_model_that_keeps_no_samples_has_an_empty_plot(new_model):
    model = new_model(retain=0)
    assert ok(model.get("/plot"))["feature"] is None
    model.learn([[1], [2], [3]], [2, 4, 6])
    assert ok(model.get("/plot"))["n"] == []
