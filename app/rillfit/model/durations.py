"""Spans of event time, as settings spell them: 90s, 15m, 12h, 30d or 4w."""

from typing import Annotated

from pydantic import AfterValidator, Field

DAYS = {"s": 1 / 86_400, "m": 1 / 1_440, "h": 1 / 24, "d": 1.0, "w": 7.0}


def in_days(setting: object) -> float | None:
    """None for a setting that is not a duration."""
    if isinstance(setting, str) and setting != "auto":
        return float(setting[:-1]) * DAYS[setting[-1]]
    return None


def _checked(text: str) -> str:
    count, unit = text[:-1], text[-1:]
    if not (unit in DAYS and count.isascii() and count.replace(".", "", 1).isdigit()):
        raise ValueError('a duration such as "30d", in s, m, h, d or w')
    if not 1e-8 < float(count) * DAYS[unit] < 1e6:
        raise ValueError("a duration between a millisecond and a million days")
    return text


Duration = Annotated[str, AfterValidator(_checked), Field(examples=["30d", "12h"])]
