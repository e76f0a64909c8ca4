"""RANSAC and Hough over HTTP."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from tests.support.contamination import plant
from tests.support.data import shared_file, with_known_outliers
from tests.support.frames import city_rows, csv, linear, mixed, predicted, records
from tests.support.models import least_squares, ok, reported, samples

each_learner = pytest.mark.parametrize("learner", ["rls", "sgd"])


def spoiled(rows=300, seed=0):
    x, y = linear(rows, seed=seed)
    bad = np.arange(rows) % 5 == 0
    return x, y + bad * np.random.default_rng(seed).uniform(20, 60, rows), bad


def numbers(mask):
    return (np.flatnonzero(mask) + 1).tolist()


@pytest.mark.parametrize(
    "name", ["stackloss", "starsCYG", "hbk", "telef", "wood", "salinity", "coleman", "Animals"]
)
def test_finds_the_published_outliers(new_model, name):
    data, known = with_known_outliers(name)
    model = new_model()
    model.learn(data[:, :-1], data[:, -1])
    reply = ok(model.post("/ransac"))
    assert set(known["outliers"]) <= set(reply["outliers"])
    kept = np.delete(data, np.array(reply["outliers"]) - 1, axis=0)
    assert_allclose(reported(reply), least_squares(kept[:, :-1], kept[:, -1]))


@each_learner
def test_a_cluster_at_high_leverage_is_rejected(new_model, learner):
    planted = plant("tight, far", 600, 10, 0.35, seed=3)
    model = new_model(learner=learner)
    model.learn(planted.x[:, 1:], planted.y)
    reply = model.refit(method="ransac")
    assert planted.succeeds(reported(reply))
    assert reply["n_inliers"] + reply["n_outliers"] == reply["n_used"] == 600
    assert model.refit(method="ransac") == reply


@pytest.mark.parametrize("one_by_one", [False, True])
def test_categories_gaps_and_weights(new_model, one_by_one):
    rng = np.random.default_rng(1)
    frame = mixed(300).assign(w=rng.uniform(0.5, 2, 300))
    frame["a"] = frame.a.mask(rng.random(300) < 0.1)
    frame.loc[:40, "b"] = np.nan
    frame.loc[[51, 151, 251], "city"] = "Riga"
    effects = frame.city.map({"Bern": 0, "Oslo": 9, "Rome": -4, "Riga": 80})
    bad = np.arange(300) % 5 == 0
    frame["y"] = (
        frame.a.fillna(5) - frame.b.fillna(30) + effects + rng.normal(0, 0.2, 300) + 40 * bad
    )
    model, clean = new_model(weight="w"), new_model(weight="w")
    for body in records(frame) if one_by_one else [csv(frame)]:
        model.observe(body)
    clean.observe(csv(frame[~bad]))
    assert model.refit(method="ransac")["outliers"] == numbers(bad)
    assert_allclose(predicted(model, frame), predicted(clean, frame))


@pytest.mark.parametrize("case", ["constant", "zeros", "exact", "rare level", "ties"])
def test_degenerate_data_loses_no_row(new_model, case):
    rng = np.random.default_rng(0)
    a, noise, rare = rng.normal(size=500), rng.uniform(-1, 1, 500), np.arange(500) % 200 == 7
    columns = {
        "constant": {"a": a, "y": 4.2},
        "zeros": {"a": a, "y": rng.exponential(size=500) * (np.arange(500) % 5 > 2)},
        "exact": {"a": a, "y": 0.1 - 7 * a},
        "rare level": {"a": a, "c": np.where(rare, "rare", "usual"), "y": a + 90 * rare + noise},
        "ties": {"a": a > 1, "b": a > -1, "y": 5.0 * (a > 1) + noise},
    }[case]
    model = new_model()
    model.observe(csv(pd.DataFrame(columns)))
    assert model.refit(method="ransac")["outliers"] == []


@each_learner
def test_outliers_stay_out_of_later_refits_unless_asked_for(new_model, learner):
    x, y, bad = spoiled()
    model = new_model(learner=learner)
    model.learn(x[:251], y[:251])
    assert model.refit(method="ransac")["outliers"] == numbers(bad[:251])
    later = np.flatnonzero(~bad)[200:]
    model.learn(x[later], y[later])
    clean = least_squares(x[~bad], y[~bad])
    for options in {}, {"method": "gd"}, {"method": "ridge", "alpha": 0}, {"last": 1000}:
        assert_allclose(reported(model.refit(**options)), clean, rtol=1e-7)
        everyone, rows = model.refit(**options, include_outliers=True), np.r_[:251, later]
        assert_allclose(reported(everyone), least_squares(x[rows], y[rows]), rtol=1e-7)
    assert model.refit(method="ransac", threshold=1e3)["outliers"] == []
    assert model.refit()["n_used"] == 291


@pytest.mark.parametrize("half_life", [None, 100])
def test_learning_goes_on_without_the_outliers(new_model, half_life):
    x, y, bad = spoiled()
    x[:200][bad[:200]] *= 50
    more_x, more_y = linear(300, seed=1)
    model = new_model(half_life=half_life)
    model.learn(x, y)
    bad = np.isin(np.arange(1, 301), model.refit(method="ransac")["outliers"])
    assert 60 <= bad.sum() <= 62
    model.learn(more_x, more_y)
    weights = np.r_[~bad, np.ones(300)] * 0.5 ** (np.arange(599, -1, -1) / (half_life or np.inf))
    assert_allclose(model.weights(), least_squares(np.r_[x, more_x], np.r_[y, more_y], weights))


@each_learner
def test_last_judges_only_the_newest_and_keeps_earlier_verdicts(new_model, learner):
    x, y, bad = spoiled()
    model = new_model(learner=learner)
    model.learn(x[:150], y[:150])
    model.refit(method="ransac")
    model.learn(x[150:], y[150:])
    reply, newest = model.refit(method="ransac", last=150), np.arange(300) >= 150
    assert reply["outliers"] == numbers(bad & newest)
    assert_allclose(reported(reply), least_squares(x[newest & ~bad], y[newest & ~bad]))
    assert_allclose(reported(model.refit()), least_squares(x[~bad], y[~bad]))


def test_a_threshold_finds_a_minority_as_the_classic_algorithm_does(new_model):
    rng = np.random.default_rng(0)
    x, on_line = rng.uniform(0, 10, 400), np.arange(400) % 4 == 0
    y = np.where(on_line, 1 + 2 * x + rng.normal(0, 0.02, 400), rng.uniform(-100, 100, 400))
    model = new_model()
    model.learn(x[:, None], y)
    reply = model.refit(method="ransac", threshold=0.1, max_trials=500, min_inliers=90, seed=4)
    assert reply["threshold"] == 0.1
    assert 1 <= reply["trials"] <= 500
    assert not set(reply["outliers"]) & set(numbers(on_line))
    assert_allclose(reported(reply), [1, 2], atol=0.02)


@each_learner
def test_hough_finds_crossing_lines_in_clutter_and_applies_the_strongest(new_model, learner):
    rng = np.random.default_rng(0)
    x, noise = rng.uniform(100, 110, 900), rng.normal(0, 0.1, 900)
    y = np.r_[2 * x[:360] - 205, 110 - x[360:600], rng.uniform(-10, 20, 300)] + noise
    model = new_model(learner=learner)
    model.learn(x[:, None], y)
    if learner == "rls":
        model.observe(samples(np.full((2, 1), None), [7, 9]))
    reply = model.refit(method="hough")
    first, second = reply["lines"]
    assert_allclose([first["slope"], second["slope"]], [2, -1], atol=0.01)
    assert_allclose([first["votes"], second["votes"]], [360, 240], atol=25)
    assert_allclose(reported(reply)[:2], [first["intercept"], first["slope"]])
    assert len(model.refit(method="hough", lines=1, bins=64)["lines"]) == 1


def coverage(model, rows):
    served, y = model.predict([row | {"y": None} for row in rows]), [row["y"] for row in rows]
    return np.mean((np.array(served["lower"]) <= y) & (np.array(served["upper"]) >= y))


@pytest.mark.parametrize("settings", [{}, {"half_life": 2000}], ids=str)
def test_intervals_fit_the_model_as_soon_as_an_outlier_is_removed(new_model, settings):
    model, rows = new_model(**settings), city_rows(1000, None, 5)
    rows[100]["y"] = 9999
    model.observe(rows)
    ok(model.post("/ransac", {}))
    assert coverage(model, city_rows(2000, None, 5, seed=1)) == pytest.approx(0.95, abs=0.03)


def test_ransac_finds_the_masked_outliers_and_the_next_sample_keeps_its_fit(new_model):
    model = new_model()
    model.observe(shared_file("robust/hbk.csv").read_text(), target="Y")
    assert ok(model.post("/ransac"))["outliers"] == list(range(1, 11))
    model.observe({"x": {"X1": 1, "X2": 2, "X3": 1}, "y": 0})
    assert model.weights() == pytest.approx([-0.1805, 0.0814, 0.0399, -0.0517], abs=0.01)
