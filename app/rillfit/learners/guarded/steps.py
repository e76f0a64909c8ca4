"""Telling an absurd value by the range of those before it."""

from rillfit.arrays import Mask
from rillfit.compiled import inlined, uncounted
from rillfit.learners.ranges import Range, take
from rillfit.learners.rows import Examples, row_of
from rillfit.state import Records

# In widths of the range so far. Less would pass over sound rows of skewed data; what more lets
# in takes an adaptive learner longer to get over.
WILD = 30.0
FEWEST_VALUES = 8
ALIKE = 10.0  # a value this many times nearer or farther than a wild one repeats it


class Watch(Range):
    precedent: float  # how far outside the last wild value was


@inlined
def _is_wild(known: Watch, value: float) -> bool:
    """Once is a fault, and twice is real."""
    width = known.high - known.low or abs(known.high)
    excess = max(value - known.high, known.low - value)
    if known.count < FEWEST_VALUES or not 0.0 < WILD * width < excess:
        return False
    repeated = known.precedent / ALIKE < excess < known.precedent * ALIKE
    known.precedent = excess
    return not repeated


@uncounted
def find_wild(
    columns: Records[Watch], target: Watch, examples: Examples, backward: bool, wild: Mask
) -> bool:
    """Mark the rows that hold a wild value, and take the others into the ranges."""
    found = False
    for step in range(len(wild)):
        index = len(wild) - 1 - step if backward else step
        row = row_of(examples, index)
        if not row.weight > 0.0:
            continue
        wild[index] = _is_wild(target, row.target)
        for entry in range(len(row.values)):
            wild[index] |= _is_wild(columns[row.columns[entry]], row.values[entry])
        found |= wild[index]
        if not wild[index]:
            take(target, row.target)
            for entry in range(len(row.values)):
                take(columns[row.columns[entry]], row.values[entry])
    return found
