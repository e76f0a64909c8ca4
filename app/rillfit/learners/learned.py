"""What a learner reports of the rows that it has just learned."""

from typing import NamedTuple

from rillfit.arrays import Floats

STEADY_ROWS = 200.0  # how long the steady predictions take to follow a change


class Learned(NamedTuple):
    """One entry a row; NaN where there is nothing to say."""

    predictions: Floats  # made just before learning the row
    ahead: Floats  # made `horizon` samples earlier
    spreads: Floats  # standard errors of `predictions`
    dofs: Floats  # residual degrees of freedom behind `spreads`
    weights: Floats  # as applied: 0 for a rejected row
    steady: Floats  # predictions that adapt too slowly to hide a drift
