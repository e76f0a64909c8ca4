"""What a line of a delimited file is: a row of data, a heading, a comment or a note."""

import re
from collections.abc import Sequence

from rillfit.reading.amounts import is_unit
from rillfit.reading.values import is_figure, is_wording

Fields = Sequence[str]
Measured = Sequence[int]  # the positions of columns that hold numbers or dates

_CAPTION = re.compile(r"[^:]{1,40}:(\s|$)|[*©]|(?i:(foot)?notes?|sources?|legend)$")
_SENTENCE = re.compile(r"[^\W\d_]+ [^\W\d_]+ [^\W\d_]+")
_LETTER = re.compile(r"[^\W\d_]")
_LOGGER_UNITS = frozenset({"TS", "RN", "Avg", "Smp", "Tot", "Max", "Min", "Std", "-"})


def is_blank(fields: Fields) -> bool:
    return not "".join(fields).strip()


def is_marked(fields: Fields) -> bool:
    return fields[0].startswith("#") and is_wording(fields[0])


def is_data(fields: Fields, measured: Measured) -> bool:
    return has_figures(fields, measured) and not has_wording(fields, measured)


def is_heading(fields: Fields, measured: Measured) -> bool:
    return has_wording(fields, measured) and not has_figures(fields, measured)


def is_units(fields: Fields) -> bool:
    cells = [cell for cell in map(str.strip, fields) if cell]
    return 2 * sum(is_unit(cell) or cell in _LOGGER_UNITS for cell in cells) >= len(cells)


def is_comment(fields: Fields, width: int, measured: Measured) -> bool:
    """Among rows of data, some of which may begin with # too."""
    if not is_marked(fields):
        return False
    if len(fields) != width:
        return not has_figures(fields, measured) or fields[0].startswith("# ")
    return fields[0].startswith(("# ", "##")) and not is_data(fields, measured)


def is_prose(first: str, measured: Measured) -> bool:
    """Whether a first field reads like `Source: ...`, or is a sentence in place of a figure."""
    return bool(_CAPTION.match(first) or (0 in measured and _SENTENCE.match(first)))


def begins_notes(fields: Fields, width: int, measured: Measured) -> bool:
    """Prose, as opposed to a row that is faulty or was cut short."""
    first = fields[0].strip()
    if width < 2 or not _LETTER.search(first) or not is_wording(first):
        return False
    if is_prose(first, measured):
        return len(fields) != width or has_wording(fields, measured)
    wordy = " " in first or (len(fields) == 1 and 0 in measured)
    return len(fields) != width and wordy and not has_figures(fields, measured)


def has_figures(fields: Fields, measured: Measured) -> bool:
    return any(is_figure(fields[at]) for at in measured if at < len(fields))


def has_wording(fields: Fields, measured: Measured) -> bool:
    return any(is_wording(fields[at]) for at in measured if at < len(fields))
