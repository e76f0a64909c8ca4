"""One column of a data frame, typed at once where its values allow that."""

import re
from collections.abc import Sequence

import numpy as np
import polars as pl

from rillfit import limits
from rillfit.design.block import Kind
from rillfit.errors import InvalidInput
from rillfit.reading import dates
from rillfit.reading.columns.cells import Cells, Column, is_label, stated_numbers
from rillfit.reading.columns.rule import read_column
from rillfit.reading.reading import Reading
from rillfit.reading.values import MISSING_WORDS, shown

_FEW_ROWS = 500  # below this, finding the distinct values costs more than it saves
_TICKS_A_DAY = {"day": 1.0, "ms": 86_400e3, "us": 86_400e6, "ns": 86_400e9}
_FARTHEST_DAY = 2_932_897  # the end of the year 9999
_ISO_MOMENT = (
    r"((?:1[7-9]|2[01])\d\d-\d\d-\d\d)"  # years whose microseconds are exact as floats
    r"(?:([T ]\d\d:\d\d)(:[0-5]\d(?:\.\d{1,6})?)?(Z|[+-][01]\d:[0-5]\d)?)?"
)


def gaps(series: pl.Series) -> pl.Series:
    if series.dtype == pl.String:
        return (series.str.strip_chars() == "").fill_null(True)
    return series.is_null()


def needs_spelling(kind: Kind | None, reading: Reading) -> bool:
    """Whether a column's numbers must be read as they are written, and not as floats."""
    may_be_dates = dates.spells_digits(reading.date_format)
    return kind is Kind.CATEGORY or (may_be_dates and kind is not Kind.NUMBER)


def typed_column(
    series: pl.Series, rows: Sequence[int], kind: Kind | None, reading: Reading
) -> Column:
    dtype = series.dtype
    if series.is_empty():
        return Column(None, [])
    if dtype.is_nested() or dtype in (pl.Binary, pl.Object, pl.Duration):
        raise InvalidInput(
            f"The column {shown(series.name)} holds neither numbers, dates nor text. Convert it,"
            " or list it in ignore=.",
            "bad_column",
            column=series.name,
        )
    if dtype in (pl.Date, pl.Datetime):
        _require_calendar_range(series, rows)
        if kind is not Kind.CATEGORY and not is_label(series.name, reading):
            return _moments(series, kind)
    if (dtype.is_numeric() or dtype == pl.Boolean) and not needs_spelling(kind, reading):
        floats = series if dtype == pl.Float64 else series.cast(pl.Float64)
        return _numbers(floats, rows, kind, reading)
    series = series.cast(pl.String)
    if len(series) <= _FEW_ROWS:
        return read_column(Cells(series.name, series.to_list(), rows), kind, reading)
    numbers = None if needs_spelling(kind, reading) else _spelled_numbers(series, reading)
    if numbers is not None:
        return _numbers(numbers, rows, kind, reading)
    may_be_dates = kind in (None, Kind.DATE) and not is_label(series.name, reading)
    is_plain = may_be_dates and not (reading.date_format or reading.missing_values)
    moments = _spelled_moments(series) if is_plain else None
    return moments or _by_distinct_values(series, rows, kind, reading)


def _numbers(series: pl.Series, rows: Sequence[int], kind: Kind | None, reading: Reading) -> Column:
    values = series.to_numpy()
    if reading.missing_values:
        values = np.where(np.isin(values, stated_numbers(reading.missing_values)), np.nan, values)
    largest = max(np.fmax.reduce(values), -np.fmin.reduce(values))
    if largest > limits.MAGNITUDE:
        position = int(np.argmax(np.abs(values) > limits.MAGNITUDE))
        read_column(Cells(series.name, [float(values[position])], [rows[position]]), kind, reading)
    return Column(None if np.isnan(largest) else kind or Kind.NUMBER, values)


def _require_calendar_range(series: pl.Series, rows: Sequence[int]) -> None:
    ticks_a_day = _TICKS_A_DAY[getattr(series.dtype, "time_unit", "day")]
    far = np.abs(series.to_physical().to_numpy() / ticks_a_day) > _FARTHEST_DAY
    if far.any():
        row = rows[int(far.argmax())]
        raise InvalidInput(
            f"Row {row}, {shown(series.name)}: the date is millennia away."
            " Check the column's time unit.",
            "bad_value",
            row=row,
            column=series.name,
        )


def _moments(series: pl.Series, kind: Kind | None) -> Column:
    values = series.dt.epoch("us").to_numpy() / _TICKS_A_DAY["us"]
    if series.null_count() == len(series):
        return Column(None, values)
    if kind is Kind.NUMBER or not getattr(series.dtype, "time_zone", None):
        return Column(Kind.DATE if kind is None else kind, values)
    shift = (series.dt.base_utc_offset() + series.dt.dst_offset()).dt.total_microseconds()
    offsets = shift.fill_null(0).to_numpy() / _TICKS_A_DAY["us"]
    return Column(Kind.DATE, values, offsets=offsets if offsets.any() else None)


def _spelled_numbers(series: pl.Series, reading: Reading) -> pl.Series | None:
    """A text column at once, if it holds only numbers that can be read in one way."""
    doubtful = {None: "", ".": "", ",": r"|\."}.get(reading.decimal, r"|\.\d{3}$")
    text = series.str.strip_chars().replace(["", *MISSING_WORDS], None)
    pointed = text.str.replace(",", ".", literal=True) if reading.decimal == "," else text
    numbers = pointed.cast(pl.Float64, strict=False)
    if numbers.null_count() > text.null_count() or text.str.contains(rf"^0\d+${doubtful}").any():
        return None
    return numbers


def _spelled_moments(series: pl.Series) -> Column | None:
    """A text column at once, if it holds only ISO 8601 moments that are written as its first is."""
    first = re.fullmatch(_ISO_MOMENT, series[0] or "")
    if not first or not series.str.contains(f"^{_ISO_MOMENT}$").all():
        return None
    _, clock, seconds, zone = first.groups("")
    pattern = "%Y-%m-%d" + (clock and f"{clock[0]}%H:%M") + (seconds and ":%S%.f")
    local = series.str.head(-len(zone)) if zone else series
    moments = local.str.to_datetime(pattern, time_unit="us", strict=False, cache=False)
    zones = series.str.tail(len(zone)).fill_null(zone)
    shifts = {text: _shift(text) for text in zones.unique()}
    if moments.null_count() > series.null_count() or None in shifts.values():
        return None
    shift = zones.replace_strict(shifts).to_numpy() * series.is_not_null().to_numpy()
    values = (moments.dt.epoch("us").to_numpy() - shift) / _TICKS_A_DAY["us"]
    return Column(Kind.DATE, values, offsets=shift / _TICKS_A_DAY["us"] if shift.any() else None)


def _shift(zone: str) -> int | None:
    """From UTC, in microseconds."""
    if zone in ("", "Z"):
        return 0
    parts = re.fullmatch(r"([+-])(\d\d):(\d\d)", zone)
    return 60_000_000 * int(parts[1] + str(60 * int(parts[2]) + int(parts[3]))) if parts else None


def _by_distinct_values(
    series: pl.Series, rows: Sequence[int], kind: Kind | None, reading: Reading
) -> Column:
    series = series.fill_null("")
    firsts = series.arg_unique()
    distinct = series.gather(firsts)
    codes = series.replace_strict(distinct, pl.int_range(len(firsts), eager=True)).to_numpy()
    cells = Cells(series.name, distinct.to_list(), [rows[first] for first in firsts.to_list()])
    column = read_column(cells, kind, reading)
    column.values = np.array(column.values, np.float64)[codes]
    if column.offsets is not None:
        column.offsets = np.array(column.offsets)[codes]
    return column
