import numpy as np
import pytest
from playwright.sync_api import expect

from tests.support.browser import button, drawn, model_address, needs_chromium, panel
from tests.support.models import ok


def headline(page):
    return panel(page, "Verdict").get_by_role("heading")


def confirm(page, label):
    button(page.get_by_role("dialog"), label).click()


def test_the_verdict_follows_the_fit_that_is_served(page, new_model):
    random, model = np.random.default_rng(0), new_model()
    x = random.normal(size=(400, 1))
    y = 5 * x[:, 0] + random.normal(size=400)
    model.learn(x[:5], y[:5])
    page.goto(model_address(model.name))
    expect(headline(page)).to_have_text("Still warming up")
    model.learn(x[5:], y[5:])
    expect(headline(page)).to_have_text("Predicts better than simple guesses")
    expect(panel(page, "Verdict")).to_contain_text("Holding")
    model.refit(method="lasso", alpha=1e9)
    expect(headline(page)).to_have_text("Predicts the same for every row")
    button(page, "Undo the refit").click()
    confirm(page, "Roll back")
    expect(headline(page)).to_have_text("Predicts better than simple guesses")
    model.learn(x, y + 20 * (np.arange(400) > 340))
    expect(headline(page)).to_have_text("Its errors have jumped")
    expect(panel(page, "Verdict")).to_contain_text("Seen recently")


def test_a_sentinel_is_made_missing_even_if_older_samples_must_go(page, new_model):
    model = new_model(retain=90)
    rows = [{"x": {"a": i % 17}, "y": 2 * (i % 17) if i % 9 else -200} for i in range(120)]
    model.observe(rows)
    page.goto(model_address(model.name))
    button(page, "Treat it as missing").click()
    expect(page.get_by_label("Values that mean")).to_have_value("-200")
    confirm(page, "Rebuild")
    expect(page.get_by_role("dialog").get_by_role("alert")).to_have_text(
        "These choices need the samples themselves, and 30 are older than those kept."
    )
    page.get_by_label("Go on without the older samples").check()
    confirm(page, "Rebuild")
    expect(headline(page)).to_have_text("Predicts better than simple guesses")
    assert model.weights() == pytest.approx([0, 2], abs=1e-9)


def test_any_of_many_columns_is_left_out_and_taken_back(page, new_model):
    random, model = np.random.default_rng(0), new_model()
    rows = [
        {f"f{column:02}": value for column, value in enumerate(values)}
        | {"order_id": row, "town": f"t{row % 50}"}
        for row, values in enumerate(random.normal(size=(300, 50)).tolist())
    ]
    model.observe([{"x": x, "y": x["f01"] + x["f02"] / 2} for x in rows])
    page.goto(model_address(model.name))
    expect(panel(page, "Try a prediction").locator("datalist option")).to_have_count(50)
    expect(page.get_by_label("Feature to plot").locator("option")).to_have_count(52)
    button(page, "Leave it out").click()
    expect(page.get_by_role("checkbox", name="order_id")).not_to_be_checked()
    page.get_by_role("checkbox", name="f49").uncheck()
    confirm(page, "Rebuild")
    expect(headline(page)).to_have_text("Predicts better than simple guesses")
    assert model.describe()["settings"]["ignore"] == ["order_id", "f49"]
    button(page, "Rebuild").click()
    page.get_by_role("checkbox", name="f49").check()
    confirm(page, "Rebuild")
    expect(panel(page, "Try a prediction").get_by_label("f49")).to_be_attached()
    assert "f49" in model.describe()["coefficients"]


def test_improve_shows_the_errors_side_by_side_and_applies_the_best(page, sensor):
    results = ok(sensor.post("/compare"))["results"]
    page.goto(model_address(sensor.name))
    button(page, "Improve").click()
    expect(page.locator(".improve td:nth-child(3)")).to_have_text(
        [f"{result['mae']:.4g}" for result in results]
    )
    button(page, "Apply the best").click()
    expect(page.locator(".facts")).to_contain_text("Resists outliers")
    expect(page.locator(".improve")).to_be_empty()
    expect(panel(page, "Verdict")).to_contain_text("Holding")
    assert sensor.metrics()["mae"] == pytest.approx(results[0]["mae"])


def test_a_point_is_corrected_or_removed_from_the_chart(page, new_model):
    model, x = new_model(), np.arange(30.0)
    model.learn(x[:, None] / 2, np.where(x % 10 == 4, 500 - x, x))
    page.goto(model_address(model.name))
    drawn(page, "Data and fit").locator(".point").nth(14).click(force=True)
    expect(page.get_by_label("Sample", exact=True)).to_have_value("15")
    expect(page.get_by_role("dialog").get_by_label("y", exact=True)).to_have_value("486")
    page.get_by_role("dialog").get_by_label("y", exact=True).fill("14")
    confirm(page, "Save")
    needs_chromium(page, "type over a focused number")
    for number in "5", "25":
        expect(page.get_by_role("dialog")).to_have_count(0)
        button(page, "Change a sample").click()
        page.get_by_label("Sample", exact=True).fill(number)
        page.get_by_label("Action").select_option("Remove it")
        confirm(page, "Save")
    expect(page.locator(".answer strong")).to_have_text("29")
    assert model.weights() == pytest.approx([0, 2], abs=1e-9)
