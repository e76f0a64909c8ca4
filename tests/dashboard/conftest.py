"""The tests share one browser and one tab, as loading the page takes most of a test's time."""

import os

import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.browser import find_browser, launch, watched
from tests.support.nginx import Nginx, find_nginx
from tests.support.servers import Service

expect.set_options(timeout=15_000)

SMALL = {"width": 400, "height": 340}  # only the tests that scroll to a chart wait for Plotly
RESET = """() => {
    window.fetch = window.plainFetch ?? fetch;
    localStorage.clear();
    document.querySelectorAll("dialog").forEach((dialog) => dialog.remove());
    document.getElementById("notice").replaceChildren();
    location.hash = "/";
}"""


# Playwright runs an event loop in this thread, which other folders' tests must not inherit.
@pytest.fixture(scope="package")
def playwright():
    with sync_playwright() as running:
        yield running


@pytest.fixture(scope="package")
def browser(playwright):
    return launch(playwright, find_browser())


@pytest.fixture(scope="session")
def proxy(redis_server, tmp_path_factory):
    """Each request reaches the two workers on a new connection, so either may take it."""
    program = find_nginx()
    with (
        Service(redis_server.url, "--workers", 2) as pair,
        Nginx(program, tmp_path_factory.mktemp("nginx"), pair.url) as nginx,
    ):
        yield nginx


@pytest.fixture(scope="package")
def site(request):
    return request.getfixturevalue(
        "proxy" if os.environ.get("RILLFIT_TEST_PROXY") else "service"
    ).url


@pytest.fixture(scope="package")
def context(browser, site):
    return browser.new_context(base_url=site, viewport=SMALL)


@pytest.fixture(scope="package")
def tab(context):
    return context.new_page()


@pytest.fixture
def page(tab, site):
    with watched(tab, site):
        yield tab
        if tab.url.startswith(site):
            tab.evaluate(RESET)
    tab.set_viewport_size(SMALL)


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
