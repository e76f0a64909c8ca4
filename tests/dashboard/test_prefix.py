"""The API reference, behind a proxy that serves the service under a path of its own."""

from playwright.sync_api import expect

from tests.support.browser import button, watched_page
from tests.support.nginx import PREFIX


def test_the_reference_needs_no_other_site_and_stays_under_the_prefix(context, site):
    def strip_prefix(route):
        route.fulfill(response=route.fetch(url=route.request.url.replace(PREFIX, "")))

    with watched_page(context, site + PREFIX) as page:
        page.route(f"**{PREFIX}/**", strip_prefix)
        page.goto(f"{PREFIX}/docs")
        page.locator('[data-path="/healthz"]').click()
        operation = page.locator(".opblock.is-open")
        expect(operation).to_contain_text("The worker is alive")
        button(operation, "Try it out").click()
        button(operation, "Execute").click()
        expect(operation.locator(".request-url pre")).to_have_text(f"{site}{PREFIX}/healthz")
        expect(operation.locator(".live-responses-table")).to_contain_text('"ok"')
        way_back = page.locator("nav").get_by_role("link", name="Dashboard")
        expect(way_back).to_have_js_property("href", f"{site}{PREFIX}/")
