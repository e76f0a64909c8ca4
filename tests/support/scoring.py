"""Feeding `Scores` without a model."""

import numpy as np

from rillfit.scoring.outcome import Outcome
from rillfit.scoring.scores import Scores


def record(
    scores, targets, predictions, spreads=np.nan, dofs=np.nan, *, first=1, trust=1, slow=None
):
    outcomes = Outcome.many(len(targets))
    outcomes["ahead"], outcomes["slow"] = predictions, predictions if slow is None else slow
    outcomes["spread"], outcomes["dof"], outcomes["weight"] = spreads, dofs, trust
    scores.record(first, np.array(targets, float), outcomes)


def scored(targets, predictions, horizon=1):
    scores = Scores(horizon, modelled=False)
    record(scores, targets, predictions)
    return scores


def running_mean(targets):
    """Least squares with only an intercept: its predictions, made before each target."""
    return np.r_[np.nan, np.cumsum(targets)[:-1] / np.arange(1, len(targets))]
