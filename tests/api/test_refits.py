"""svd, ridge, lasso and gd over HTTP, against NumPy and scikit-learn."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn.linear_model import ElasticNet, Lasso, LinearRegression, Ridge
from sklearn.preprocessing import StandardScaler

from tests.support.frames import by_hand, city_rows, csv, everything, linear, mixed, predicted
from tests.support.models import Remote, least_squares, ok, refused, reported, samples

EXACTLY = {"tol": 1e-13, "max_iter": 10**6}
PEERS = {
    "svd": ({}, LinearRegression()),
    "gd": ({"method": "gd"}, LinearRegression()),
    "gd with alpha": ({"method": "gd", "alpha": 30}, Ridge(30)),
    "ridge": ({"method": "ridge", "alpha": 30}, Ridge(30)),
    "lasso": ({"method": "lasso", "alpha": 0.2}, Lasso(0.2, **EXACTLY)),
    "elastic net": (
        {"method": "lasso", "alpha": 0.2, "l1_ratio": 0.4},
        ElasticNet(0.2, l1_ratio=0.4, **EXACTLY),
    ),
}
each_peer = pytest.mark.parametrize(("options", "peer"), PEERS.values(), ids=PEERS)
each_learner = pytest.mark.parametrize("learner", ["rls", "sgd"])


def fitted(peer, x, y, weights=None):
    peer.fit(x, y, sample_weight=weights)
    return np.r_[peer.intercept_, peer.coef_]


def weighted(x, y, weights):
    return [row | {"weight": w} for row, w in zip(samples(x, y), weights.tolist(), strict=True)]


@each_learner
@each_peer
@pytest.mark.parametrize("half_life", [None, 80])
def test_weights_forgetting_and_last_give_the_peers_fit(
    new_model, learner, options, peer, half_life
):
    x, y = linear()
    weights = np.random.default_rng(1).uniform(0.2, 3, 200) * (np.arange(200) % 10 != 5)
    model = new_model(learner=learner, half_life=half_life)
    model.observe(weighted(x, y, weights))
    weights *= 0.5 ** (np.arange(199, -1, -1) / (half_life or np.inf))
    for last in (60, None):
        rows, reply = slice(-(last or 200), None), model.refit(**options, last=last)
        expected = fitted(peer, x[rows], y[rows], weights[rows])
        assert reply["n_used"] == np.count_nonzero(weights[rows])
        assert_allclose(reported(reply), expected, rtol=1e-7, atol=1e-9)
        assert_allclose(model.predictions(x), expected[0] + x @ expected[1:], atol=1e-6)


@each_learner
@pytest.mark.parametrize("name", ["svd", "ridge", "lasso", "elastic net"])
def test_penalties_apply_to_curved_terms_as_reported(new_model, learner, name):
    options, peer = PEERS[name]
    frame = mixed().drop(columns="city").eval("a = a - 19")
    square = {"a": {"basis": "polynomial"}}
    model = new_model(learner=learner, features=square, interactions=[["a", "b"]])
    model.observe(csv(frame))
    reply, a, b = model.refit(**options), frame.a, frame.b
    columns = {"a": a, "a^2": a**2, "b": b, "a*b": a * b, "a^2*b": a**2 * b}
    x = np.column_stack([columns[name] for name in reply["coefficients"]])
    expected = fitted(peer, x, frame.y)
    assert_allclose(reported(reply), expected, rtol=1e-6, atol=1e-8)
    assert np.array_equal(reported(reply) == 0, expected == 0)
    assert_allclose(predicted(model, frame), by_hand(model, frame), atol=1e-8)


@pytest.mark.parametrize("name", ["ridge", "lasso"])
def test_penalties_leave_flags_free_and_take_levels(new_model, name):
    frame = mixed(gaps=0.1)
    frame.loc[:50, "b"] = np.nan
    model = new_model()
    model.observe(csv(frame))
    reply = model.refit(method=name, alpha=0.05 if name == "lasso" else 30)
    flags = frame[["a", "b", "city"]].isna().to_numpy(float)
    levels = [frame.city == city for city in ("Bern", "Oslo", "Rome")]
    xy = np.column_stack([frame.a.fillna(0), frame.b.fillna(0), *levels, frame.y])
    free = np.column_stack([np.ones(len(xy)), flags])
    xy -= free @ np.linalg.lstsq(free, xy)[0]
    peer = Lasso(0.05, **EXACTLY) if name == "lasso" else Ridge(30)
    found = [
        reply["coefficients"][key] for key in ("a", "b", "city=Bern", "city=Oslo", "city=Rome")
    ]
    assert_allclose(found, fitted(peer, xy[:, :-1], xy[:, -1])[1:], atol=1e-7)
    assert_allclose(predicted(model, frame), by_hand(model, frame), atol=1e-8)


@settings(max_examples=30)
@given(
    rows=st.integers(1, 12),
    columns=st.integers(1, 8),
    rank=st.integers(1, 8),
    intercept=st.booleans(),
    learner=st.sampled_from(["rls", "sgd"]),
    seed=st.integers(0, 99),
)
def test_svd_is_the_pseudo_inverse_at_any_shape(api, rows, columns, rank, intercept, learner, seed):
    rng = np.random.default_rng(seed)
    x, y = rng.normal(size=(rows, rank)) @ rng.normal(size=(rank, columns)), rng.normal(size=rows)
    model = Remote(api, learner=learner, intercept=intercept)
    model.learn(x, y)
    reply = model.refit()
    centre, level = x.mean(axis=0) * intercept, y.mean() * intercept
    slopes = np.linalg.pinv(x - centre, 1e-10) @ (y - level)
    assert_allclose(reported(reply), [level - centre @ slopes, *slopes], rtol=1e-6, atol=1e-8)
    design = np.column_stack([np.ones((rows, int(intercept))), x])
    values = np.linalg.svd(design, compute_uv=False)
    assert reply["rank"] == np.linalg.matrix_rank(design)
    assert_allclose(reply["singular_values"], values, atol=1e-9)
    assert reply["condition_number"] == pytest.approx(values[0] / values[reply["rank"] - 1])


@each_learner
def test_rcond_drops_a_weak_direction(new_model, learner):
    x, y = linear(features=1)
    twins = np.column_stack([x, x + 1e-7 * np.random.default_rng(1).normal(size=x.shape)])
    model = new_model(learner=learner)
    model.learn(twins, y)
    assert model.refit()["rank"] == 3
    reply = model.refit(rcond=1e-5)
    assert reply["rank"] == 2
    assert_allclose(reported(reply)[1:], least_squares(x, y)[1] / 2, rtol=1e-5)


@each_learner
@pytest.mark.parametrize(
    "options",
    [{}, {"method": "gd"}, {"method": "ransac"}, {"method": "hough"}]
    + [
        {"method": method, "alpha": alpha}
        for method in ("ridge", "lasso")
        for alpha in (None, 1e-9)
    ],
    ids=str,
)
def test_timestamps_keep_their_slope(new_model, learner, options):
    model = new_model(learner=learner)
    model.learn(1.7e12 + np.arange(30.0)[:, None], 2 * np.arange(30.0))
    assert model.refit(**options)["coefficients"]["x0"] == pytest.approx(2)


@each_learner
def test_a_chosen_ridge_is_the_peers_on_standardised_features(new_model, learner):
    x, y = linear(rows=30, features=12, noise=3)
    model = new_model(learner=learner)
    model.learn(x, y)
    reply, standard = model.refit(method="ridge"), StandardScaler().fit_transform(x)
    assert reply["alpha"] == min(reply["path"], key=lambda step: step["score"])["alpha"]
    expected = Ridge(reply["alpha"]).fit(standard, y).predict(standard)
    assert_allclose(model.predictions(x), expected, atol=1e-8)


@pytest.mark.parametrize("l1_ratio", [1, 0.9])
@each_learner
def test_a_chosen_lasso_finds_the_features_that_matter(new_model, learner, l1_ratio):
    x, y = linear(rows=500, features=8)
    model = new_model(learner=learner)
    model.learn(x, y)
    reply = model.refit(method="lasso", l1_ratio=l1_ratio)
    assert np.flatnonzero(reported(reply)[1:]).tolist() == [0, 2, 4, 6]
    assert reply["alpha"] in [step["alpha"] for step in reply["path"]]
    assert_allclose(reported(reply)[1::2], least_squares(x[:, ::2], y)[1:], rtol=0.05)


@pytest.mark.parametrize(
    "given",
    [{}, {"learner": "sgd"}, {"half_life": 30}, {"half_life": "auto"}, {"ridge": 5}],
    ids=str,
)
def test_lasso_zeros_stay_zero_until_the_next_refit(new_model, given):
    x, y = linear(rows=2500)
    model = new_model(**given)
    model.learn(x[:500], y[:500])
    zeros = reported(model.refit(method="lasso")) == 0
    assert zeros.any()
    model.learn(x[500:], y[500:] + x[500:, 1] + x[500:, 3])
    assert not model.weights()[zeros].any()
    model.refit()
    assert model.weights().all()


@pytest.mark.parametrize("half_life", [None, 20])
def test_a_zero_below_a_higher_power_stays_zero(new_model, half_life):
    x = np.random.default_rng(0).uniform(-2, 2, (3000, 1))
    y = 1 + x[:, 0] ** 2 + np.random.default_rng(1).normal(0, 0.01, 3000)
    model = new_model(features={"x0": {"basis": "polynomial", "degree": 3}}, half_life=half_life)
    model.learn(x[:300], y[:300])
    assert np.flatnonzero(reported(model.refit(method="lasso"))).tolist() == [0, 2]
    stop = 3000 if half_life is None else 400
    model.learn(x[300:stop], (y + 0.1 * x[:, 0])[300:stop])
    assert np.flatnonzero(model.weights()).tolist() == [0, 2]


@pytest.mark.parametrize("name", ["svd", "gd", "gd with alpha", "ridge"])
@pytest.mark.parametrize("last", [None, 50])
def test_learning_on_equals_the_fit_of_all_its_samples(new_model, name, last):
    options, peer = PEERS[name]
    x, y = linear()
    model = new_model()
    model.learn(x[:120], y[:120])
    model.refit(**options, last=last)
    model.learn(x[120:], y[120:])
    first = 120 - (last or 120)
    assert_allclose(model.weights(), fitted(peer, x[first:], y[first:]), rtol=1e-7)
    assert_allclose(reported(model.refit()), least_squares(x, y))


def test_the_summary_covers_samples_that_are_no_longer_retained(new_model):
    x, y = linear()
    model = new_model(retain=20)
    model.learn(x, y)
    assert_allclose(reported(model.refit(last=100)), least_squares(x[-20:], y[-20:]))
    assert_allclose(reported(model.refit()), least_squares(x, y))


@pytest.mark.parametrize("rows", [3, 200])
@pytest.mark.parametrize("intercept", [True, False])
def test_live_ridge_is_the_peers(new_model, rows, intercept):
    x, y = linear(rows)
    weights = np.linspace(0.5, 2, rows)
    model = new_model(ridge=7, intercept=intercept, features={"x3": {"basis": "polynomial"}})
    model.observe(weighted(x, y, weights))
    x = np.column_stack([x, x[:, 3] ** 2])
    assert_allclose(model.weights(), fitted(Ridge(7, fit_intercept=intercept), x, y, weights))


def test_samples_sent_during_refits_are_all_learned(new_model, other_api):
    x, y = linear(rows=20_000)
    model = new_model()
    model.learn(x[:-200], y[:-200])
    with ThreadPoolExecutor(1) as pool:
        sending = pool.submit(list, map(model.on(other_api).observe, samples(x[-200:], y[-200:])))
        while not sending.done():
            model.refit(method="gd")
    assert [reply["n"] for reply in sending.result()] == list(range(19_801, 20_001))
    assert_allclose(model.weights(), least_squares(x, y), rtol=1e-7)


@pytest.mark.parametrize(
    ("given", "rows", "options", "status", "words"),
    [
        ({}, 0, {}, 409, "no samples"),
        ({}, 2, {"method": "ridge"}, 409, "give alpha"),
        ({}, 2, {"method": "lasso"}, 409, "give alpha"),
        ({}, 4, {"method": "ransac"}, 409, "more samples"),
        ({}, 50, {"method": "ransac", "threshold": 1e-3, "min_inliers": 0.9}, 409, "No consensus"),
        ({}, 50, {"method": "hough"}, 409, "one number feature"),
        ({"retain": 0}, 50, {"method": "ransac"}, 409, "retain"),
        ({"retain": 0}, 50, {"method": "gd"}, 409, "retain"),
        ({"retain": 0, "learner": "sgd"}, 50, {}, 409, "retain"),
        ({}, 50, {"method": "lasso", "l1_ratio": 0}, 422, "l1_ratio"),
        ({}, 50, {"method": "ridge", "alpha": -1}, 422, "alpha"),
        ({}, 50, {"method": "newton"}, 422, "svd"),
        ({}, 50, {"alpha": 1}, 422, "alpha"),
        ({}, 50, {"last": 0}, 422, "last"),
    ],
)
def test_a_refusal_says_why_and_changes_nothing(new_model, given, rows, options, status, words):
    model = new_model(intercept=True, **given)
    if rows:
        model.learn(*linear(rows))
    before = everything(model)
    assert words in refused(model.post("/refit", options), status)
    assert everything(model) == before


REFITS = [
    ("/ransac", {}),
    ("/refit", {"last": 200}),
    ("/refit", {"last": 200, "method": "ridge"}),
    ("/refit", {"last": 200, "method": "lasso"}),
    ("/refit", {"method": "gd"}),
]


@pytest.mark.parametrize(("route", "options"), REFITS, ids=str)
@pytest.mark.parametrize("later", ["Bergen", None])
def test_a_refit_keeps_a_level_that_its_samples_lack(new_model, route, options, later):
    model = new_model(retain=500)
    model.observe(city_rows(300, "Oslo", 100))
    model.observe(city_rows(1500, later, 5, seed=1))
    ok(model.post(route, options))
    for _ in range(2):
        oslo = model.predict(a=0, city="Oslo")
        assert oslo["prediction"] == pytest.approx(100, abs=0.3)
        assert oslo["upper"] - oslo["lower"] == pytest.approx(2 * 1.96, rel=0.25)
        assert model.predict({"a": 0, "city": later})["prediction"] == pytest.approx(5, abs=0.3)
        model.refit()


@pytest.mark.parametrize("method", ["svd", "gd"])
def test_a_refit_of_sgd_keeps_the_prediction_for_such_a_level(new_model, method):
    model = new_model(learner="sgd")
    mixed = zip(city_rows(500, "Oslo", 100), city_rows(500, "Bergen", 5, seed=1), strict=True)
    model.observe([row for pair in mixed for row in pair] + city_rows(300, "Bergen", 5, seed=2))
    model.refit(last=300, method=method)
    assert model.predict(a=0, city="Oslo")["prediction"] == pytest.approx(100, abs=1)


def test_one_sample_with_no_intercept_refits_to_the_shortest_weights(new_model):
    model = new_model(intercept=False)
    model.observe({"x": [1, -1], "y": 1})
    assert model.refit()["coefficients"] == pytest.approx({"x0": 0.5, "x1": -0.5})
