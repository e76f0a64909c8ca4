"""Which name a column goes by: a nested one is dotted, and letter case does not matter."""

from collections.abc import Collection, Iterable, Sequence
from itertools import filterfalse
from typing import Any

from rillfit import limits
from rillfit.errors import InvalidInput
from rillfit.reading.reading import Entangled, Reading
from rillfit.reading.values import feature_name, shown, tidy


def spelled(name: str, keys: Collection[str], reading: Reading) -> str:
    """The one key that is this name in another case, unless that is a feature; else the name."""
    if name in keys:
        return name
    folded = name.casefold()
    alike = [key for key in keys if tidy(key).casefold() == folded]
    taken = len(alike) != 1 or alike[0] in reading.kinds or alike[0] in reading.ignore
    return name if taken else alike[0]


def respellings(
    names: Sequence[str], rows: Iterable[Collection[str]], stated: Iterable[str], reading: Reading
) -> dict[str, str]:
    """New names that are a known feature, a `stated` name or an earlier new one, in another case.

    Two names that stand in one row, such as T and t, are two columns.
    """
    by_folded = {name.casefold(): name for name in stated}
    joined = "".join(names) + "".join(by_folded.values())
    if joined == joined.casefold() and not reading.known.has_capitals():
        return {}
    found = {}
    for name in filterfalse(reading.kinds.__contains__, reading.known.new_among(names)):
        alike = reading.known.features_like(name)
        usual = alike[0] if alike else by_folded.setdefault(name.casefold(), name)
        if usual != name and len(alike) <= 1 and name not in reading.ignore:
            found[name] = usual
    if found and reading.unrelated:
        raise Entangled
    apart: set[str] = set()
    for row in rows if found else ():
        taken: set[str] = set()
        for usual in (found[name] for name in row if name in found):
            if usual in row or usual in taken:
                apart.add(usual)
            taken.add(usual)
    return {name: usual for name, usual in found.items() if usual not in apart}


def flattened_rows(
    xs: Sequence[dict[str, Any]], rows: Sequence[int], passed: Collection[str], reading: Reading
) -> list[dict[str, Any]]:
    objects = {key for x in xs for key, cell in x.items() if type(cell) is dict}
    plain = {key for key in objects if key in reading.kinds}
    for x in xs:
        plain.update(key for key in x.keys() & objects if type(x[key]) in (str, int, float, bool))
    return [flattened(x, row, passed, plain) for x, row in zip(xs, rows, strict=True)]


def flattened(
    x: dict[str, Any], row: int, passed: Collection[str], features: Collection[str] = ()
) -> dict[str, Any]:
    """{"m": {"t": 1}} as {"m.t": 1}. To pass over an object is to pass over all that it holds."""
    flat: dict[str, Any] = {}

    def enter(inner: dict[str, Any], prefix: str, depth: int) -> None:
        for key, cell in inner.items():
            name = prefix + key
            if type(cell) is not dict or name in passed:
                if name in flat:
                    raise InvalidInput(
                        f"Row {row} has the name {shown(name)} twice. Rename one.",
                        "duplicate_name",
                        row=row,
                        column=name,
                    )
                flat[name] = cell
            elif name in features:
                raise InvalidInput(
                    f"Row {row}, {shown(name)}: an object stands where other rows have one value."
                    " Send a number, a date or text.",
                    "bad_value",
                    row=row,
                    column=name,
                )
            elif depth < limits.NESTING:
                enter(cell, feature_name(name) + ".", depth + 1)
            else:
                raise InvalidInput(
                    f"Row {row}, {shown(name)}: objects are nested more than {limits.NESTING} deep."
                    " Flatten it, or list it in ignore=.",
                    "bad_value",
                    row=row,
                    column=name,
                )

    enter(x, "", 1)
    return flat
