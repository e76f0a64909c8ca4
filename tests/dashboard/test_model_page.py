import json
import re

import numpy as np
import pytest
from playwright.sync_api import expect

from tests.support.browser import button, drawn, model_address, panel, traces

RANGES = "chart => [chart.layout.xaxis.range, chart.layout.yaxis.range]"


def test_a_refit_is_previewed_applied_and_rolled_back(page, sensor):
    before = sensor.weights()
    page.goto(model_address(sensor.name))
    button(page, "Preview").click()
    expect(panel(page, "Refit")).to_contain_text("left out 20 outliers")
    expect(page.locator(".preview .callout")).to_contain_text("It helps.")
    preview = traces(page, "The preview")
    assert preview["Outliers"]["customdata"] == list(range(10, 201, 10))
    assert np.polyfit(preview["Fit"]["x"], preview["Fit"]["y"], 1) == pytest.approx(
        [3, 10], abs=0.05
    )
    assert sensor.weights() == pytest.approx(before)

    button(page, "Apply").click()
    expect(button(page, "Roll back")).to_be_visible()
    assert sensor.weights() == pytest.approx([10, 3], abs=0.05)
    expect(drawn(page, "Data and fit")).to_contain_text("Outliers")
    assert traces(page, "Error over time")["Refit"]["x"][0] == 200

    button(page, "Rebuild").click()
    expect(page.get_by_role("dialog")).to_contain_text(
        "That undoes the Drop outliers (RANSAC) refit"
    )
    button(page, "Cancel").click()
    button(page, "Roll back").click()
    expect(page.get_by_role("dialog")).to_contain_text(
        "This undoes the Drop outliers (RANSAC) refit"
    )
    button(page.get_by_role("dialog"), "Roll back").click()
    expect(button(page, "Roll back")).to_have_count(0)
    assert sensor.weights() == pytest.approx(before)

    for method in "svd", "ridge", "lasso", "gd", "hough":
        page.get_by_label("Method").select_option(method)
        page.get_by_label("Newest samples to use").fill("100")
        page.keyboard.press("Enter")
        slope = sensor.refit(method=method, last=100, apply=False)["coefficients"]["x0"]
        expect(page.locator(".preview")).to_be_visible()
        expect(page.locator(".preview td").nth(1)).to_have_text(f"{slope:.4g}")
        assert not re.search("undefined|NaN|–", page.locator(".preview [role=status]").inner_text())


def test_another_workers_samples_show_without_disturbing_the_user(page, sensor, other_api):
    page.goto(model_address(sensor.name))
    chart = drawn(page, "Error over time")
    box = chart.bounding_box()
    page.mouse.move(box["x"] + 150, box["y"] + 80)
    page.mouse.down()
    page.mouse.move(box["x"] + 300, box["y"] + 180, steps=2)
    page.mouse.up()
    page.wait_for_function("chart => !chart.layout.yaxis.autorange", arg=chart.element_handle())
    zoom = chart.evaluate(RANGES)
    field = panel(page, "Try a prediction").get_by_label("x0")
    field.fill("4.5")

    sensor.on(other_api).learn([[20]], [700])
    expect(page.locator(".facts")).to_contain_text("201 samples")
    drawn(page, "Error over time")
    page.wait_for_function("chart => chart.data[0].x.includes(201)", arg=chart.element_handle())
    assert chart.evaluate(RANGES) == zoom
    expect(field).to_be_focused()
    field.press("Enter")
    expect(page.locator(".answer strong")).to_have_text(
        f"{sensor.predict(x0=4.5)['prediction']:.4g}"
    )
    field.fill("many")
    expect(page.locator(".answer")).to_have_count(0)
    field.press("Enter")
    expect(panel(page, "Try a prediction").get_by_role("alert")).to_contain_text("many")
    field.fill("4")
    expect(panel(page, "Try a prediction").get_by_role("alert")).to_have_count(0)


def test_names_stay_text_and_fit_a_phone(page, new_model):
    markup = "<b>%{x}&amp;<a href=x>y</a>"
    model = new_model(target=markup)
    levels = ["__proto__", "<i>%{y}</i>", "constructor"]
    rows = [
        {"__proto__": row % 7, f"{markup}2": levels[row % 3], markup: 50 * (row % 3) + row % 5}
        for row in range(60)
    ]
    model.post("/observe", json.dumps(rows).encode()).raise_for_status()
    page.set_viewport_size({"width": 360, "height": 600})
    page.goto(model_address(model.name))
    expect(page.locator(".facts b")).to_have_text(markup)
    expect(panel(page, "Coefficients")).to_contain_text(f"{markup}2=<i>%{{y}}</i>")
    expect(page.locator(".answer")).to_contain_text(markup)
    expect(panel(page, "Try a prediction").get_by_label("__proto__", exact=True)).to_have_value("3")

    chart = drawn(page, "Data and fit")
    expect(chart.locator(".xtick")).to_have_text(levels)
    expect(chart.locator(".xtitle")).to_have_text(f"{markup}2")
    chart.evaluate("chart => Plotly.Fx.hover(chart, [{curveNumber: 0, pointNumber: 1}])")
    expect(chart.locator(".hovertext")).to_contain_text("<i>%{y}</i>")
    expect(drawn(page, "Predicted against actual").locator(".ytitle")).to_have_text(markup)
    page.get_by_label("Coefficient to follow").select_option("__proto__")
    assert traces(page, "Coefficient over time")["Coefficient"]["y"]
    assert traces(page, "Interval coverage")["Observed"]["y"] == list(
        model.metrics()["coverage_by_level"].values()
    )
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_a_wide_model_shows_its_strongest_columns_and_predicts_from_a_whole_row(page, new_model):
    model = new_model(learner="sgd")
    rows = [{f"word{50 * row + column}": 1 for column in range(50)} for row in range(100)]
    model.observe([{"x": x, "y": 1 + number % 7} for number, x in enumerate(rows)])
    page.goto(model_address(model.name))
    expect(panel(page, "Coefficients")).to_contain_text("The 40 strongest of 5,000")
    expect(panel(page, "Try a prediction").get_by_role("textbox")).to_have_count(50)
    prediction = model.predict({"x": rows[-1]})["prediction"]
    expect(page.locator(".answer strong")).to_have_text(f"{prediction:.4g}")


def test_a_preview_shows_zeros_and_does_not_outlive_its_model(page, new_model):
    random, model = np.random.default_rng(0), new_model()
    x = random.normal(size=(300, 60))
    model.learn(x, x @ np.arange(60))
    page.goto(model_address(model.name))
    page.get_by_label("Method").select_option("lasso")
    panel(page, "Refit").get_by_role("spinbutton").first.fill("1e9")
    button(page, "Preview").click()
    expect(page.locator(".preview .callout")).to_contain_text("It is worse.")
    assert set(page.locator(".preview td:last-child").all_inner_texts()[:-1]) == {"0"}
    assert "–" not in page.locator(".preview table").inner_text()
    current = traces(page, "The current fit")
    assert sorted(current["Samples"]["y"]) == pytest.approx(sorted(current["Fit"]["y"]))
    model.put(ignore=["x59"], **{"from": model.name}).raise_for_status()
    expect(page.locator(".preview")).to_be_hidden()


def test_a_narrow_interval_keeps_its_digits_and_a_quantile_is_given(page, new_model):
    random, model = np.random.default_rng(0), new_model()
    x = random.normal(size=(200, 1))
    model.learn(x, 1013.26 + 0.05 * random.normal(size=200))
    page.goto(model_address(model.name))
    reply = model.predict(x0=x[-1, 0], _quantile=0.9)
    expect(page.locator(".answer")).to_contain_text(
        f"{reply['lower']:,.2f} to {reply['upper']:,.2f}"
    )
    page.get_by_label("Quantile").fill("90")
    button(page, "Predict").click()
    expect(page.locator(".answer")).to_contain_text(f"stays under {reply['quantile']:,.2f}")


def test_a_lost_connection_shows_and_heals(page, context, sensor):
    page.goto(model_address(sensor.name))
    expect(page.locator(".facts")).to_contain_text("200 samples")
    expect(page.locator("#connection")).to_have_text("Live")
    context.set_offline(True)
    try:
        expect(page.locator("#trouble")).to_contain_text("cannot be reached")
        sensor.learn([[1]], [13])
        expect(page.locator(".facts")).to_contain_text("200 samples")
    finally:
        context.set_offline(False)
    expect(page.locator(".facts")).to_contain_text("201 samples")
    expect(page.locator("#trouble")).to_be_empty()
    sensor.client.delete(sensor.path)
    expect(page.locator("main")).to_contain_text("This model does not exist")
