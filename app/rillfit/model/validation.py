"""Checking settings and options with pydantic, and putting its complaints plainly."""

import json
import re
from collections.abc import Collection, Sequence
from difflib import get_close_matches
from typing import Any, TypeVar

from pydantic import TypeAdapter, ValidationError

from rillfit.errors import InvalidInput

Parsed = TypeVar("Parsed")

MOST_COMPLAINTS = 5
# Pydantic puts the member of a union that it tried into the location.
_UNION_MEMBER = re.compile(r"(constrained-|function-|literal\[|list\[).*|\[key\]")


def from_text(adapter: TypeAdapter[Parsed], values: dict[str, str]) -> Parsed:
    try:
        return adapter.validate_python(values)
    except ValidationError as error:
        raise InvalidInput(complaints(error.errors(), _keys(adapter))) from None


def from_json(adapter: TypeAdapter[Parsed], values: dict[str, Any]) -> Parsed:
    """Strictly, so that `true` is not 1. A count may still be written as 1e6."""
    counted = {
        key: int(value) if isinstance(value, float) and value.is_integer() else value
        for key, value in values.items()
    }
    try:
        return adapter.validate_json(json.dumps(counted), strict=True)
    except ValidationError as error:
        raise InvalidInput(complaints(error.errors(), _keys(adapter))) from None


def complaints(faults: Sequence[Any], keys: Collection[str] = ()) -> str:
    """Without the input, which pydantic would echo."""
    by_place: dict[str, list[str]] = {}
    for fault in faults[:MOST_COMPLAINTS]:
        parts = [str(part)[:60] for part in fault["loc"] if not _UNION_MEMBER.match(str(part))]
        message = fault["msg"].removeprefix("Value error, ")[:300]
        if fault["type"] == "extra_forbidden":
            message = _unknown(parts[-1] if parts else "", keys)
        by_place.setdefault(".".join(parts), []).append(message)
    return "; ".join(
        f"{place}: {', or '.join(messages)}".replace("or Input should be", "or").removeprefix(": ")
        for place, messages in by_place.items()
    )


def _unknown(key: str, keys: Collection[str]) -> str:
    meant = key not in keys and get_close_matches(key, keys, 1)
    fix = f"Did you mean {meant[0]!r}?" if meant else "Leave it out; /docs lists the options."
    return f"no such option here. {fix}"


def _keys(adapter: TypeAdapter[Any]) -> set[str]:
    schema = adapter.json_schema()
    objects = schema, *schema.get("$defs", {}).values()
    return {key for described in objects for key in described.get("properties", ())}
