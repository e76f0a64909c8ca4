"""Feeding `Scores` without a model."""

import numpy as np

from rillfit.arrays import Design
from rillfit.scoring.board import Noise
from rillfit.scoring.bounds import Frames
from rillfit.scoring.outcome import Outcome
from rillfit.scoring.scores import Scores


def blank(horizon, modelled):
    return Scores(horizon, Noise(modelled, modelled))


def interval(scores, level, spread=1.0, dof=np.inf):
    """For a prediction of 0."""
    places = np.empty((int(scores.profiled), 3))
    frames = Frames(np.zeros(1), np.full(1, spread, float), 0.0, places, np.empty(0))
    if scores.profiled:
        scores.place(no_columns(1), frames.predictions, places)
    return np.ravel(scores.interval(frames, np.inf if scores.profiled else dof, level))


def no_columns(rows):
    return Design(np.zeros(rows + 1, int), np.empty(0, np.int32), np.empty(0))


def record(
    scores, targets, predictions, spreads=np.nan, dofs=np.nan, *, first=1, trust=1, slow=None
):
    outcomes = Outcome.many(len(targets))
    outcomes["ahead"], outcomes["slow"] = predictions, predictions if slow is None else slow
    outcomes["spread"], outcomes["dof"], outcomes["weight"] = spreads, dofs, trust
    scores.record(first, no_columns(len(targets)), np.array(targets, float), outcomes)


def scored(targets, predictions, horizon=1):
    scores = blank(horizon, modelled=False)
    record(scores, targets, predictions)
    return scores


def running_mean(targets):
    """Least squares with only an intercept: its predictions, made before each target."""
    return np.r_[np.nan, np.cumsum(targets)[:-1] / np.arange(1, len(targets))]
