import shlex
import uuid

import numpy as np
import pytest
from playwright.sync_api import expect

from tests.support.browser import button, choose_file, downloaded, model_address, watched_page
from tests.support.models import Remote, ok, refused
from tests.support.servers import RedisServer, Service


def test_models_are_searched_and_paged(page, api):
    family = uuid.uuid4().hex
    for number in range(27):
        Remote(api, f"{family}-{number:02}").learn([[1], [2]], [1, 2])
    page.goto("/#/")
    page.get_by_label("Search models").fill(family)
    expect(page.locator(".pager")).to_contain_text("1–25 of 27 models")
    button(page, "Next").click()
    expect(page.get_by_role("rowheader")).to_have_text([f"{family}-25", f"{family}-26"])
    link = page.get_by_role("link", name=f"{family}-26")
    link.focus()
    Remote(api, f"{family}-26").learn([[3]], [3])
    expect(page.locator("tbody tr").last.locator("td").nth(2)).to_have_text("3")
    expect(link).to_be_focused()


def test_the_failing_model_is_found_and_the_view_is_kept_in_the_address(page, api):
    family, (x, noise) = uuid.uuid4().hex, np.random.default_rng(0).normal(size=(2, 300))
    for number, slope in (1, 9), (2, 0), (3, 3):
        Remote(api, f"{family}-{number}").learn(x[:, None], slope * x + noise)
    page.goto("/#/")
    page.get_by_label("Search models").fill(family)
    names = page.get_by_role("rowheader")
    page.get_by_label("Order of models").select_option("skill")
    expect(names).to_have_text([f"{family}-{number}" for number in (2, 3, 1)])
    page.get_by_label("Verdicts to show").select_option("Needs attention")
    page.reload()
    expect(names).to_have_text([f"{family}-2"])
    expect(page.locator("tbody")).to_contain_text("No better than guessing the average")
    names.get_by_role("link").click()
    page.get_by_role("link", name="Models").click()
    expect(page.get_by_label("Order of models")).to_have_value("skill")
    expect(names).to_have_count(1)


def test_a_model_is_created_and_deleted_by_keyboard_alone(page, api):
    name = f"<img src=x> 'a&b' #?%41 {uuid.uuid4().hex}"

    def press(label):
        for _ in range(12):
            page.keyboard.press("Tab")
            if page.evaluate("document.activeElement.textContent") == label:
                return page.keyboard.press("Enter")
        return pytest.fail(f"Tab does not reach {label}")

    def names():
        return [
            model["name"] for model in ok(api.get("/models", params={"search": name}))["models"]
        ]

    page.goto("/dashboard")
    expect(page.locator("#connection")).to_have_text("Live")
    press("New model")
    page.keyboard.insert_text(name)
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", level=1)).to_have_text(name)
    _, url, _, body = shlex.split(page.locator("pre").inner_text().splitlines()[0])
    refused(api.post(url, content=body))
    filled_in = body.replace("VALUE", "1").replace("TARGET", "2")
    assert ok(api.post(url, content=filled_in))["n"] == 1
    expect(page.locator(".facts")).to_contain_text("1 sample")
    assert names() == [name]
    press("Delete")
    press("Delete")
    expect(page.get_by_role("heading", level=1)).to_have_text("Models")
    assert names() == []


def test_an_export_is_imported_under_another_name(page, api, sensor):
    page.goto(model_address(sensor.name))
    file = downloaded(page, "Export")
    page.get_by_role("link", name="Models").click()
    choose_file(page, "Import", file)
    copy = Remote(api)
    page.get_by_label("Model name").fill(copy.name)
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", level=1)).to_have_text(copy.name)
    assert copy.weights().tolist() == sensor.weights().tolist()


def test_a_new_service_asks_for_its_key_and_a_reader_can_only_look(context, tmp_path):
    keys = {"RILLFIT_API_KEY": "the-key-that-writes", "RILLFIT_READ_KEY": "the-key-that-reads"}
    with (
        RedisServer(tmp_path) as redis,
        Service(redis.url, environment=keys) as service,
        service.client(headers={"authorization": "Bearer the-key-that-writes"}) as writer,
        watched_page(context, service.url) as page,
    ):
        page.goto(service.url)
        page.get_by_label("API key").fill("wrong")
        page.keyboard.press("Enter")
        expect(page.get_by_role("dialog")).to_contain_text("did not accept")
        page.get_by_label("API key").fill("the-key-that-reads")
        page.keyboard.press("Enter")
        expect(page.locator("pre")).to_contain_text(f"{service.url}/models/houses/observe")
        expect(button(page, "Choose a file")).to_be_disabled()

        Remote(writer, "line").observe([{"x": {"=a": a}, "y": 2 * a} for a in (1, 2, 3)])
        page.get_by_role("link", name="line").click()
        expect(page.locator(".answer strong")).to_have_text("6")
        for action in "Delete", "Export", "Preview":
            expect(button(page, action)).to_be_disabled()
        header, *rows = downloaded(page, "Download samples").read_text().splitlines()
        assert len(rows) == 3
        assert "'=a" in header

        button(page, "Change key").click()
        page.get_by_label("API key").fill("the-key-that-writes")
        page.keyboard.press("Enter")
        expect(button(page, "Delete")).to_be_enabled()
