import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from rillfit import limits
from rillfit.formats import snapshots
from rillfit.model.members import erase_member
from rillfit.reports.members import describe_member
from tests.support.data import shared_file
from tests.support.folding import Local
from tests.support.models import least_squares
from tests.support.panels import FEATURES, panel, rows_of, wandering

SETTINGS = {
    "plain": {},
    "auto": {"half_life": "auto", "horizon": 2},
    "forgetting": {"half_life": 20, "robust": True, "intercept": False},
}


def fleet(frame, **chosen):
    local = Local(by="store", **chosen)
    local.served = local.observe(rows_of(frame))
    return local


def misses(local, frame):
    """How far each served prediction was from the truth."""
    return np.abs(local.served - frame["mean"].to_numpy())


def weights_of(local, key):
    member = describe_member(local.model, key, 0.0)
    return np.array([member.intercept, *member.coefficients.values()])


def with_levels(frame, count, size=3.0):
    random = np.random.default_rng(5)
    levels, effects = random.integers(count, size=len(frame)), random.normal(size=count) * size
    frame = frame.assign(y=frame["y"] + effects[levels], mean=frame["mean"] + effects[levels])
    return frame.assign(kind=[f"k{level}" for level in levels])


def test_pooled_and_member_estimates_agree_with_a_mixed_model():
    frame = panel(members=80, rows=10)
    mixed = smf.mixedlm("y ~ a + b", frame, groups="store", re_formula="~a + b").fit()
    local = fleet(frame)
    assert (np.abs(local.model.coefficients() - mixed.fe_params) < 0.5 * mixed.bse_fe).all()
    gaps = [
        weights_of(local, k) - mixed.fe_params - u.values for k, u in mixed.random_effects.items()
    ]
    assert np.abs(gaps).mean() < 0.03
    spread = local.model.to_user().sparse() @ local.model.learner.member_fit(-1).spread
    assert_allclose(np.linalg.norm(spread, axis=1), mixed.bse_fe, rtol=0.2)


@pytest.mark.parametrize("intercept", [True, False])
def test_with_many_samples_a_member_has_its_own_least_squares(intercept):
    frame = panel(members=4, rows=1500, noise=[0.1, 1.0, 1.0, 5.0])
    frame["y"] -= (not intercept) * frame.groupby("store")["y"].transform("mean")
    local = fleet(frame, intercept=intercept)
    for key, own in frame.groupby("store"):
        fit = smf.ols("y ~ a + b" + " - 1" * (not intercept), own).fit()
        member = describe_member(local.model, key, 0.0)
        assert (np.abs(weights_of(local, key)[not intercept :] - fit.params) < 0.7 * fit.bse).all()
        assert member.residual_std == pytest.approx(np.sqrt(fit.scale), rel=0.05)
        assert member.std_errors["a"] == pytest.approx(fit.bse["a"], rel=0.1)
        at = local.predict({"store": key, "a": 1.0, "b": 2.0})
        assert at == pytest.approx(weights_of(local, key) @ [1, 1, 2])


def test_exact_lines_are_found_exactly_far_from_the_origin():
    frame = panel(members=5, rows=40, noise=0.0)
    frame["a"] += 1e6 * frame["store"].str[1:].astype(int)
    assert misses(fleet(frame), frame)[-20:].max() < 1e-4


def test_a_new_member_gets_the_pooled_fit_and_a_wide_interval():
    local = fleet(panel(members=60))
    result = local.forecast([{"store": key, "a": 1.0, "b": 0.0} for key in ("new", "s0")])
    assert result.predictions[0] == pytest.approx(local.model.coefficients() @ [1, 1, 0])
    assert result.counts.tolist() == [0, 20]
    new, known = result.upper - result.lower
    assert new > 2 * known


def test_a_missing_feature_counts_as_the_members_usual_one():
    frame = panel()
    local = fleet(frame.assign(a=frame["a"] + 5 * (frame["store"] == "s4")))
    usual = {"store": "s4", "a": frame["a"][frame["store"] == "s4"].mean() + 5, "b": 1.0}
    result = local.forecast([usual, {"store": "s4", "b": 1.0}])
    assert result.predictions[1] == pytest.approx(result.predictions[0])
    whole, lacking = result.upper - result.lower
    assert lacking > 1.5 * whole


def test_intervals_cover_members_of_every_size():
    sizes = np.geomspace(0.05, 20, 40)
    frame, local = panel(members=40, rows=60), Local(by="store")
    frame["y"] *= np.tile(sizes, 60)
    covered = []
    for step, rows in frame.groupby("step"):
        if step >= 5:
            result = local.forecast(rows_of(rows, target=False))
            covered.append((result.lower <= rows["y"]) & (rows["y"] <= result.upper))
        local.observe(rows_of(rows))
    by_size = np.mean(covered, axis=0).reshape(4, 10).mean(axis=1)
    assert ((by_size > 0.90) & (by_size < 0.98)).all()


@pytest.mark.parametrize("name", ["plain", "auto"])
@pytest.mark.parametrize(
    ("column", "row"), [("y", 0), ("y", 200), ("a", 0), ("a", 200), ("y", None)]
)
def test_one_wild_value_or_odd_member_leaves_the_others_alone(name, column, row):
    frame = panel()
    spoilt, odd = frame.copy(), frame["store"] == frame["store"][row or 0]
    spoilt.loc[odd if row is None else row, column] *= 1e12
    others = ~odd & (frame["step"] >= 7)
    clean, dirty = (misses(fleet(f, **SETTINGS[name]), frame)[others] for f in (frame, spoilt))
    assert dirty.mean() < 1.1 * clean.mean()


def test_robust_members_pass_over_outliers():
    frame = panel(rows=60)
    spoilt = frame.assign(y=frame["y"] + 80 * (frame.index % 13 == 0) * (frame.index > 60))
    local, late = fleet(spoilt, robust=True), frame["step"] >= 30
    assert misses(local, frame)[late].mean() < 1.3 * misses(fleet(frame), frame)[late].mean()
    assert len(local.model.rejections) >= (spoilt["y"] != frame["y"]).sum() * 0.95


@pytest.mark.parametrize("chosen", [{"robust": True}, {"half_life": "auto"}], ids=str)
@pytest.mark.parametrize("row", [0, 5])
def test_an_absurd_target_among_the_first_rows_does_not_stay_with_its_member(chosen, row):
    frame = panel(members=4, rows=60)
    rows, late = rows_of(frame.assign(y=frame["y"] + 1e9 * (frame.index == row))), slice(120, None)
    whole, singly = Local(by="store", **chosen), Local(by="store", **chosen)
    whole.served = whole.observe(rows)
    served = [singly.reloaded().observe([one]) for one in rows[:20]] + [singly.observe(rows[20:])]
    assert_allclose(np.concatenate(served)[late], whole.served[late], rtol=1e-6)
    clean = fleet(frame, **chosen)
    assert misses(whole, frame)[late].mean() < 1.3 * misses(clean, frame)[late].mean()
    spoilt, sound = whole.forecast(rows[-4:]), clean.forecast(rows[-4:])
    assert (spoilt.upper - spoilt.lower < 2 * (sound.upper - sound.lower)).all()


def test_auto_learns_spikes_that_come_again():
    rows = [{"store": f"s{n % 5}", "y": 500.0 * (n % 100 == 99)} for n in range(1000)]
    local = Local(by="store", half_life="auto")
    local.observe(rows)
    assert len(local.model.rejections) <= 1


def test_a_half_life_counts_the_members_own_samples():
    frame = wandering(panel(members=10, rows=400, spread=(30, 10, 10), noise=0.1), 0.05)
    own = frame[frame["store"] == "s3"]
    expected = least_squares(own[FEATURES].to_numpy(), own["y"], 0.5 ** (np.arange(400)[::-1] / 30))
    assert_allclose(weights_of(fleet(frame, half_life=30), "s3"), expected, atol=2e-3)


def test_a_duration_weighs_rows_by_their_time_and_survives_a_wrong_one():
    frame = wandering(panel(members=5, rows=200, spread=(30, 10, 10), noise=0.1), 0.05)
    days = frame["step"] + 3 * (frame["step"] % 2)  # every other row is out of order
    frame["t"] = (pd.Timestamp("2020-01-01") + pd.to_timedelta(days, "D")).astype(str)
    own = frame[frame["store"] == "s3"]
    expected = least_squares(
        own[FEATURES].to_numpy(), own["y"], 0.5 ** (-days[own.index].values / 30)
    )
    chosen = {"time": "t", "ignore": ["t"], "half_life": "30d"}
    assert_allclose(weights_of(fleet(frame, **chosen), "s3"), expected, atol=2e-3)
    for wrong in 3, 903:
        spoilt = frame.assign(t=frame["t"].where(frame.index != wrong, "2099-01-01"))
        assert_allclose(weights_of(fleet(spoilt, **chosen), "s3"), expected, atol=0.02)


def test_auto_follows_each_member_and_what_they_share():
    frame = wandering(panel(rows=80), 0.3)
    shared = np.repeat(np.random.default_rng(2).normal(size=80).cumsum(), 30) * (1 + frame["a"] / 2)
    frame = frame.assign(y=frame["y"] + shared, mean=frame["mean"] + shared)
    auto, plain = (misses(fleet(frame, half_life=h), frame)[600:].mean() for h in ("auto", None))
    assert auto < 0.8 * plain


def test_a_row_dated_further_ahead_gets_less_correction_and_a_wider_interval():
    frame = panel(rows=120, noise=0.2)
    shocks = pd.Series(np.random.default_rng(2).normal(size=len(frame)) * 5)
    frame["y"] += shocks.groupby(frame["store"]).transform(lambda own: own.ewm(alpha=0.3).mean())
    local = fleet(frame.assign(t=frame["step"]), half_life="auto", time="t", ignore=["t"])
    stores = frame.groupby("store").last().reset_index()
    near, far = (local.forecast(rows_of(stores.assign(t=t), target=False)) for t in (120, 156))
    assert (far.upper - far.lower > 1.2 * (near.upper - near.lower)).all()
    near_gap, far_gap = (np.abs(r.predictions - stores["mean"]).mean() for r in (near, far))
    assert far_gap < 0.6 * near_gap


def test_a_wide_category_is_shared_and_costs_a_member_nothing_more():
    frame = with_levels(panel(members=50, rows=120), 150)
    local = fleet(frame)
    assert misses(local, frame)[-1000:].mean() < 0.6
    assert local.model.learner.panel.size == limits.MEMBER_COLUMNS
    row = frame.iloc[-1]
    member = describe_member(local.model, row["store"], 0.0)
    terms = member.intercept + member.coefficients[f"kind={row['kind']}"]
    terms += sum(member.coefficients[name] * row[name] for name in FEATURES)
    assert terms == pytest.approx(row["mean"], abs=1.5)


@pytest.mark.parametrize("name", SETTINGS)
@settings(max_examples=1)
@given(cuts=st.sets(st.integers(1, 239), min_size=4, max_size=6))
def test_grouping_and_reloading_do_not_matter(name, cuts):
    frame = with_levels(wandering(panel(members=12), 0.5), 45).sample(frac=1, random_state=0)
    whole, pieces, served = fleet(frame, **SETTINGS[name]), Local(by="store", **SETTINGS[name]), []
    for start, stop in zip([0, *sorted(cuts)], [*sorted(cuts), len(frame)], strict=True):
        served += pieces.reloaded().observe(rows_of(frame[start:stop])).tolist()
    assert_allclose(served, whole.served, rtol=1e-7)


extremes = st.sampled_from([0.0, 1.0, -1.0, 3.5, 1e-300, 1e-40, 1e12, -1e50, 1e50])
any_sample = st.fixed_dictionaries(
    {"store": st.sampled_from("abc"), "y": extremes, "w": st.sampled_from([0, 1, 1, 1e-30, 1e30])},
    optional={"a": extremes, "b": extremes, "kind": st.sampled_from("uv")},
)


@pytest.mark.parametrize("name", SETTINGS)
@settings(max_examples=8)
@given(samples=st.lists(any_sample, min_size=12, max_size=30))
def test_no_samples_make_the_fold_fail(name, samples):
    local = Local(by="store", weight="w", **SETTINGS[name])
    local.observe([{"store": "a", "a": 1.0, "y": 2.0, "w": 1}, *samples])
    before = local.predict({"store": "a", "a": 1.0})
    assert np.isfinite(before)
    assert_array_equal(local.reloaded().predict({"store": "a", "a": 1.0}), before)


def test_an_erased_member_leaves_no_row_or_key():
    frame = panel().replace({"store": {"s3": "Secretville"}})
    local = fleet(frame)
    assert erase_member(local.model, "Secretville") == 20
    assert b"Secretville" not in snapshots.dump(local.model)
    rows = [{"store": key, "a": 1.0, "b": 0.0} for key in ("Secretville", "new")]
    result = local.reloaded().forecast(rows)
    assert (result.predictions[0], result.counts[0]) == (result.predictions[1], 0)


@pytest.mark.parametrize(
    ("name", "best_peer"),
    [("cities", 81.97), ("pupils", 0.861), ("countries", 2.182), ("chicks", 16.7)],
)
def test_real_panels_are_predicted_better_than_by_any_peer(name, best_peer):
    frame = pd.read_csv(shared_file(f"panels/{name}.csv"))
    rows = frame.rename(columns={frame.columns[-1]: "y"}).replace(np.nan, None).to_dict("records")
    assert Local(by=frame.columns[0]).errors(rows)[100:].mean() < best_peer
