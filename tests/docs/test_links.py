"""Every link between pages, and every page that the code names, leads somewhere."""

import re

import pytest

from tests.support.manual import PAGES, ROOT, prose

SOURCES = [*ROOT.glob("app/**/*.py"), *ROOT.glob("app/**/*.js"), *ROOT.glob("client/**/*.py")]


def anchors(page):
    """As GitHub makes them."""
    headings = re.findall(r"^#+ (.+)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page):
    return re.findall(r"\]\((?!https://)([^)]+)\)", prose(page))


def resolves(link, page):
    path, _, anchor = link.partition("#")
    target = page.parent / path if path else page
    return target.is_file() and (not anchor or anchor in anchors(target))


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_links_and_anchors_resolve(page):
    assert [link for link in links(page) if not resolves(link, page)] == []


def test_the_readme_lists_every_page():
    readme, *pages = PAGES
    assert {f"docs/{page.name}" for page in pages} <= set(links(readme))


def test_the_pages_that_the_code_names_exist():
    text = "".join(source.read_text() for source in SOURCES)
    named = re.findall(r"docs/\w+\.md(?:#[\w-]+)?", text)
    assert [link for link in named if not resolves(link, PAGES[0])] == []
