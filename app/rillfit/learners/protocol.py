"""What a learner is, and a wrapper, which is a learner that holds another."""

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, ClassVar, Literal, NamedTuple

import numpy as np

from rillfit import limits
from rillfit.arrays import Design, Floats, Indices, Mask
from rillfit.design.layout import ColumnFacts
from rillfit.learners.rows import Examples, dots
from rillfit.linalg.factor import Factor
from rillfit.scoring.outcome import Outcome
from rillfit.state import Part, Records

if TYPE_CHECKING:
    from rillfit.learners.shaped.effects import Effects

NO_TRAIL: Floats = np.empty((0, 0))


class Options(NamedTuple):
    """The settings that concern learning."""

    intercept: bool = True
    ridge: float = 0.0
    half_life: float | Literal["auto"] | None = None
    learning_rate: float | Literal["auto"] = "auto"
    horizon: int = 1
    robust: bool = False
    half_span: float | None = None  # a half-life in days of event time, in place of the count
    window: int | None = None
    window_span: float | None = None  # in days
    shape: Literal["linear", "auto"] = "linear"
    transform: Literal["log", "sqrt", "auto"] | None = None
    fleet: bool = False
    timed: bool = False  # its rows have event times


class Predicted(NamedTuple):
    values: Floats
    spreads: Floats  # their standard errors, if the learner models its noise
    dof: float = np.inf


class Summary(NamedTuple):
    """All history, as factors. Those that do not differ are the same object."""

    live: Factor  # what the weights solve: with any penalty or refit
    kept: Factor  # the samples that were not rejected as outliers
    whole: Factor  # all samples
    unfaded: Factor  # `kept`, without forgetting
    seen: int  # the rows that forgetting has counted
    weights: Callable[[], Floats]  # the solution of `live`
    corrected: bool = False  # the learner's own weights are not that solution


class Adoption(NamedTuple):
    """A batch fit to go on from."""

    weights: Floats
    active: Mask  # the other columns keep their weights until the next fit
    factor: Factor | None  # which these weights solve; only for a learner that has a summary


class MemberFit(NamedTuple):
    weights: Floats
    spread: Floats  # its rows' products are the weights' covariances
    noise: float
    corrected: bool  # its predictions add a passing correction


class Verdicts(NamedTuple):
    """On some earlier rows, oldest first."""

    ages: Floats  # how many rows have come since each
    rejected: Mask


class Learner(Part):
    """Its results must not depend on how rows are grouped, nor on columns that were all zero."""

    most_columns: ClassVar[int] = limits.RLS_COLUMNS
    sparse: ClassVar[bool] = False  # an absent value is 0, and no column is shifted to an origin
    follows_drift: ClassVar[bool] = False  # by itself, when `half_life` is "auto"
    complete: ClassVar[bool] = False  # it answers for `robust`, `horizon` and forgetting itself
    transforms: ClassVar[bool] = False  # and for `transform`
    takes_rate: ClassVar[bool] = False
    exact: ClassVar[bool] = False  # it promises the batch fit of all rows, however wild

    def __init__(self, options: Options) -> None:
        """A learner with no columns yet."""
        self.options = options

    def grow(self, facts: ColumnFacts) -> None:
        """Append columns, zero so far, until there is one for each entry of the facts."""
        raise NotImplementedError

    def learn(self, examples: Examples, trail: Floats = NO_TRAIL) -> Records[Outcome]:
        """Predict each row and then learn it. If `trail` has rows, each gets the weights after."""
        raise NotImplementedError

    def weights(self) -> Floats:
        raise NotImplementedError

    def adopt(self, fit: Adoption) -> None:
        raise NotImplementedError

    def predict(self, design: Design) -> Predicted:
        values = dots(self.weights(), design)
        return Predicted(values, np.ones(len(values)))

    def shift(self, matrix: Floats) -> None:
        """An origin has moved, so that each row of X so far is now itself times the matrix."""
        weights = np.asarray(np.linalg.solve(matrix, self.weights()), float)
        self.adopt(Adoption(weights, np.ones(len(weights), bool), None))

    def models_noise(self) -> bool:
        """Whether its spreads are Student-t standard errors of the predictions that are scored."""
        return False

    def spreads_vary(self) -> bool:
        """Whether its spreads at least say which rows are less certain."""
        return self.models_noise()

    def scaled(self, targets: Floats) -> Floats:
        """The targets on the scale that its weights and summary are of."""
        return targets

    def unscaled(self, centres: Floats) -> tuple[Floats, Floats]:
        """The means of targets so fitted on that scale, and their slopes against it."""
        return centres, np.ones(len(centres))

    def effects(self) -> "Effects | None":
        """What it makes of each feature, if that is more than its weights say."""
        return None

    def power(self) -> float:
        """Of the scale that it fits the target on: 1, 0.5 for the root, or 0 for the logarithm."""
        return 1.0

    def counts(self, members: Indices) -> Indices:
        """In a fleet, how many samples each of these members has."""
        raise NotImplementedError

    def warming_up(self) -> bool:
        return False

    def pauses_within(self, rows: int) -> bool:
        """Whether so many more rows may take far longer than such rows usually do."""
        return False

    def proposals(self, design: Design) -> Floats:
        """For each row, what it will want to know of this prediction if the label comes late."""
        return np.empty((len(design.starts) - 1, 0))

    def recall(self, proposals: Floats, delays: Floats) -> None:
        """The next rows to learn were predicted with these proposals, so many rows earlier."""

    def second_thoughts(self) -> Verdicts | None:
        """Rows that were judged again since the last call."""
        return None

    def parts(self) -> Iterator[Part]:
        yield self

    def summary(self) -> Summary | None:
        """A learner that has one also follows `Merging`."""
        return None

    def fleet(self) -> "Pooling | None":
        return None


class Pooling:
    """The protocol of a fleet. Member -1 is a new one, which has the pooled fit."""

    def member_fit(self, member: int) -> MemberFit:
        raise NotImplementedError

    def predict_around(
        self, design: Design, columns: Indices, absent: Mask
    ) -> tuple[Floats, Floats]:
        """With the member's mean where a row lacks one of these columns; and the variance added."""
        raise NotImplementedError

    def member_bytes(self, width: int) -> int:
        """The most that each takes in a design of this width."""
        raise NotImplementedError

    def erase(self, member: int) -> None:
        raise NotImplementedError

    def departures(self, examples: Examples, robustly: bool) -> tuple[Floats, Floats]:
        """For each row, its member's fit less the pooled one, and the variance of its noise.

        `robustly` fits the members anew to these rows, without their outliers.
        """
        raise NotImplementedError

    def relearn(self, examples: Examples) -> None:
        """Make these rows all that their members have learned."""
        raise NotImplementedError


class Merging:
    """The second protocol, of learners that keep a summary of their history."""

    def merge(self, other: Summary, to_own_columns: Floats) -> None:
        """Add another learner's history; the matrix maps its rows of [X y] to ours."""
        raise NotImplementedError

    def keep_only(self, rows: Floats, weights: Floats, ages: Floats, whole: bool) -> None:
        """Make these rows of [X y], each so many samples old, the ones that are kept.

        Unless they are the `whole` history, what they cannot determine stays as it was.
        """
        raise NotImplementedError


def merging(learner: Learner) -> Merging:
    assert isinstance(learner, Merging)
    return learner


class Wrapper(Learner, Merging):
    """Passes everything on to `inner`. A subclass overrides what it changes."""

    def __init__(self, inner: Learner) -> None:
        super().__init__(inner.options)
        self.inner = inner

    def weights(self) -> Floats:
        return self.inner.weights()

    def adopt(self, fit: Adoption) -> None:
        self.inner.adopt(fit)

    def predict(self, design: Design) -> Predicted:
        return self.inner.predict(design)

    def effects(self) -> "Effects | None":
        return self.inner.effects()

    def power(self) -> float:
        return self.inner.power()

    def scaled(self, targets: Floats) -> Floats:
        return self.inner.scaled(targets)

    def unscaled(self, centres: Floats) -> tuple[Floats, Floats]:
        return self.inner.unscaled(centres)

    def counts(self, members: Indices) -> Indices:
        return self.inner.counts(members)

    def warming_up(self) -> bool:
        return self.inner.warming_up()

    def pauses_within(self, rows: int) -> bool:
        return self.inner.pauses_within(rows)

    def proposals(self, design: Design) -> Floats:
        return self.inner.proposals(design)

    def recall(self, proposals: Floats, delays: Floats) -> None:
        self.inner.recall(proposals, delays)

    def second_thoughts(self) -> Verdicts | None:
        return self.inner.second_thoughts()

    def parts(self) -> Iterator[Part]:
        yield from self.inner.parts()
        yield self

    def summary(self) -> Summary | None:
        return self.inner.summary()

    def fleet(self) -> Pooling | None:
        return self.inner.fleet()

    def merge(self, other: Summary, to_own_columns: Floats) -> None:
        merging(self.inner).merge(other, to_own_columns)

    def keep_only(self, rows: Floats, weights: Floats, ages: Floats, whole: bool) -> None:
        merging(self.inner).keep_only(rows, weights, ages, whole)
