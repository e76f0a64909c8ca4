"""Reading a model: its terms, its curves and surfaces, and the shares of a prediction."""

import numpy as np
import pytest
import statsmodels.api as sm

from tests.support.models import Remote, ok
from tests.support.shapes import curved, rms, rows_of


@pytest.fixture(scope="module")
def shaped(api):
    model = Remote(api, shape="auto")
    model.observe(curved(2000)[0])
    return model


def test_terms_come_weightiest_first_and_in_words(shaped):
    described = shaped.describe()
    terms = {tuple(term["features"]): term for term in described["terms"]}
    assert described["scale"] == "none"
    assert list(terms)[:2] == [("a",), ("c", "d")]
    assert {name: terms[name,]["kind"] for name in ("a", "b", "kind")} == {
        "a": "curve",
        "b": "line",
        "kind": "levels",
    }
    assert terms["c", "d"]["effect"] == pytest.approx(1.0, rel=0.1)
    assert (
        terms["kind",]["description"] == "y is highest where kind is v, and lowest where it is w."
    )
    assert terms["b",]["description"].startswith(("y rises by 1.4", "y rises by 1.5"))
    assert sum(term["importance"] for term in terms.values()) == pytest.approx(1)
    assert terms.get(("idle",), {"importance": 0})["importance"] < 0.01
    assert "terms" not in Remote(shaped.client, learner="rls").describe()


def test_a_curve_and_its_band_hold_the_true_one(shaped):
    curve = ok(shaped.get("/curve", feature="a"))
    x, y, lower, upper = (np.array(curve[key]) for key in ("x", "y", "lower", "upper"))
    truth = 2 * np.sin(3 * x)
    truth += np.mean(y - truth)  # the average row's other features add a little
    assert rms(y - truth) < 0.06
    assert np.mean((lower < truth) & (truth < upper)) > 0.7
    assert np.mean(upper - lower) < 0.2
    levels = ok(shaped.get("/curve", feature="kind"))
    found = dict(zip(levels["x"], levels["y"], strict=True))
    assert found == pytest.approx({"u": 0, "v": 1, "w": -1}, abs=0.1)


def test_a_surface_shows_an_interaction(shaped):
    surface = ok(shaped.get("/surface", feature=["c", "d"]))
    assert rms(np.array(surface["z"]) - 3 * np.outer(surface["x"], surface["y"])) < 0.15


def test_a_shapes_shares_are_measured_from_the_average_row(shaped):
    reply = shaped.predict(a=0.5, b=-1, c=0.5, d=0.8, idle=0.9, kind="v", _explain=1)
    explained = reply["explanation"]
    truth = {"a": 2 * np.sin(1.5), "b": -1.5, "c*d": 1.2, "kind": 1.0}
    assert {name: explained["effects"][name] for name in truth} == pytest.approx(truth, abs=0.2)
    assert explained["average"] == pytest.approx(0, abs=0.1)


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"transform": "log"},
        {"half_life": "auto", "interactions": [["a", "shop"]]},
        {"by": "shop"},
        {"shape": "auto"},
        {"shape": "auto", "by": "shop"},
        {"shape": "auto", "half_life": "auto", "interactions": [["a", "b"]]},
    ],
    ids=str,
)
def test_shares_add_up_to_the_prediction(api, settings):
    rng, model = np.random.default_rng(1), Remote(api, **settings)
    (a, b), shop = rng.normal(size=(2, 300)), np.minimum(rng.zipf(1.5, 300), 40)
    y = np.exp(a + 0.3 * a * b + shop % 3 + np.arange(300) / 200)
    rows = rows_of(y, a=a + 50, b=np.where(b > 1.5, np.nan, b), shop=[f"s{s}" for s in shop])
    model.observe(rows)
    for row in [*rows[-8:], {"x": {"b": 1, "shop": "new"}}]:
        reply = model.predict({"x": row["x"]}, _explain=1)
        explained = reply["explanation"]
        pairs = [("intercept", "contributions"), ("average", "effects")]
        for start, shares in pairs[: 1 if "by" in settings else 2]:
            total = explained[start] + sum(explained[shares].values())
            assert total == pytest.approx(reply["prediction"], rel=1e-6)


def test_a_plain_models_curve_and_effects_are_those_of_statsmodels(api):
    rng, model = np.random.default_rng(2), Remote(api)
    x = rng.normal(size=(80, 2)) + np.array([100, -5])
    y = x @ [2, -1] + rng.normal(size=80)
    model.observe(rows_of(y, a=x[:, 0], b=x[:, 1]))
    curve, fit = ok(model.get("/curve", feature="a")), sm.OLS(y, sm.add_constant(x)).fit()
    expected = fit.get_prediction([[1, a, x[:, 1].mean()] for a in curve["x"]])
    np.testing.assert_allclose(curve["y"], expected.predicted_mean)
    np.testing.assert_allclose(np.c_[curve["lower"], curve["upper"]], expected.conf_int())
    explained = model.predict(a=101, b=0, _explain=1)["explanation"]
    assert explained["average"] == pytest.approx(y.mean())
    np.testing.assert_allclose(
        [explained["effects"][name] for name in "ab"], fit.params[1:] * ([101, 0] - x.mean(axis=0))
    )


@pytest.mark.parametrize("shape", ["linear", "auto"])
def test_stated_bases_and_interactions_have_curves_and_surfaces(api, shape):
    rng, square = np.random.default_rng(3), {"a": {"basis": "polynomial"}}
    model = Remote(api, shape=shape, features=square, interactions=[["b", "kind"]])
    (a, b), kind = rng.uniform(-1, 1, (2, 200)), rng.integers(0, 2, 200)
    model.observe(rows_of(a**2 + b * kind, a=a, b=b, kind=np.array([*"uv"])[kind]))
    curve = ok(model.get("/curve", feature="a"))
    assert np.ptp(np.array(curve["y"]) - np.square(curve["x"])) < 0.01
    surface = ok(model.get("/surface", feature=["kind", "b"]))
    slopes = [np.polyfit(surface["y"], line, 1)[0] for line in surface["z"]]
    assert dict(zip(surface["x"], slopes, strict=True)) == pytest.approx({"u": 0, "v": 1}, abs=0.01)


def test_the_parts_of_a_date_have_curves(api):
    model, hours = Remote(api, shape="auto"), np.arange(800)
    times = np.datetime_as_string(np.datetime64("2024-01-01T00:00:00") + hours * 3600)
    noise = np.random.default_rng(4).normal(size=800) / 10
    model.observe(rows_of(3.0 * (hours % 24 == 17) - (hours // 24 % 7 == 6) + noise, when=times))
    hour, weekday = (ok(model.get("/curve", feature=f"when.{p}")) for p in ("hour", "weekday"))
    assert hour["x"][np.argmax(hour["y"])] == 17
    assert weekday["x"][np.argmin(weekday["y"])] == "Sun"
    assert ok(model.get("/curve", feature="when"))["x"][0] == "2024-01-01T00:00:00"


def test_what_has_no_curve_is_refused(shaped):
    sgd = Remote(shaped.client, learner="sgd")
    sgd.observe(curved(20)[0])
    for response, code in (
        (shaped.get("/curve", feature="nothing"), "unknown_feature"),
        (shaped.get("/surface", feature=["a", "a"]), "bad_option"),
        (sgd.get("/curve", feature="a"), "no_curves"),
    ):
        assert (response.status_code, response.json()["code"]) == (422, code)
