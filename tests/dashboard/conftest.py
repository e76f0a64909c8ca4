"""The tests share one browser and its cache; each has a tab of its own."""

import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.browser import QUIET, find_browser, watched_page

expect.set_options(timeout=15_000)


# Playwright runs an event loop in this thread, which other folders' tests must not inherit.
@pytest.fixture(scope="module")
def browser():
    executable = find_browser()
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=executable, args=QUIET)


@pytest.fixture(scope="module")
def context(browser, service):
    """The window is small, so that only the tests that scroll to a chart wait for Plotly."""
    return browser.new_context(base_url=service.url, viewport={"width": 400, "height": 340})


@pytest.fixture
def page(context, service):
    with watched_page(context, service.url) as watched:
        yield watched


@pytest.fixture
def sensor(new_model):
    """y = 10 + 3 x0, but for every tenth sample, which is 40 too high."""
    random = np.random.default_rng(0)
    x = random.uniform(0, 10, (200, 1))
    y = 10 + 3 * x[:, 0] + random.uniform(-0.1, 0.1, 200)
    y[9::10] += 40
    model = new_model()
    model.learn(x, y)
    return model
