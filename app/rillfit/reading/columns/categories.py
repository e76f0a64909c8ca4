"""Cells as the levels of a category."""

import math
from itertools import repeat

from rillfit.design.block import Kind
from rillfit.reading.columns.cells import Cells, Column, value_of
from rillfit.reading.known import is_word
from rillfit.reading.reading import Reading
from rillfit.reading.values import (
    MISSING,
    Form,
    Value,
    is_missing,
    level_text,
    read_value,
    text_fault,
)


def category(cells: Cells, reading: Reading) -> Column:
    keys = [*zip(map(type, cells.raw), cells.raw, strict=True)]  # as True is not the level 1
    try:
        distinct = dict.fromkeys(keys)
    except TypeError:
        position = next(at for at, cell in enumerate(cells.raw) if isinstance(cell, dict | list))
        raise cells.unreadable(position, Value(Form.NESTED), reading) from None
    spelled: dict[tuple[type, object], str] = {}
    firsts: dict[str, str] = {}
    for key in distinct:
        cell = key[1]
        if (text := _text(cell, reading)) is None:
            continue
        if isinstance(cell, float) and math.isinf(cell):
            raise cells.unreadable(keys.index(key), read_value(cell), reading)
        # A word is spelled as the model has it, or else as it first came.
        if known := reading.known.level(cells.name, text):
            spelled[key] = known
        elif fault := text_fault(text):
            problem = f"{fault}, so it cannot be a level. Change it, or list the column in ignore=."
            raise cells.refusal(keys.index(key), problem)
        elif cells.name in reading.keys:
            spelled[key] = text
        else:
            first = firsts.setdefault(text.casefold(), text)
            spelled[key] = first if first == text or is_word(text) else text
    levels = sorted(set(spelled.values()))
    numbers = {level: float(code) for code, level in enumerate(levels)}
    codes = {key: numbers[level] for key, level in spelled.items()}
    values = [*map(codes.get, keys, repeat(math.nan))]
    return Column(Kind.CATEGORY if levels else None, values, levels)


def _text(cell: object, reading: Reading) -> str | None:
    """Only sentinels and decimal commas make it matter whether the cell is a number."""
    if not (reading.missing_values or reading.decimal == ","):
        return None if is_missing(cell) else level_text(cell)
    if (value := value_of(cell, Kind.CATEGORY, reading)) is MISSING:
        return None
    is_bare = value.form is Form.NUMBER and not value.unit
    if reading.decimal == "," and is_bare and "," in str(cell) and value.readings[1] is not None:
        return level_text(value.readings[1])
    return level_text(cell)
