"""The statistical view, against statsmodels and NIST's certified values."""

import numpy as np
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose

from benchmarks import nist
from tests.support.data import shared_file
from tests.support.frames import csv, linear, mixed, records

STATISTICS = {"std_error": "bse", "t_value": "tvalues", "p_value": "pvalues"}
GOODNESS = {
    "fit_r2": "rsquared",
    "adjusted_r2": "rsquared_adj",
    "log_likelihood": "llf",
    "dof": "df_resid",
}
CURVED = {"features": {"a": {"basis": "polynomial"}}, "interactions": [["a", "b"]]}
SUM = "C(city, Sum)"


def assert_matches(fit, peer, terms):
    """`terms` has the peer's name for each of our columns that it has too."""
    for ours, theirs in GOODNESS.items():
        assert fit[ours] == pytest.approx(getattr(peer, theirs))
    assert fit["residual_sd"] == pytest.approx(np.sqrt(peer.scale))
    for name, term in terms.items():
        for ours, theirs in STATISTICS.items():
            found = fit[f"{ours}s"][name] if name else fit[f"intercept_{ours}"]
            assert found == pytest.approx(getattr(peer, theirs)[term], rel=1e-6, abs=1e-200)
        found = fit["confidence_intervals"][name] if name else fit["intercept_confidence_interval"]
        assert_allclose(found, peer.conf_int().loc[term], rtol=1e-6)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(
    ("given", "formula", "terms"),
    [
        ({"ignore": ["city"]}, "a + b", {"": "Intercept", "a": "a", "b": "b"}),
        ({"ignore": ["city"], "intercept": False}, "0 + a + b", {"a": "a", "b": "b"}),
        ({}, f"a + b + {SUM}", {"": "Intercept", "a": "a", "city=Oslo": f"{SUM}[S.Oslo]"}),
        (
            CURVED | {"ignore": ["city"]},
            "(a + I(a**2)) * b",
            {"": "Intercept", "a": "a", "a^2": "I(a ** 2)", "a*b": "a:b"},
        ),
    ],
    ids=["plain", "no intercept", "levels", "curved"],
)
def test_the_summary_table_is_that_of_statsmodels(new_model, given, formula, terms, weighted):
    frame = mixed(80).assign(w=np.linspace(0.3, 4, 80) if weighted else 1.0)
    model = new_model(weight="w", **given)
    model.observe(csv(frame))
    peer = smf.wls(f"y ~ {formula}", frame, weights=frame.w).fit(method="qr")
    assert_matches(model.describe(), peer, terms)
    model.refit()
    assert_matches(model.describe(), peer, terms)


def test_gaps_are_as_a_flag_beside_zeros(new_model):
    frame, model = mixed(gaps=0.1), new_model()
    frame.loc[:20, "b"] = np.nan
    model.observe(csv(frame))
    filled = frame.fillna({"a": 0, "b": 0, "city": "?"})
    filled = filled.assign(no_a=1.0 * frame.a.isna(), no_b=1.0 * frame.b.isna())
    fit, peer = model.describe(), smf.ols("y ~ a + b + no_a + no_b + city", filled).fit()
    assert_matches(fit, peer, {"a": "a", "b": "b", "a:missing": "no_a", "b:missing": "no_b"})
    assert None not in fit["std_errors"].values()


@pytest.mark.parametrize("options", [{"method": "ransac"}, {"last": 60}], ids=str)
def test_after_a_refit_the_view_is_of_the_samples_that_it_used(new_model, options):
    frame = mixed(80).drop(columns="city")
    frame.loc[:19, "y"] += 100
    model = new_model()
    model.observe(csv(frame))
    left_out = model.refit(**options).get("outliers", range(1, 21))
    peer = smf.ols("y ~ a + b", frame.drop(np.array(left_out) - 1)).fit()
    assert_matches(model.describe(), peer, {"": "Intercept", "a": "a"})


def test_what_the_data_cannot_give_is_null(new_model):
    frame = mixed().assign(twin=lambda f: 2 * f.a, flat=3.0, only="one")
    model = new_model()
    model.observe(csv(frame))
    unknown = {name for name, error in model.describe()["std_errors"].items() if error is None}
    assert unknown == {"a", "twin", "flat", "only=one"}

    model = new_model()
    model.observe(csv(mixed().assign(area=lambda f: f.city.map({"Bern": 5, "Oslo": 9, "Rome": 2}))))
    known = {name for name, error in model.describe()["std_errors"].items() if error is not None}
    assert known == {"a", "b"}


@pytest.mark.parametrize(("given", "rows"), [({}, 1), ({}, 5), ({"learner": "sgd"}, 99)], ids=str)
def test_there_are_no_errors_without_spare_samples_or_a_factor(new_model, given, rows):
    model = new_model(**given)
    model.learn(*linear(rows))
    model.refit()
    fit = model.describe()
    assert {*fit["std_errors"].values(), *fit["p_values"].values(), fit["residual_sd"]} == {None}


@pytest.mark.parametrize("level", [0.8, 0.95])
def test_the_first_intervals_are_students(new_model, level):
    frame, model = mixed(30, seed=2).drop(columns="city"), new_model()
    model.observe(csv(frame[:20]))
    reply = model.predict(csv(frame[20:]), _level=level)
    peer = smf.ols("y ~ a + b", frame[:20]).fit().get_prediction(frame[20:])
    expected = peer.conf_int(obs=True, alpha=1 - level).T
    assert_allclose([reply["lower"], reply["upper"]], expected)


@pytest.mark.parametrize("learner", ["rls", "sgd"])
def test_explain_gives_coefficients_times_values(new_model, learner):
    frame, model = mixed(gaps=0.1), new_model(learner=learner, **CURVED)
    model.observe(csv(frame))
    fit = model.describe()
    of = fit["coefficients"]
    reply = model.predict(a=21, b=-4, city="Oslo", _explain=True)["explanation"]
    expected = {
        "a": 21 * of["a"] + 441 * of["a^2"],
        "b": -4 * of["b"],
        "city": of["city=Oslo"],
        "a*b": -84 * of["a*b"] - 1764 * of["a^2*b"],
    }
    assert reply["intercept"] == pytest.approx(fit["intercept"])
    assert reply["contributions"] == pytest.approx(expected)
    for row in records(frame[:25].drop(columns="y")):
        reply = model.predict(**row, _explain=True)
        parts = reply["explanation"]
        total = parts["intercept"] + sum(parts["contributions"].values())
        assert total == pytest.approx(reply["prediction"])


@pytest.mark.parametrize("name", nist.NAMES)
def test_nist_digits(api, name):
    case = nist.load(shared_file("nist"), name)
    for fit in nist.served(api, case):
        assert nist.digits(nist.coefficients(fit, case), case.coefficients) >= (
            5 if name == "Wampler5" else 6.5
        )
        assert nist.digits(nist.errors(fit, case), case.errors) >= 6.5
        assert nist.digits([fit["fit_r2"]], [case.r_squared]) >= 6.5
