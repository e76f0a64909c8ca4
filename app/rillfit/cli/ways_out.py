"""The service words a refusal for a program that calls it. These are the ways out with `feed`."""

import shlex
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any

from rillfit_client import RillfitError

AUTO = {"shape": "auto", "half_life": "auto"}

_CELL = "Row {row}, {column!r}: {value!r}"
_WORDS = {
    "not_a_number": _CELL + " is not a number. Correct it, or name it with --missing. For a"
    " feature, --category and --ignore are ways out too.",
    "needs_date_format": _CELL + " does not show how dates are written. Correct it, or give the"
    " format, as in --date-format %d/%m/%Y.",
    "needs_decimal": _CELL + " does not show the decimal mark. Correct it, or give --decimal . or"
    " --decimal ,",
    "needs_columns": "The file has no header: its first line holds data. Name the columns, as in"
    " --columns x,y. If that line does name them, say so with --header {line}.",
    "bad_column": "{column!r} holds neither numbers, dates nor text. Leave it out with --ignore.",
    "too_many_columns": "{column!r} would bring the model past its limit of {limit:,} columns."
    " Leave it out with --ignore, in a new model if this one has learned it.",
    "no_target": "The file has no column {column!r}. Name the one to predict with --target."
    " It has {found}.",
    "needs_rebuild": "The model learned its samples under another {settings}. Feed a new one with"
    " --model, or rebuild this one on the dashboard.",
    "unauthorized": "The server wants its API key. Give it as --api-key or in RILLFIT_API_KEY.",
}
_CHECK_URL = "Check --url, and that `rillfit serve` is running."


def explained(error: RillfitError) -> str:
    if error.code in ("unavailable", "not_rillfit", "no_route"):
        return f"{error} {_CHECK_URL}"
    with suppress(KeyError):  # a code without words here, or a server that sends other fields
        return _WORDS[error.code].format_map(_joined(error.fields))
    return str(error)


def cure_options(findings: Iterable[Mapping[str, Any]]) -> str:
    """The options that stand for the `cure` of a verdict or of notices."""
    options = []
    for cure in (finding.get("cure", {}) for finding in findings):
        options += [f"--missing={_spelled(value)}" for value in cure.get("missing_values", ())]
        options += [f"--ignore={name}" for name in cure.get("ignore", ())]
        if cure.get("robust"):
            options.append("--robust")
        if cure.keys() & AUTO.keys():
            options.append("--auto")
    return shlex.join(dict.fromkeys(options))


def _spelled(value: float | str) -> str:
    return value if isinstance(value, str) else str(value).removesuffix(".0")


def _joined(fields: Mapping[str, Any]) -> dict[str, Any]:
    return {
        name: ", ".join(map(str, value)) if isinstance(value, list) else value
        for name, value in fields.items()
    }
