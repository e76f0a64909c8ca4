"""Behind a proxy that serves the service under a path of its own."""

from playwright.sync_api import expect

from tests.support.browser import button

PREFIX = "/tools/fit"


def test_the_reference_sends_its_requests_under_the_prefix(page, site):
    def strip_prefix(route):
        if PREFIX in route.request.url:
            route.fulfill(response=route.fetch(url=route.request.url.replace(PREFIX, "")))
        else:
            route.fulfill(status=404)

    page.route("**/*", strip_prefix)
    page.goto(f"{PREFIX}/docs")
    page.get_by_text("/healthz", exact=True).click()
    button(page, "Try it out").click()
    button(page, "Execute").click()
    expect(page.locator(".request-url pre")).to_have_text(f"{site}{PREFIX}/healthz")
    expect(page.locator(".live-responses-table")).to_contain_text('"ok"')
