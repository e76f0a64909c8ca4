"""The README and the pages under docs/, read as Markdown."""

import re
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
FENCED = re.compile(
    r"^(?:<!-- not run: (?P<excuse>[^\n]+) -->\n)? *```(?P<language>\w*)\n(?P<text>.*?)^ *```\n",
    re.MULTILINE | re.DOTALL,
)


class Block(NamedTuple):
    line: int
    language: str
    text: str
    excuse: str | None  # why it is not run
    reply: "Block | None" = None


def blocks(page):
    """A block that stands right under an example is taken as its `reply`."""
    source, found, end = page.read_text(), [], 0
    for match in FENCED.finditer(source):
        block = Block(source.count("\n", 0, match.start()) + 1, **match.groupdict())
        if block.language in ("json", "text") and not source[end : match.start()].strip():
            found[-1] = found[-1]._replace(reply=block)
        else:
            found.append(block)
        end = match.end()
    return found


def prose(page):
    return FENCED.sub("", page.read_text())
