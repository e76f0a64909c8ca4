"""The programs in the docs. Those of examples.md check their own results."""

import re
from pathlib import Path

import pytest

DOCS = Path(__file__).parents[2] / "docs"
PROGRAMS = {
    f"{page} {number}": program
    for page in ("examples.md", "client.md")
    for number, program in enumerate(
        re.findall(r"```python\n(.*?)```", (DOCS / page).read_text(), re.DOTALL), 1
    )
}


@pytest.mark.parametrize("place", PROGRAMS)
def test_an_example_runs(place, service, capsys):
    variables = {}
    exec(PROGRAMS[place].replace("http://localhost:8000", service.url), variables)
    if "client" in variables:
        variables["client"].close()
    assert capsys.readouterr().out
