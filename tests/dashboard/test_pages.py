import re

import pytest


@pytest.mark.parametrize("path", ["/", "/dashboard", "/docs"])
def test_a_page_allows_only_its_own_scripts(api, path):
    page = api.get(path)
    policy = dict(
        rule.split(maxsplit=1) for rule in page.headers["content-security-policy"].split(";")
    )
    assert policy.get("script-src", policy["default-src"]) == "'self'"
    assert policy["frame-ancestors"] == "'none'"
    assets = re.findall(r'"(assets/[^"]+)"', page.text)
    assert {api.head(f"/{asset}").status_code for asset in assets} == {200}


def test_a_large_script_is_compressed_and_sent_once(api):
    first = api.get("/assets/plotly.min.js")
    assert first.num_bytes_downloaded < len(first.content) / 2
    again = api.get("/assets/plotly.min.js", headers={"if-none-match": first.headers["etag"]})
    assert (again.status_code, again.content) == (304, b"")


@pytest.mark.parametrize("name", ["absent.js", "kit", "%2e%2e/config.py"])
def test_only_the_dashboards_files_are_served(api, name):
    assert api.get(f"/assets/{name}").status_code == 404
