"""A fleet, as its users call it."""

from urllib.parse import quote

import numpy as np
import pytest
from numpy.testing import assert_allclose

from rillfit import limits
from rillfit.fits.registry import FITS
from tests.support.models import ok, refused, reported
from tests.support.panels import POOLED, panel, rows_of, wandering

FRAME = panel(members=8, rows=40)


def fleet(new_model, frame=FRAME, **chosen):
    model = new_model(by="store", **chosen)
    model.served = np.array(model.observe(rows_of(frame), predictions=True)["predictions"], float)
    return model


def member(model, key):
    return ok(model.get(f"/members/{quote(key)}"))


def listed(model, **query):
    return ok(model.get("/members", **query))["members"]


def test_a_file_names_its_members_in_the_query(new_model, other_api):
    model = new_model()
    model.observe(FRAME[["store", "a", "b", "y"]].to_csv(index=False), by="store")
    other = model.on(other_api)
    known, new = (other.predict(store=key, a=1, b=0) for key in ("s1", "elsewhere"))
    own, pooled = member(other, "s1"), model.describe()
    assert (known["member_n"], new["member_n"]) == (40, 0)
    assert known["prediction"] == pytest.approx(own["intercept"] + own["coefficients"]["a"])
    assert new["prediction"] == pytest.approx(pooled["intercept"] + pooled["coefficients"]["a"])


@pytest.mark.parametrize("chosen", [{}, {"transform": "log"}, {"half_life": "auto", "horizon": 3}])
def test_a_members_accuracy_is_what_its_client_measures(new_model, chosen):
    model, own = fleet(new_model, **chosen), (FRAME["store"] == "s2").to_numpy()
    y, horizon, reported = FRAME["y"][own], chosen.get("horizon", 1), member(model, "s2")
    guesses = model.served[own], y.expanding().mean().shift(horizon), y.shift(horizon)
    error, mean, last = (np.abs(y - guess)[-reported["recent_n"] :].mean() for guess in guesses)
    assert reported["recent_n"] == 40 - horizon
    assert reported["recent_mae"] == pytest.approx(error)
    assert reported["baselines"] == pytest.approx({"mean": mean, "last": last})
    assert reported["skill"] == pytest.approx(1 - error / min(mean, last))


def test_late_labels_are_judged_by_what_was_served(new_model):
    frame, model, served = wandering(panel(members=4, rows=30), 1.0), new_model(by="store"), []
    model.observe(rows_of(frame[:8]))
    for step in range(2, 32):
        if len(rows := frame[frame["step"] == step]):
            asked = [
                {"x": x, "id": str(n)}
                for n, x in zip(rows.index, rows_of(rows, False), strict=True)
            ]
            served += model.predict(asked)["predictions"]
        if step >= 4:
            model.observe(
                [{"id": str(n), "y": y} for n, y in frame["y"][frame["step"] == step - 2].items()]
            )
    y, reported = frame["y"][frame["store"] == "s0"].to_numpy(), member(model, "s0")
    errors = np.abs(np.array(served[::4]) - y[2:])
    assert reported["recent_n"] == 29
    assert reported["recent_mae"] * 29 == pytest.approx(errors.sum(), abs=10)
    last = np.abs(y[1:] - y[np.append(0, np.maximum(np.arange(2, 30) - 3, 1))])
    assert reported["baselines"]["last"] == pytest.approx(last.mean())


def test_members_are_searched_sorted_and_paged(new_model):
    frame = FRAME.copy()
    frame.loc[frame["store"] == "s5", "y"] = np.random.default_rng(3).normal(size=40) * 9
    model = fleet(new_model, frame[:-3])
    assert [one["key"] for one in listed(model, offset=2, limit=2)] == ["s2", "s3"]
    assert [one["key"] for one in listed(model, search="S7")] == ["s7"]
    assert listed(model, sort="skill")[0]["key"] == "s5"
    assert [one["n"] for one in listed(model, sort="n")] == [40] * 5 + [39] * 3
    assert listed(model, sort="rate")[0]["rate"] > 0


def test_keys_are_any_text_and_may_have_parts(new_model):
    model, keys = new_model(by="store"), ["a/b", "50% ?#", "Köln", "observe", "<b>"]
    model.observe([{"store": key, "y": n} for n, key in enumerate(keys)])
    assert [member(model, key)["key"] for key in keys] == keys
    parted = new_model(by=["city", "store"])
    parted.observe([{"city": "a/b", "store": "c", "y": 1}, {"city": "a", "store": "b/c", "y": 2}])
    assert {one["key"] for one in listed(parted)} == {"a%2Fb/c", "a/b%2Fc"}


def test_refusals(new_model):
    model, plain = fleet(new_model), new_model()
    plain.observe({"a": 1, "y": 2})
    assert model.get("/members/nobody").json()["code"] == "no_member"
    assert '"by"' in refused(plain.get("/members"), 409)
    assert "window" in refused(new_model().put(by="store", window=10))
    assert "ridge" in refused(new_model().put(by="store", ridge=1))
    costly = new_model(by="store", half_life="auto", horizon=limits.HORIZON)
    reply = costly.post("/observe", [{"store": f"s{n}", "y": 1} for n in range(500)]).json()
    assert (reply["code"], costly.describe()["n"]) == ("too_many_members", 0)


@pytest.mark.parametrize("retain", [1000, 100])
def test_an_erased_member_is_gone_from_everything(new_model, other_api, retain):
    frame = FRAME.replace({"store": {"s3": "Secret/ville"}})
    model, path = fleet(new_model, frame, retain=retain), "/members/Secret%2Fville"
    replies = [
        ok(model.client.delete(model.path + path, headers={"Idempotency-Key": "k"}))
        for _ in range(2)
    ]
    assert replies[0] == replies[1]
    assert replies[0]["removed"] == 40
    assert model.client.delete(model.path + path).status_code == 404
    assert len(listed(model.on(other_api))) == 7
    assert model.predict(store="Secret/ville", a=0, b=0)["member_n"] == 0
    assert "Secret" not in model.get("/samples").text
    asked, never = rows_of(FRAME[:3], False), fleet(new_model, FRAME[FRAME["store"] != "s3"])
    expected = never.predict(asked)["predictions"]
    assert_allclose(
        model.predict(asked)["predictions"], expected, atol=1e-8 if retain > 320 else 0.1
    )


def test_an_export_is_the_same_fleet(new_model):
    model = fleet(new_model, half_life="auto")
    asked = rows_of(FRAME[:8], target=False)
    assert model.copy().predict(asked) == model.predict(asked)


@pytest.mark.parametrize("method", sorted(FITS.keys() - {"hough"}))
def test_a_refit_keeps_the_members_apart(new_model, method):
    model, asked = fleet(new_model), rows_of(FRAME[-8:], target=False)
    reply = model.refit(method=method)
    assert_allclose(reported(reply), POOLED, atol=2.5)
    assert_allclose(model.predict(asked)["predictions"], FRAME["mean"][-8:], atol=1.0)


def test_a_robust_refit_cures_a_members_outliers(new_model):
    model = fleet(new_model, FRAME.assign(y=FRAME["y"].where(FRAME.index % 50 != 0, 1e6)))
    model.refit(method="ransac")
    assert_allclose(
        model.predict(rows_of(FRAME[-8:], False))["predictions"], FRAME["mean"][-8:], atol=1.0
    )
    assert member(model, "s0")["n"] == model.predict(store="s0", a=0, b=0)["member_n"] == 40


def test_a_column_that_lasso_drops_is_dropped_for_every_member(new_model):
    model = fleet(new_model, FRAME.assign(idle=np.random.default_rng(4).normal(size=len(FRAME))))
    model.refit(method="lasso", alpha=0.3)
    model.observe(rows_of(FRAME.assign(idle=1.0)))
    assert (
        model.describe()["coefficients"]["idle"] == member(model, "s1")["coefficients"]["idle"] == 0
    )


def test_members_share_the_curves_that_a_shape_finds(new_model):
    frame = panel(members=20, rows=50)
    frame[["y", "mean"]] += 4 * np.sin(2 * frame[["a", "a"]].to_numpy())
    model = fleet(new_model, frame, shape="auto", transform="none")
    assert np.abs(model.served - frame["mean"])[-300:].mean() < 0.5
    curve = ok(model.get("/curve", feature="a"))
    a, y = np.array([curve["x"], curve["y"]])[:, 10:-10]
    assert np.std(y - POOLED[1] * a - 4 * np.sin(2 * a)) < 0.4
    assert model.refit()["coefficients"]["b"] == pytest.approx(POOLED[2], abs=0.5)
    predictions = model.predict(rows_of(frame[-20:], target=False))["predictions"]
    assert np.abs(predictions - frame["mean"][-20:]).mean() < 0.5
