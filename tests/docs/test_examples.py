"""Each page's examples run in order, from a checkout, against one new `rillfit serve`.

An example is an sh or python block. A json block right under it is part of its last reply, and a
text block is all that it prints. Numbers must agree to the digits shown. An example that cannot
run has `<!-- not run: REASON -->` on the line above it.
"""

import json
import os
import re
import subprocess
import sys
from collections import Counter
from decimal import Decimal

import pytest

from tests.support.manual import PAGES, ROOT, blocks
from tests.support.servers import START_SECONDS, Service

SHELL = f"""set -eo pipefail
curl() {{ command curl --silent --show-error --noproxy '*' --fail-with-body -w '\\n' "$@"; }}
rillfit() {{ '{sys.executable}' -m rillfit "$@"; }}
"""
INTERPRETERS = {"sh": ["bash", "-c"], "python": [sys.executable, "-c"]}
CURL_REFUSED = 22
NUMBER = re.compile(r"(-?\d+(?:\.\d+)?)")


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    checkout, data = tmp_path_factory.mktemp("checkout"), tmp_path_factory.mktemp("data")
    (checkout / "docs").symlink_to(ROOT / "docs")

    def run_example(block):
        text = re.sub(r"(http://)?localhost:8000", service.url, block.text)
        if block.language == "sh":
            text = SHELL + text.replace("scripts/rillfit", "rillfit")
        return subprocess.run(
            [*INTERPRETERS[block.language], text],
            cwd=checkout,
            env=os.environ | {"RILLFIT_URL": service.url, "RILLFIT_DATA_DIR": str(data)},
            capture_output=True,
            text=True,
            timeout=START_SECONDS,
        )

    with Service("", "--data-dir", data) as service:
        yield run_example
        service.process.terminate()  # so that it stops its Redis
        service.process.wait()


def as_shown(actual, shown):
    """`actual`, without the fields and digits that `shown` leaves out."""
    match actual, shown:
        case dict(), dict():
            return {key: as_shown(actual[key], shown[key]) for key in shown if key in actual}
        case list(), list() if len(actual) == len(shown):
            return list(map(as_shown, actual, shown))
        case float() | Decimal(), Decimal():
            return Decimal(actual).quantize(shown)
    return actual


def words_and_numbers(text):
    return [Decimal(part) if NUMBER.fullmatch(part) else part for part in NUMBER.split(text)]


def examples(page):
    return [block for block in blocks(page) if block.language in INTERPRETERS and not block.excuse]


@pytest.mark.parametrize("page", list(filter(examples, PAGES)), ids=lambda page: page.name)
def test_the_examples_run_and_give_the_replies_shown(page, run):
    for block in examples(page):
        done = run(block)
        place = f"{page.name}:{block.line}\n{done.stdout[-2000:]}{done.stderr}"
        actual = shown = ()
        if block.reply and block.reply.language == "text":
            actual, shown = words_and_numbers(done.stdout), words_and_numbers(block.reply.text)
        elif block.reply:
            actual = json.loads(done.stdout.splitlines()[-1])
            shown = json.loads(block.reply.text, parse_float=Decimal)
        assert done.returncode == (CURL_REFUSED if "code" in shown else 0), place
        assert as_shown(actual, shown) == shown, place


def test_few_blocks_are_left_out():
    left_out = Counter(
        block.excuse or f"{block.language} in {page.name}"
        for page in PAGES
        for block in blocks(page)
        if block not in examples(page)
    )
    assert left_out == {
        "starts a server": 5,
        "needs the service stopped": 2,
        "needs Docker": 1,
        "installs": 1,
        "a benchmark": 4,
        "text in operations.md": 1,  # the ACL, which tests/store/test_privileges.py runs
    }


@pytest.mark.parametrize(
    ("actual", "shown"),
    [
        ({"a": 1.26}, {"a": Decimal("1.2")}),
        ({"a": 1.4}, {"a": 1}),
        ({"a": 1}, {"b": 1}),
        ([1, 2], [1]),
    ],
)
def test_a_wrong_reply_is_noticed(actual, shown):
    assert as_shown(actual, shown) != shown
