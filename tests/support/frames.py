"""Tables for comparing a model with other tools, and its report in their terms."""

import re

import numpy as np
import pandas as pd
from numpy.testing import assert_allclose


def linear(rows=200, features=4, seed=0, noise=0.5):
    """Correlated features of unlike scales and centres, of which every other one matters."""
    rng = np.random.default_rng(seed)
    z = rng.normal(size=(rows, features)) + 0.5 * rng.normal(size=(rows, 1))
    y = 3 + z @ np.resize([2.0, 0.0, -1.0, 0.0], features) + noise * rng.normal(size=rows)
    return z * np.resize([1, 5, 0.3], features) + np.resize([10, -4], features), y


def mixed(rows=400, seed=0, gaps=0.0):
    """Two numbers, a category and a target that crosses them."""
    rng = np.random.default_rng(seed)
    a, b, city = rng.normal(20, 2, rows), rng.normal(-5, 1, rows), rng.integers(3, size=rows)
    y = 2 * a - b + 0.3 * a * b + city * (1 + b) + rng.normal(0, 0.3, rows)
    frame = pd.DataFrame({"a": a, "b": b, "city": np.array(["Bern", "Oslo", "Rome"])[city]})
    return frame.mask(rng.random(frame.shape) < gaps).assign(y=y)


def csv(frame):
    return frame.to_csv(index=False)


def records(frame):
    """Flat rows, without their gaps."""
    rows = frame.to_dict("records")
    return [{name: value for name, value in row.items() if not pd.isna(value)} for row in rows]


def predicted(model, frame):
    return np.array(model.predict(csv(frame))["predictions"], float)


def by_hand(model, frame, **columns):
    """Predictions as a reader would work them out from the names of the coefficients."""
    fit = model.describe()

    def values(name):
        if name in columns:
            return np.asarray(columns[name], float)
        if "*" in name:
            return np.prod([values(side) for side in name.split("*")], axis=0)
        feature, sign, rest = re.fullmatch(r"([\w.]+)([=^:]?)(.*)", name).groups()
        if sign == "=":
            return (frame[feature].astype(str) == rest).to_numpy(float)
        if sign == ":":
            return frame[feature].isna().to_numpy(float)
        return frame[feature].fillna(0).to_numpy(float) ** int(rest or 1)

    terms = (weight * values(name) for name, weight in fit["coefficients"].items())
    return fit["intercept"] + sum(terms)


def everything(model):
    """All that a refused or harmless request must leave as it was."""
    return model.describe(), model.get("/samples").json(), model.metrics()["events"]


def city_rows(count, city, level, seed=0):
    rng = np.random.default_rng(seed)
    x, noise = rng.normal(size=count).tolist(), rng.normal(size=count).tolist()
    named = {"city": city} if city else {}
    return [{"a": a, **named, "y": level + 2 * a + e} for a, e in zip(x, noise, strict=True)]


def assert_same_fit(model, twin, frame):
    assert_allclose(predicted(model, frame), predicted(twin, frame), rtol=1e-8)
    assert model.describe()["coefficients"].keys() == twin.describe()["coefficients"].keys()
