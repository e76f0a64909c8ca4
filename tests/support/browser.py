"""A headless browser, watched for anything that a page should never do."""

import contextlib
import os
import shutil
from urllib.parse import urlencode

import pytest
from axe_playwright_python.sync_playwright import Axe

NAMES = ["chromium", "chromium-browser", "google-chrome"]
QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
# Chromium logs every refused or failed request, though the page expects and shows them.
REFUSED_CALL = "Failed to load resource"


def find_browser(names=None):
    chosen = os.environ.get("RILLFIT_TEST_BROWSER")
    names = names or ([chosen] if chosen else NAMES)
    if not (found := next(filter(None, map(shutil.which, names)), None)):
        pytest.skip(f"no {names[0]} on PATH: install it, or set RILLFIT_TEST_BROWSER")
    return found


def launch(playwright, executable):
    """Firefox as it is shipped is driven by WebDriver BiDi, which this channel selects."""
    if "firefox" in executable:
        return playwright.firefox.launch(executable_path=executable, channel="moz-firefox")
    return playwright.chromium.launch(executable_path=executable, args=QUIET)


@contextlib.contextmanager
def watched(page, origin):
    """Fails on a script or console error, a breach of the CSP, or a request to another origin."""
    faults = []

    def on_console(message):
        refused = REFUSED_CALL in message.text and "/assets/" not in message.location["url"]
        if message.type == "error" and not refused:
            faults.append(message.text)

    def on_request(request):
        if not request.url.removeprefix("blob:").startswith((f"{origin}/", "data:")):
            faults.append(request.url)

    def on_error(error):
        faults.append(error.stack)

    listeners = {"console": on_console, "request": on_request, "pageerror": on_error}
    for event, listener in listeners.items():
        page.on(event, listener)
    yield page
    for event, listener in listeners.items():
        page.remove_listener(event, listener)
    assert faults == []


@contextlib.contextmanager
def watched_page(context, origin):
    with context.new_page() as page, watched(page, origin):
        yield page


def barriers(page, only=None, within=None):
    """What axe finds in the way of people who use a keyboard or a screen reader."""
    options = {"resultTypes": ["violations"]} | ({"runOnly": [only]} if only else {})
    found = Axe().run(page, within, options=options).response["violations"]
    return [(rule["id"], node["target"]) for rule in found for node in rule["nodes"]]


def model_address(name):
    return "/#" + urlencode({"model": name})


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def panel(page, title):
    return page.get_by_role("region", name=title, exact=True)


def drawn(page, title):
    """A chart's Plotly element. It is drawn once it has been scrolled to."""
    chart = page.get_by_role("img", name=title, exact=True)
    chart.scroll_into_view_if_needed()
    chart.locator(".main-svg").first.wait_for()
    return chart.locator(".canvas")


def traces(page, title):
    return {trace["name"]: trace for trace in drawn(page, title).evaluate("chart => chart.data")}


def needs_chromium(page, what):
    if page.context.browser.browser_type.name == "firefox":
        pytest.skip(f"Playwright cannot {what} in Firefox as it is shipped")


def downloaded(page, label):
    needs_chromium(page, "see a download")
    with page.expect_download() as download:
        button(page, label).click()
    return download.value.path()


def choose_file(page, label, file):
    with page.expect_file_chooser() as chooser:
        button(page, label).click()
    chooser.value.set_files(file)
