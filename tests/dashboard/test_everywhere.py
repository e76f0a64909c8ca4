"""In Firefox, behind a proxy's prefix with two workers, and for assistive technology."""

import contextlib

import pytest
from playwright.sync_api import expect

from tests.support.browser import (
    barriers,
    button,
    drawn,
    find_browser,
    launch,
    model_address,
    needs_chromium,
    panel,
    watched_page,
)
from tests.support.nginx import PREFIX


def test_a_model_is_found_and_cured_in_firefox_behind_a_proxy(playwright, proxy, sensor):
    base = proxy.url + PREFIX
    with (
        contextlib.closing(launch(playwright, find_browser(["firefox-esr", "firefox"]))) as firefox,
        watched_page(firefox.new_context(viewport={"width": 400, "height": 340}), base) as page,
    ):
        page.goto(f"{base}/#status=warn&search={sensor.name}")
        page.get_by_role("link", name=sensor.name).click()
        button(page, "Resist outliers").click()
        button(page.get_by_role("dialog"), "Rebuild").click()
        expect(panel(page, "Verdict")).to_contain_text("Predicts better than simple guesses")
        expect(drawn(page, "Data and fit")).to_contain_text("Outliers")
    assert sensor.weights() == pytest.approx([10, 3], abs=0.1)


def test_axe_finds_no_barrier(page, sensor):
    page.goto(f"/#search={sensor.name}")
    expect(page.get_by_role("link", name=sensor.name)).to_be_visible()
    assert barriers(page) == []
    page.goto(model_address(sensor.name))
    button(page, "Preview").click()
    expect(button(page, "Apply")).to_be_visible()
    assert barriers(page) == []
    button(page, "Rebuild").click()
    expect(page.get_by_role("dialog")).to_be_visible()
    assert barriers(page) == []
    needs_chromium(page, "choose the theme")
    button(page, "Cancel").click()
    page.emulate_media(color_scheme="dark")
    assert barriers(page, only="color-contrast") == []
    page.emulate_media(color_scheme="light")
