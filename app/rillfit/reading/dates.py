"""Dates and timestamps in text."""

import re
from datetime import UTC, datetime, timedelta
from functools import lru_cache

DAY = timedelta(days=1)
_EPOCH = datetime(1970, 1, 1)
EPOCH_UTC = _EPOCH.replace(tzinfo=UTC)

_MONTHS = "january february march april may june july august september october november december"
_MONTH_NUMBERS = {
    name[:length]: number
    for number, name in enumerate(_MONTHS.split(), 1)
    for length in (3, 4, len(name))
}
_NAME = rf"(?P<name>{'|'.join(_MONTH_NUMBERS)})\.?"
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]{0,6}\.?,? +)?"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th|\.)?"
_YEAR = r"(?P<year>(?:1[6-9]|2[01])\d\d)"  # of a date so short that a code could pass for it
_TIME = r"(?P<hour>\d\d?)(?P<minutes>:\d\d(?::\d\d(?:[.,]\d+)?)?) ?(?P<half>[AP]M)?"
_ZONE = r" ?(?:Z|UTC?|GMT)?(?P<offset>[+-]\d\d(?::?\d\d)?)?"
_CLOCK = rf"(?:(?:[T:_]|,? +(?:at )?){_TIME}{_ZONE}(?: \([a-z ]+\))?)?"
_FLAGS = re.ASCII | re.IGNORECASE
_ISO = re.compile(r"\d{4}-(?:\d\d-\d\d(?:[T ]\d\d|$)|W\d\d(?:-\d)?$)", re.ASCII)
_SPELLINGS = [
    re.compile(_WEEKDAY + spelling, _FLAGS)
    for spelling in (
        rf"(?P<year>\d{{4}})([-/.])(?P<month>\d\d?)\2(?P<day>\d\d?){_CLOCK}",
        rf"(?P<first>\d\d?)([-/.])(?P<second>\d\d?)\2(?P<year>\d{{4}}){_CLOCK}",
        rf"{_DAY}[-/ ]?{_NAME},?[-/ ]?(?P<year>\d{{4}}){_CLOCK}",
        rf"{_NAME}[- ]+{_DAY},?[- ](?P<year>\d{{4}}){_CLOCK}",
        rf"{_NAME} +{_DAY} {_TIME}{_ZONE} (?P<year>\d{{4}})",
        rf"(?P<year>\d{{4}})[-/ ]{_NAME}(?:[-/ ]{_DAY}{_CLOCK})?",
        rf"{_YEAR}(?P<month>0[1-9]|1[0-2])(?P<day>[0-3]\d)[T:_ -](?P<hour>[0-2]\d)"
        rf"(?P<minutes>(?::?[0-5]\d){{1,2}}(?:\.\d+)?){_ZONE}",
        rf"{_YEAR}(?:[-/]|[- ]?M)(?P<month>0[1-9]|1[0-2])",
        rf"(?P<month>0?[1-9]|1[0-2])[-/]{_YEAR}",
        rf"{_NAME},?[-/ ]?{_YEAR}",
        rf"{_YEAR}[- ]?Q(?P<quarter>[1-4])",
        rf"Q(?P<quarter>[1-4])[-/ ]{_YEAR}",
    )
]
_FOUR_DIGITS = re.compile(r"\d{4}")
# Dates that only a format can read, such as those with a short year or a named zone.
_DATE_LIKE = re.compile(
    rf"{_WEEKDAY}\d\d?(/\d\d?/|[- ]{_NAME}[- ])\d\d(\d\d)?( |$)|\d{{4}}-\d\d-\d\d[T ]\d"
    r"|[0-3]\d(?P<mark>[-.])(0[1-9]|1[0-2])(?P=mark)\d\d( |$)"
    rf"|({'|'.join(_MONTH_NUMBERS)})(-| ?')\d\d$",
    _FLAGS,
)
# With dots, only a time without seconds can be told from a date.
_TIME_OF_DAY = re.compile(
    r"([01]?\d|2[0-4])(?::|\.(?=\d\d\.00$))([0-5]\d)(?:[:.]([0-5]\d(?:\.\d+)?))? ?([AP]M)?", _FLAGS
)

Moments = tuple[datetime | None, datetime | None]


def read_moments(text: str, date_format: str | None) -> Moments | None:
    """The text read day first and month first, or None if it does not look like a date."""
    moment = (date_format and formatted_moment(text, date_format)) or _iso_moment(text)
    if moment:
        return moment, moment
    for spelling in _SPELLINGS if _FOUR_DIGITS.search(text) else ():
        if match := spelling.fullmatch(text):
            parts = match.groupdict()
            if "first" not in parts:
                moment = _moment(parts, _month(parts), int(parts.get("day") or 1))
                return moment, moment
            if date_format:
                return None, None
            first, second = int(parts["first"]), int(parts["second"])
            return _moment(parts, second, first), _moment(parts, first, second)
    return (None, None) if _DATE_LIKE.match(text) else None


def hours_of_day(text: str) -> float | None:
    if not (match := _TIME_OF_DAY.fullmatch(text)):
        return None
    hour, minute, second, half = match.groups()
    return _hour(int(hour), half) + int(minute) / 60 + float(second or 0) / 3600


def formatted_moment(text: str, date_format: str) -> datetime | None:
    try:
        return datetime.strptime(text, date_format)
    except (ValueError, re.error):
        return None


@lru_cache(maxsize=16)
def spells_digits(date_format: str | None) -> bool:
    """Whether dates in this format, like 20240131, could pass for numbers."""
    return re.fullmatch(r"(%[YymdjHMS])+", date_format or "") is not None


def days(moment: datetime) -> float:
    """Days since 1970. A moment without a zone is taken as UTC."""
    return (moment - (EPOCH_UTC if moment.tzinfo else _EPOCH)) / DAY


def offset_days(moment: datetime) -> float:
    offset = moment.utcoffset()
    return offset / DAY if offset else 0.0


def _iso_moment(text: str) -> datetime | None:
    try:
        return datetime.fromisoformat(text) if _ISO.match(text) else None
    except ValueError:
        return None


def _month(parts: dict[str, str]) -> int:
    if "quarter" in parts:
        return 3 * int(parts["quarter"]) - 2
    return int(parts.get("month") or _MONTH_NUMBERS[parts["name"].lower()])


def _hour(hour: int, half: str | None) -> int:
    return hour % 12 + 12 * (half.upper() == "PM") if half and hour <= 12 else hour


def _moment(parts: dict[str, str], month: int, day: int) -> datetime | None:
    hour = _hour(int(parts.get("hour") or 0), parts.get("half"))
    rest = (parts.get("minutes") or "") + (parts.get("offset") or "")
    return _iso_moment(f"{parts['year']}-{month:02}-{day:02}T{hour:02}{rest}")
