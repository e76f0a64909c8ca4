"""The tests share one browser and its cache; each has a tab of its own."""

import os

import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.browser import find_browser, launch, watched_page
from tests.support.nginx import Nginx
from tests.support.servers import Service

expect.set_options(timeout=15_000)


# Playwright runs an event loop in this thread, which other folders' tests must not inherit.
@pytest.fixture(scope="module")
def playwright():
    with sync_playwright() as running:
        yield running


@pytest.fixture(scope="module")
def browser(playwright):
    return launch(playwright, find_browser())


@pytest.fixture(scope="session")
def proxy(redis_server, tmp_path_factory):
    """Each request reaches the two workers on a new connection, so either may take it."""
    with (
        Service(redis_server.url, "--workers", 2) as pair,
        Nginx(tmp_path_factory.mktemp("nginx"), pair.url) as nginx,
    ):
        yield nginx


@pytest.fixture(scope="module")
def site(request):
    return request.getfixturevalue(
        "proxy" if os.environ.get("RILLFIT_TEST_PROXY") else "service"
    ).url


@pytest.fixture(scope="module")
def context(browser, site):
    """The window is small, so that only the tests that scroll to a chart wait for Plotly."""
    return browser.new_context(base_url=site, viewport={"width": 400, "height": 340})


@pytest.fixture
def page(context, site):
    with watched_page(context, site) as watched:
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
