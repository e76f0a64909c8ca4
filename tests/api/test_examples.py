"""The programs in docs/examples.md, each of which checks its own result."""

import re
from pathlib import Path

import pytest

PAGE = (Path(__file__).parents[2] / "docs" / "examples.md").read_text()
PROGRAMS = dict(re.findall(r"^## (.+?)\n.*?```python\n(.*?)```", PAGE, re.DOTALL | re.MULTILINE))


@pytest.mark.parametrize(
    "title", ["ETAs with late labels", "A demand forecast", "A drifting sensor"]
)
def test_an_example_runs(title, service, capsys, monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    variables = {}
    exec(PROGRAMS[title].replace("http://localhost:8000", service.url), variables)
    variables["model"].close()
    assert capsys.readouterr().out
