"""Dates and timestamps in text."""

import re
from datetime import UTC, datetime, timedelta
from functools import lru_cache

DAY = timedelta(days=1)
_EPOCH = datetime(1970, 1, 1)
_EPOCH_UTC = _EPOCH.replace(tzinfo=UTC)

_MONTHS = "january february march april may june july august september october november december"
_MONTH_NUMBERS = {
    name[:length]: number
    for number, name in enumerate(_MONTHS.split(), 1)
    for length in (3, 4, len(name))
}
_NAME = rf"(?P<name>{'|'.join(_MONTH_NUMBERS)})\.?"
_CLOCK = (
    r"(?:(?:T|,? +)(?P<hour>\d\d?)(?P<minutes>:\d\d(?::\d\d(?:[.,]\d+)?)?)"
    r" ?(?P<half>[AP]M)? ?(?P<zone>Z|UTC|GMT|[+-]\d\d(?::?\d\d)?)?)?"
)
_ISO = re.compile(r"\d{4}-\d\d-\d\d(?:[T ]\d\d|$)", re.ASCII)
_SPELLINGS = [
    re.compile(date + _CLOCK, re.ASCII | re.IGNORECASE)
    for date in (
        r"(?P<year>\d{4})([-/.])(?P<month>\d\d?)\2(?P<day>\d\d?)",
        r"(?P<first>\d\d?)([-/.])(?P<second>\d\d?)\2(?P<year>\d{4})",
        rf"(?P<day>\d\d?)\.?[- ]{_NAME}[- ](?P<year>\d{{4}})",
        rf"{_NAME} (?P<day>\d\d?),? (?P<year>\d{{4}})",
    )
]
# Dates that only a format can read, such as those with a short year or a named zone.
_DATE_LIKE = re.compile(
    rf"\d\d?(/\d\d?/|[- ]{_NAME}[- ])\d\d(\d\d)?( |$)|\d{{4}}-\d\d-\d\d[T ]\d",
    re.ASCII | re.IGNORECASE,
)

Moments = tuple[datetime | None, datetime | None]


def read_moments(text: str, date_format: str | None) -> Moments | None:
    """The text read day first and month first, or None if it does not look like a date."""
    moment = (date_format and formatted_moment(text, date_format)) or _iso_moment(text)
    if moment:
        return moment, moment
    for spelling in _SPELLINGS:
        if match := spelling.fullmatch(text):
            parts = match.groupdict()
            if "first" not in parts:
                month = parts.get("month") or _MONTH_NUMBERS[parts["name"].lower()]
                moment = _moment(parts, int(month), int(parts["day"]))
                return moment, moment
            if date_format:
                return None, None
            first, second = int(parts["first"]), int(parts["second"])
            return _moment(parts, second, first), _moment(parts, first, second)
    return (None, None) if _DATE_LIKE.match(text) else None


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
    return (moment - (_EPOCH_UTC if moment.tzinfo else _EPOCH)) / DAY


def offset_days(moment: datetime) -> float:
    offset = moment.utcoffset()
    return offset / DAY if offset else 0.0


def _iso_moment(text: str) -> datetime | None:
    try:
        return datetime.fromisoformat(text) if _ISO.match(text) else None
    except ValueError:
        return None


def _moment(parts: dict[str, str], month: int, day: int) -> datetime | None:
    hour = int(parts["hour"] or 0)
    if parts["half"] and hour <= 12:
        hour = hour % 12 + 12 * (parts["half"].upper() == "PM")
    zone = "Z" if (parts["zone"] or "").isalpha() else parts["zone"] or ""
    return _iso_moment(
        f"{parts['year']}-{month:02}-{day:02}T{hour:02}{parts['minutes'] or ''}{zone}"
    )
