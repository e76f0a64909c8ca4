"""What was served for a row, to judge it by when its label comes."""

from typing import Annotated, TypeVar

import numpy as np

from rillfit.arrays import Floats
from rillfit.compiled import inlined
from rillfit.scoring.calibration import COUNT
from rillfit.state import Record, Records

# In rows. Errors that come later than this count for less: more follows a change, and stale spells.
OVERLAP = 3.0

Delay = TypeVar("Delay", float, Floats)


class Promise(Record):
    """Its numbers are stored in this order, and may end early. NaN stands for an absent one."""

    prediction: float
    spread: float
    asked: float  # the model's count of samples then
    dof: float
    last_target: float  # this and the next are the baselines
    average: float
    latest: float  # the profile's mean of the last few errors
    bend: float  # this and the next complete its `Frame`
    place: Annotated[Floats, 3]
    lower: Annotated[Floats, COUNT]
    upper: Annotated[Floats, COUNT]
    tracked: Annotated[Floats, COUNT]  # the corrected widths, served or not, as scores


NUMBERS, ASKED = np.asarray(Promise.many(1)).itemsize // 8, 2
NO_PROMISES = Promise.many(0)


@inlined
def pace_at(delay: Delay) -> Delay:
    """What an error counts for when its label came so many rows late."""
    return OVERLAP / (OVERLAP + delay)


def as_numbers(promises: Records[Promise]) -> Floats:
    """A row for each promise."""
    return np.asarray(promises).view(float).reshape(-1, NUMBERS)


def from_numbers(numbers: Floats) -> Records[Promise]:
    promises = Promise.many(len(numbers))
    as_numbers(promises)[:] = np.nan
    as_numbers(promises)[:, : numbers.shape[1]] = numbers[:, :NUMBERS]
    return promises
