"""What a learner reports of each row, and the row is scored by."""

from rillfit.state import Record


class Outcome(Record):
    """NaN where there is nothing to say."""

    prediction: float  # made just before learning the row
    ahead: float  # made `horizon` samples earlier
    spread: float  # the standard error of `prediction`
    dof: float  # the residual degrees of freedom behind `spread`
    weight: float  # as applied: 0 for a rejected row
    slow: float  # a prediction that adapts too slowly to hide a drift
    bend: float  # 1 less the power of the scale that `prediction` was fitted on
    average: float  # this and the next are its member's baselines, if it has them
    last_target: float
    has_baselines: bool
    rejected: bool  # it had a weight, and was taken for an outlier


# The rows that `slow` takes to follow a change. More show a smaller drift, and hide a second one.
SLOW_ROWS = 200.0
