"""Tables with known curves, and a shaped model to learn them."""

import numpy as np

from tests.support.folding import Local


def shaped(**settings):
    return Local(shape="auto", **settings)


def rows_of(y, **features):
    """A NaN is left out of its row."""
    columns = [np.asarray(column).tolist() for column in features.values()]
    return [
        {"x": {name: v for name, v in zip(features, row, strict=True) if v == v}, "y": target}
        for *row, target in zip(*columns, np.asarray(y, float).tolist(), strict=True)
    ]


def curved(count, seed=0, noise=0.3):
    """The rows and their true means: a wave, a line, a product, levels, and a useless number."""
    rng = np.random.default_rng(seed)
    a, b, c, d, idle = rng.uniform(-1, 1, (5, count))
    kind = rng.integers(0, 3, count)
    truth = 2 * np.sin(3 * a) + 1.5 * b + 3 * c * d + np.array([0.0, 1.0, -1.0])[kind]
    y = truth + noise * rng.normal(size=count)
    return rows_of(y, a=a, b=b, c=c, d=d, idle=idle, kind=np.array([*"uvw"])[kind]), truth


def predictions(model, rows):
    return model.forecast([{"x": row["x"]} for row in rows]).predictions


def rms(errors):
    return np.sqrt(np.mean(np.square(errors)))
