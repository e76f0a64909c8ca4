"""Made-up fleets whose true weights are known."""

import numpy as np
import pandas as pd

FEATURES = ["a", "b"]
POOLED = np.array([20.0, 2.0, -1.0])


def panel(members=30, rows=20, seed=0, spread=(3.0, 0.7, 0.3), noise=1.0):
    """Each member in turn, with `step` for the turn and `mean` for the target without its noise."""
    random = np.random.default_rng(seed)
    weights = POOLED + random.normal(size=(members, 3)) * spread
    member, x = np.tile(np.arange(members), rows), random.normal(size=(members * rows, 2))
    mean = weights[member, 0] + (x * weights[member, 1:]).sum(axis=1)
    y = mean + random.normal(size=len(mean)) * np.broadcast_to(noise, members)[member]
    step = np.repeat(np.arange(rows), members)
    keys = [f"s{number}" for number in member]
    return pd.DataFrame(
        {"store": keys, "a": x[:, 0], "b": x[:, 1], "y": y, "mean": mean, "step": step}
    )


def wandering(frame, size, seed=1):
    """Each member's level also takes a random walk."""
    steps = pd.Series(np.random.default_rng(seed).normal(size=len(frame)) * size)
    walk = steps.groupby(frame["store"].to_numpy()).cumsum().to_numpy()
    return frame.assign(y=frame["y"] + walk, mean=frame["mean"] + walk)


def rows_of(frame, target=True):
    hidden = ["mean", "step"] if target else ["mean", "step", "y"]
    return frame.drop(columns=hidden).to_dict("records")
