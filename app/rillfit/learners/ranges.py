"""The lowest and highest of some values."""

from rillfit.compiled import inlined
from rillfit.state import Record


class Range(Record):
    count: float
    low: float
    high: float


@inlined
def take(known: Range, value: float) -> None:
    if value < known.low or not known.count:
        known.low = value
    if value > known.high or not known.count:
        known.high = value
    known.count += 1.0
