"""Curves, shares of a prediction, and a fleet's members."""

import numpy as np
import pytest
from playwright.sync_api import expect

from tests.support.browser import barriers, button, drawn, model_address, panel, traces
from tests.support.models import ok


def test_a_curve_is_drawn_and_shares_count_from_the_average_row(page, new_model):
    random, model = np.random.default_rng(0), new_model(shape="auto")
    x = random.uniform([-124, -2], [-114, 2], (600, 2))
    x[-1] = -116, 0
    model.learn(x, 5 * x[:, 0] + 9 * x[:, 1] ** 2 + 0.1 * random.normal(size=600))
    page.goto(model_address(model.name))
    share = panel(page, "Try a prediction").get_by_role("row", name="x0").locator("td").last
    assert float(share.inner_text()) == pytest.approx(5 * (-116 - x[:, 0].mean()), rel=0.05)
    page.get_by_label("Effect to show").select_option("x1")
    expect(drawn(page, "Effect of a feature").locator(".xtitle")).to_have_text("x1")
    curve = traces(page, "Effect of a feature")["Prediction"]
    assert np.polyfit(curve["x"], curve["y"], 2)[0] == pytest.approx(9, rel=0.05)


def test_a_fleets_worst_member_is_found_and_erased(page, new_model):
    random, model = np.random.default_rng(0), new_model(by="shop")
    shops, (a, noise) = np.arange(720) % 12, random.normal(size=(2, 720))
    y = 100 * shops + np.where(shops == 7, noise, 5 * a + 0.1 * noise)
    rows = zip(shops.tolist(), a.tolist(), y.tolist(), strict=True)
    model.observe([{"x": {"shop": f"s/{shop}", "a": a}, "y": y} for shop, a, y in rows])
    assert np.ptp(ok(model.get("/plot"))["y"]) < 50
    page.goto(model_address(model.name))
    expect(panel(page, "Try a prediction").get_by_label("shop")).to_have_value("s/11")
    members = panel(page, "Members")
    expect(members.get_by_role("rowheader").first).to_have_text("s/7")
    expect(page.locator(".callout.bad:visible")).to_have_count(0)
    assert barriers(page, within='[aria-label="Members"]') == []
    button(members, "s/7").click()
    expect(page.get_by_role("dialog")).to_contain_text("60 samples")
    assert barriers(page, within="dialog") == []
    own = ok(model.get("/members/s%2F7"))["intercept"]
    expect(page.get_by_role("dialog").locator("td").last).to_have_text(f"{own:.4g}")
    button(page, "Erase").click()
    button(page.get_by_role("dialog", name="Erase s/7?"), "Erase").click()
    expect(members).to_contain_text("1–10 of 11 members")
