"""What is counted of a model's errors."""

from typing import Annotated, NamedTuple

from rillfit.arrays import Floats
from rillfit.compiled import inlined
from rillfit.ring import Ring
from rillfit.scoring import drift
from rillfit.scoring.calibration import COUNT, Calibration
from rillfit.scoring.frames import TINY
from rillfit.scoring.profile import Profile
from rillfit.state import Record, Records

ABSURD = 1e100
ROUND_OFF = 1e-15


class Sums(Record):
    origin: float  # the first target: the others are summed as differences, which keeps digits
    total: float
    scored: float
    centre: float  # this and the next are of the scored targets
    variation: float
    squared: float  # errors of the model, then of the two baselines
    mean_squared: float
    last_squared: float
    intervals: float  # this and the next are of all rows, where `Calibration` has the accepted
    covered: Annotated[Floats, COUNT]
    bucket: int  # the open one
    bucket_rows: int
    merges: int  # a full bucket has 2 to this power of rows


class Known(Record):
    """After one sample, to be judged `horizon` samples later."""

    target: float
    average: float
    widths: Annotated[Floats, COUNT]


class Served(Record):
    number: float
    mean_error: float
    last_error: float
    actual: float
    prediction: float
    lower: float
    upper: float
    rejected: bool


class Bucket(Record):
    number: float  # of its last sample; the rest are sums
    mean_error: float
    last_error: float
    error: float
    judged: float
    covered: float


class Noise(NamedTuple):
    """What a learner's spreads are worth."""

    modelled: bool  # they are Student-t standard errors
    relative: bool  # at least they say which rows are less certain
    sized: bool = False  # they are about as large as the errors, even if they are not modelled


class Board(NamedTuple):
    sums: Sums
    past: Ring  # of Known
    latest: Records[Served]  # the newest overwrites the oldest
    buckets: Records[Bucket]
    intervals: Calibration
    changes: drift.Drift
    profile: Profile


@inlined
def resolution(served: Served) -> float:
    return max(ROUND_OFF * abs(served.actual), TINY)
