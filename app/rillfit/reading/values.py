"""What one value is, whatever format it came in."""

import math
import re
import unicodedata
from collections.abc import Iterable
from enum import Enum, auto
from functools import lru_cache

import msgspec

from rillfit import limits
from rillfit.errors import InvalidInput
from rillfit.reading import dates
from rillfit.reading.amounts import Amount, split_amount

MISSING_WORDS = ("NA", "#N/A", "N/A", "n/a", "NaN", "nan", "null", "NULL")
_MISSING_IN_ANY_CASE = frozenset({"", "n/a", "nan", "+nan", "-nan", "null"})
_NUMBER_WORDS = {"true": 1.0, "false": 0.0} | {
    sign + word: float(sign + word) for sign in ("", "+", "-") for word in ("inf", "infinity")
}

_CODE = re.compile(r"0[0-9]+")
_WHOLE = re.compile(r"([+-]?(?:0|[1-9][0-9]*))(?:\.0*)?")
_PLAIN = re.compile(r"[+-]?(?:(?:0|[1-9]\d*)(?:\.\d*)?|\.\d+)(?:e[+-]?\d+)?", re.ASCII | re.I)
_GROUPING = {".": ", '’", ",": ". '’"}
_LAKHS = r"[1-9]\d?(?:,\d\d)+,\d{3}"
_NUMBERS = {
    mark: re.compile(
        rf"[+-]?(?:(?:\d+|[1-9]\d?\d?([{grouping}])\d{{3}}(?:\1\d{{3}})*|{_LAKHS})(?:[{mark}]\d*)?"
        rf"|[{mark}]\d+)(?:e[+-]?\d+)?",
        re.ASCII | re.IGNORECASE,
    )
    for mark, grouping in _GROUPING.items()
}
# Faulty amounts, such as 1,2,3 and $5%, which must not become levels.
_NUMBER_LIKE = re.compile(
    r"[-+( ]*+\d[\d,' ]*+(\.\d+)?[-)]?|(?=.*\d)(?=.*[%$€£¥₹])[+()\d.,' %$€£¥₹]+", re.ASCII
)
_SURROGATE = re.compile("[\ud800-\udfff]")


class Form(Enum):
    MISSING = auto()
    NUMBER = auto()
    CODE = auto()  # digits with a leading zero
    DATE = auto()
    CLOCK = auto()  # a time of day, in hours
    WORD = auto()  # it has readings if its column may show it to be an amount
    NESTED = auto()


class Value(msgspec.Struct, frozen=True, gc=False):
    """A value with its two readings, each None where it is impossible.

    They are a number with a decimal point and with a decimal comma, or a date with the day
    first and with the month first. Most values read the same both ways.
    """

    form: Form
    readings: tuple[float | None, float | None] = (None, None)
    offset: float = 0.0
    unit: str = ""


MISSING = Value(Form.MISSING, (math.nan, math.nan))
_WORD = Value(Form.WORD)
_NESTED = Value(Form.NESTED)


def read_value(cell: object, date_format: str | None = None) -> Value:
    if isinstance(cell, str):
        return _read_text(cell, date_format) if len(cell) <= limits.NAME_LENGTH else _long(cell)
    if cell is None or cell != cell:
        return MISSING
    if isinstance(cell, int | float):
        number = float(cell) if abs(cell) < 1e308 else math.inf
        return Value(Form.NUMBER, (number, number))
    return _NESTED


def is_missing(cell: object) -> bool:
    if not isinstance(cell, str):
        return cell is None or cell != cell
    text = cell.strip()
    return len(text) <= limits.NAME_LENGTH and _is_missing_word(_normalised(text))


def _is_missing_word(text: str) -> bool:
    return text.lower() in _MISSING_IN_ANY_CASE or text in MISSING_WORDS


def _normalised(text: str) -> str:
    return (
        text if text.isascii() else unicodedata.normalize("NFKC", text).replace("−", "-")
    ).strip()


def is_figure(text: str) -> bool:
    """Whether the text is a number, an amount, a date or a time."""
    return bool(_PLAIN.fullmatch(text)) or read_value(text).form not in (Form.WORD, Form.MISSING)


def is_wording(text: str) -> bool:
    return not _PLAIN.fullmatch(text) and read_value(text).form is Form.WORD


def level_text(value: object) -> str:
    """A level's one spelling: 1, 1.0 and "1.0" are all "1", while "007" stays as it is."""
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, float):
        return str(int(value)) if value.is_integer() else repr(value)
    text = str(value)
    return _text_level(text) if len(text) <= limits.NAME_LENGTH else tidy(text)


def required_sides(values: Iterable[Value]) -> set[int]:
    """The readings that are some value's only one: one settles the notation, two conflict."""
    return {
        int(value.readings[0] is None)
        for value in values
        if (value.readings[0] is None) != (value.readings[1] is None)
    }


def tidy(text: str) -> str:
    return unicodedata.normalize("NFC", text.strip().replace("\xa0", " "))


def are_tidy_names(names: list[str]) -> bool:
    """At once, for thousands. It may doubt some that are."""
    joined = "".join(names)
    if not (joined.isascii() or (joined.isprintable() and tidy(joined) == joined)):
        return False
    fit = all(names) and max(map(len, names), default=0) <= limits.NAME_LENGTH
    return fit and (joined.split(None, 1) == [joined] or names == list(map(str.strip, names)))


def text_fault(text: str) -> str | None:
    """Why the text cannot be a name, a level or an id."""
    if not text:
        return "is empty"
    if len(text) > limits.NAME_LENGTH:
        return f"is longer than {limits.NAME_LENGTH} characters"
    if not text.isascii() and _SURROGATE.search(text):
        return "is not valid Unicode"
    return None


def feature_name(key: str) -> str:
    name = tidy(key)
    if fault := text_fault(name):
        raise InvalidInput(f"The feature name {shown(key)} {fault}. Rename it.", "bad_name")
    return name


def shown(value: object) -> str:
    """A user's value, short and safe to put in a message."""
    if isinstance(value, dict | list):
        return "{...}" if isinstance(value, dict) else "[...]"
    text = repr(value[:60] if isinstance(value, str) else value)
    return text if len(text) <= 50 else text[:47] + "..."


def _long(text: str) -> Value:
    text = text.strip()
    return _WORD if len(text) > limits.NAME_LENGTH else _read_text(text, None)


@lru_cache(maxsize=8192)
def _read_text(text: str, date_format: str | None) -> Value:
    text = _normalised(text)
    lower = text.lower()
    if _is_missing_word(text):
        return MISSING
    if lower in _NUMBER_WORDS:
        return Value(Form.NUMBER, (_NUMBER_WORDS[lower], _NUMBER_WORDS[lower]))
    is_plain = _PLAIN.fullmatch(text)
    if not is_plain and (hours := dates.hours_of_day(text)) is not None:
        stated = date_format and "%y" in date_format and dates.formatted_moment(text, date_format)
        if not stated:
            return Value(Form.CLOCK, (hours, hours))
    may_be_date = dates.spells_digits(date_format) or not is_plain
    if may_be_date and (moments := dates.read_moments(text, date_format)):
        first, second = [dates.days(moment) if moment else None for moment in moments]
        either = moments[0] or moments[1]
        return Value(Form.DATE, (first, second), dates.offset_days(either) if either else 0.0)
    readings = (_number(text, "."), _number(text, ","))
    if readings != (None, None):
        return Value(Form.CODE if _CODE.fullmatch(text) else Form.NUMBER, readings)
    if (amount := split_amount(text)) and (value := _amount_value(amount)):
        return value
    return Value(Form.NUMBER) if _NUMBER_LIKE.fullmatch(text) else _WORD


def _amount_value(amount: Amount) -> Value | None:
    digits = f"{amount.digits}e{amount.power}" if amount.power else amount.digits
    readings = (_number(digits, "."), _number(digits, ","))
    if readings == (None, None):
        return None
    return Value(Form.WORD if amount.doubtful else Form.NUMBER, readings, unit=amount.unit)


def _number(text: str, mark: str) -> float | None:
    match = _NUMBERS[mark].fullmatch(text)
    if not match or (mark == "," and text.count(",") > 1):
        return None
    grouping = match[1] or ("," if mark == "." else ".")
    return float(text.replace(grouping, "").replace(mark, "."))


def _text_level(text: str) -> str:
    text = tidy(text)
    if text[:1].isalpha():
        return text.lower() if text.lower() in ("true", "false") else text
    if whole := _WHOLE.fullmatch(text):
        return str(int(whole[1]))
    if _PLAIN.fullmatch(text) and abs(float(text)) <= limits.MAGNITUDE:
        return level_text(float(text))
    return text
