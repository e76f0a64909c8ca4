"""The lowest and highest of some values."""

from rillfit.compiled import inlined
from rillfit.state import Record


class Range(Record):
    count: float
    low: float
    high: float


@inlined
def take(known: Range, value: float) -> None:
    known.low = min(known.low, value) if known.count else value
    known.high = max(known.high, value) if known.count else value
    known.count += 1.0
