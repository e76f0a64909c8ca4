"""`shape: "auto"`: what it finds, and that it is a pure function of the rows."""

import threading
from datetime import datetime, timedelta, timezone

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rillfit.arrays import as_sparse
from rillfit.design.expand import expand
from rillfit.formats import snapshots
from rillfit.learners.shaped import learner, store
from rillfit.reading.readers import read_records
from tests.support.data import shared_file
from tests.support.folding import Local
from tests.support.shapes import curved, predictions, rms, rows_of, shaped


def shaping(model):
    return model.model.learner.inner


def learn_until(model, rows, count):
    model.observe(rows[model.model.n : count])


def settle(model, rows):
    """Up to the end of the next trial."""
    learn_until(model, rows, shaping(model).next_choice)
    learn_until(model, rows, shaping(model).adoption)


def table_of(model, rows):
    block, binding = model.model.conformed(read_records(rows, model.model.reading(True)).block)
    return shaping(model).inputs.table(expand(model.model.layout, block, binding, 0, len(rows)))


def test_it_finds_curves_products_and_levels():
    model, (fresh, truth) = shaped(), curved(500, seed=1)
    model.observe(curved(2000)[0])
    assert rms(predictions(model, fresh) - truth) < 0.12


def test_between_choices_it_is_the_exact_ridge_fit_of_its_basis():
    model, rows = shaped(transform="none"), curved(1000, noise=1.0)[0]
    model.observe(rows[:400])
    settle(model, rows)
    fit, start = shaping(model).fit, model.model.n
    precision = np.linalg.inv(fit.covariance() / fit.posterior.footing.noise**2)
    products = precision @ fit.posterior.weights
    stop = shaping(model).next_choice
    model.observe(rows[start:stop])
    new, footing = shaping(model).store.rows.at(slice(start, stop)), fit.posterior.footing
    x = as_sparse(fit.basis.of(new.table), fit.basis.width).toarray()
    precision += x.T * new.trusts @ x
    products += x.T * new.trusts @ (new.targets - footing.centre)
    assert stop - start > 32
    np.testing.assert_allclose(
        fit.posterior.weights, np.linalg.solve(precision, products), atol=1e-6
    )


def test_on_linear_data_with_useless_features_it_is_no_worse_than_least_squares():
    rng = np.random.default_rng(2)
    x = rng.normal(size=(1000, 23))
    y = x[:, :3] @ [2.0, -1.0, 0.5] + rng.normal(size=1000)
    rows = rows_of(y, **{f"x{j}": column for j, column in enumerate(x.T)})
    assert rms(shaped().errors(rows)[100:]) <= rms(Local().errors(rows)[100:])


def test_an_exact_line_is_learned_exactly_and_a_trend_goes_on():
    model = shaped()
    model.observe(rows_of(2 * np.arange(100.0) + 1, t=np.arange(100.0)))
    assert model.predict({"t": 400}) == pytest.approx(801, rel=1e-4)
    np.testing.assert_allclose(model.model.coefficients(), [1, 2], atol=1e-3)


@pytest.mark.parametrize(
    "options", [{}, {"half_life": "auto"}, {"half_life": 60}, {"robust": True}], ids=str
)
def test_neither_grouping_nor_reloading_changes_a_prediction(options, monkeypatch):
    monkeypatch.setattr(store, "RECENT_ROWS", 100)
    monkeypatch.setattr(store, "FEWEST_RECENT_ROWS", 100)
    rng, rows = np.random.default_rng(3), curved(420)[0]
    for number, row in enumerate(rows):
        row["weight"] = float(rng.choice([0, 1, 1, 2]))
        row["x"] |= {"shop": f"s{rng.integers(number + 1)}"} if number > 150 else {}
        if number > 90 and rng.random() < 0.1:
            del row["x"]["b"]
    whole, pieces, served, start = shaped(**options), shaped(**options), [], 0
    while start < len(rows):
        stop = start + int(rng.choice([1, 1, 7, 30]))
        served.append(pieces.reloaded().observe(rows[start:stop]))
        start = stop
    np.testing.assert_allclose(np.concatenate(served), whole.observe(rows), rtol=1e-9)
    np.testing.assert_allclose(predictions(pieces, rows), predictions(whole, rows), rtol=1e-9)


@pytest.mark.parametrize("options", [{}, {"half_life": "auto"}], ids=str)
def test_what_is_scored_is_what_predict_gave(options):
    model, rows = shaped(**options), curved(140)[0]
    model.observe(rows[:100])
    for row in rows[100:]:
        assert model.predict(row["x"]) == pytest.approx(model.observe([row])[0], rel=1e-9)


def test_rows_are_learned_while_a_shape_is_being_chosen(monkeypatch):
    model, rows, release = shaped(), curved(500)[0], threading.Event()
    model.observe(rows[:200])
    settle(model, rows)

    def held_back(*arguments, choose=learner.choose):
        assert release.wait(20)
        return choose(*arguments)

    monkeypatch.setattr(learner, "choose", held_back)
    try:
        learn_until(model, rows, shaping(model).next_choice)
        adoption = shaping(model).adoption
        learn_until(model, rows, adoption - 1)
        assert not shaping(model)._choice.done()
        assert model.model.learner.pauses_within(1)
    finally:
        release.set()
    unhindered = shaped().observe(rows)[adoption - 1 :]
    np.testing.assert_allclose(model.observe(rows[adoption - 1 :]), unhindered, rtol=1e-9)


def test_a_choice_that_predicts_worse_is_not_adopted(monkeypatch):
    def spoiled(*arguments, choose=learner.choose):
        choice = choose(*arguments)
        choice.fit.posterior.weights[1:] = 0.0
        return choice

    model, rows = shaped(), curved(900)[0]
    model.observe(rows[:300])
    settle(model, rows)
    before = shaping(model).fit
    monkeypatch.setattr(learner, "choose", spoiled)
    model.observe(rows[model.model.n :])
    assert shaping(model).last_choice > 600
    assert shaping(model).fit is before


def test_choices_grow_rare_once_they_gain_little_and_common_again_after_a_change(monkeypatch):
    monkeypatch.setattr(learner, "MANY_ROWS", 200)
    rng, model = np.random.default_rng(13), shaped()
    a, b = rng.normal(size=(2, 3000))
    rows = rows_of(a + rng.normal(size=3000) + 5 * a * b * (np.arange(3000) > 700), a=a, b=b)
    growths = []
    for count in 400, 900:
        learn_until(model, rows, count)
        settle(model, rows)
        growths.append(shaping(model).next_choice / shaping(model).last_choice)
    assert growths == pytest.approx([2, 1.25], abs=0.01)


def test_rows_that_have_left_the_store_still_count(monkeypatch):
    monkeypatch.setattr(store, "RECENT_ROWS", 400)
    monkeypatch.setattr(store, "FEWEST_RECENT_ROWS", 400)
    (rows, _), (fresh, truth) = curved(5000, noise=1.0), curved(500, seed=1)
    long, short = shaped(), shaped()
    long.observe(rows)
    short.observe(rows[-1000:])
    assert shaping(long).store.count <= 1200
    assert rms(predictions(long, fresh) - truth) < 0.7 * rms(predictions(short, fresh) - truth)


def test_a_skewed_target_is_fitted_on_its_logarithm_and_predicted_by_its_mean():
    rng, model = np.random.default_rng(4), shaped()
    a, b = rng.normal(size=(2, 3000))
    model.observe(rows_of(np.exp(0.8 * a + 0.5 * b + 0.5 * rng.normal(size=3000)), a=a, b=b))
    assert model.model.learner.power() == 0
    assert model.predict({"a": 1, "b": 0}) == pytest.approx(np.exp(0.8 + 0.125), rel=0.05)


def test_a_logarithm_passes_over_zeros_that_come_first():
    rng = np.random.default_rng(14)
    a = np.r_[np.zeros(30), rng.normal(size=60)]
    y = np.exp(0.3 * a + 0.3 * rng.normal(size=90)) * (a != 0)
    served = shaped(transform="log", half_life="auto").observe(rows_of(y, a=a))
    assert served[31:].max() < 3 * y.max()


def test_rare_large_targets_keep_their_mean():
    rng, model = np.random.default_rng(5), shaped()
    a = rng.uniform(size=5000)
    rows = rows_of((rng.random(5000) < 0.1 * a) * rng.gamma(2, 50, 5000), a=a)
    model.observe(rows)
    mean = np.mean([row["y"] for row in rows])
    assert predictions(model, rows).mean() == pytest.approx(mean, rel=0.1)


def test_a_date_gives_its_local_hour_and_its_weekday():
    rng, model = np.random.default_rng(6), shaped()
    zones = [timezone(timedelta(hours=hours)) for hours in (-5, 9)]
    times = [datetime(2024, 1, 1, tzinfo=zones[i % 2]) + timedelta(hours=i) for i in range(1500)]
    y = np.array([5.0 * (8 <= t.hour < 18) + 3.0 * (t.weekday() > 4) for t in times])
    rows = rows_of(y + 0.2 * rng.normal(size=1500), when=[t.isoformat() for t in times])
    assert model.errors(rows)[-300:].mean() < 0.3


@given(st.datetimes(datetime(1900, 1, 1), datetime(2200, 1, 1)))
@settings(max_examples=150)
def test_the_parts_of_a_date_are_the_calendars(moment):
    model, rows = shaped(), rows_of([0], when=[moment.isoformat(timespec="seconds")])
    model.model.admitted(read_records(rows, model.model.reading(True)).block)
    hour = moment.hour + moment.minute / 60 + moment.second / 3600
    assert table_of(model, rows)[0, 1:4] == pytest.approx([hour, moment.weekday(), moment.day])


def test_levels_past_the_budget_of_columns_still_get_their_effects():
    rng, model = np.random.default_rng(7), shaped()
    shop, a = rng.integers(0, 2500, 15_000), rng.normal(size=15_000)
    y = a + 2 * rng.normal(size=2500)[shop] + 0.5 * rng.normal(size=15_000)
    errors = model.errors(rows_of(y, a=a, shop=[f"s{number}" for number in shop]))
    assert shaping(model).fit.basis.width < 800
    assert rms(errors[-2000:]) < 1.0  # without them, 2


def test_wild_values_neither_spoil_it_nor_give_wild_predictions():
    model, (rows, _), (fresh, truth) = shaped(), curved(1000), curved(300, seed=1)
    for number in 0, 40, 300, 301:
        rows[number]["x"]["b"] = 1e12
    for number in 2, 500, 501:
        rows[number]["y"] = -1e9
    model.observe(rows)
    assert rms(predictions(model, fresh) - truth) < 0.4
    assert abs(model.predict(fresh[0]["x"] | {"b": -1e25, "c": 1e9})) < 20


def test_california_in_file_order_gets_no_absurd_prediction():
    table = pl.read_csv(shared_file("streams/california_housing.csv"))[:6000]
    y = table["median_house_value"].to_numpy()
    served = shaped(target="median_house_value").observe(table.to_dicts())[1:]
    assert -2e5 < served.min() < served.max() < 1e6
    assert 1 - np.mean((served - y[1:]) ** 2) / y.var() > 0.6


def test_robust_sets_outliers_aside():
    rng, (rows, _), (fresh, truth) = np.random.default_rng(8), curved(1500), curved(300, seed=1)
    spoiled, model = np.flatnonzero(rng.random(1500) < 0.2), shaped(robust=True)
    for number in spoiled:
        rows[number]["y"] += rng.uniform(20, 40)
    model.observe(rows)
    late = model.model.rejections.numbers[model.model.rejections.numbers > 500] - 1
    assert rms(predictions(model, fresh) - truth) < 0.25
    assert len({*late} ^ {*spoiled[spoiled >= 500]}) < 10


@pytest.mark.parametrize("half_life", [100, "auto"])
def test_forgetting_follows_a_curve_that_turns_over(half_life):
    rng = np.random.default_rng(9)
    a = rng.uniform(-1, 1, 2000)
    y = np.where(np.arange(2000) < 700, 2, -2) * np.sin(3 * a) + 0.2 * rng.normal(size=2000)
    assert shaped(half_life=half_life).errors(rows_of(y, a=a))[-200:].mean() < 0.25


def test_following_drift_keeps_up_with_each_level_of_a_category():
    rng = np.random.default_rng(12)
    y = rng.normal(size=(40, 25)).cumsum(axis=0).ravel()
    rows = rows_of(y, shop=[f"s{number % 25}" for number in range(1000)])
    assert rms(shaped(half_life="auto").errors(rows)[500:]) < 1.2  # the last value misses by 1


def test_a_weight_says_how_much_a_row_counts():
    rng, model = np.random.default_rng(10), shaped()
    a, noisy = rng.uniform(-1, 1, 800), np.arange(800) % 2
    rows = rows_of(a**2 + rng.normal(size=800) * np.where(noisy, 3, 0.03), a=a)
    model.observe([row | {"weight": 1e-4**n} for row, n in zip(rows, noisy.tolist(), strict=True)])
    assert rms(predictions(model, rows) - a**2) < 0.03


def test_stated_bases_and_interactions_are_kept():
    rng = np.random.default_rng(11)
    t, a, b = rng.uniform(0, 1000, 200), *rng.normal(size=(2, 200))
    wave = {"t": {"basis": "fourier", "period": 7}}
    model = shaped(features=wave, interactions=[("a", "b")])
    rows = rows_of(np.sin(2 * np.pi * t / 7) + a * b + 0.01 * rng.normal(size=200), t=t, a=a, b=b)
    assert model.errors(rows)[100:].mean() < 0.03


NUMBERS = st.sampled_from([0.0, 1.0, -3.5, 1e-30, 1e30, -1e30]) | st.floats(-100, 100)
VALUES = st.fixed_dictionaries(
    {}, optional={"a": NUMBERS, "b": NUMBERS, "c": st.sampled_from("uvw")}
)
SAMPLES = st.fixed_dictionaries(
    {"x": VALUES, "y": NUMBERS, "weight": st.sampled_from([1.0, 1.0, 0.0, 1e-9, 1e9])}
)


@given(
    st.lists(SAMPLES, min_size=1, max_size=25),
    st.sampled_from([{}, {"robust": True}, {"half_life": 2}, {"half_life": "auto"}]),
)
@settings(max_examples=40)
def test_no_rows_make_it_fail(rows, options):
    model = shaped(**options)
    model.observe([{"x": {"a": 1.0}, "y": 1.0}, *rows * 3])
    assert np.isfinite(predictions(model.reloaded(), rows)).all()


@pytest.mark.parametrize("array", ["axes.inputs", "axes.starts", "terms.axes", "terms.columns"])
def test_a_file_whose_shape_points_outside_itself_is_refused(array):
    model = shaped()
    model.observe(curved(60)[0])
    part, name = array.split(".")
    getattr(getattr(shaping(model).fit.basis, part), name)[-1] += 10_000
    with pytest.raises((ValueError, LookupError)):
        snapshots.load_untrusted(snapshots.dump(model.model))
