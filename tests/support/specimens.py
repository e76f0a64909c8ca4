"""Small models that between them hold every kind of state."""

import math

from tests.support.models import Remote

SPECIMENS = {
    "plain": {},
    "bases": {
        "features": {
            "a": {"basis": "polynomial"},
            "b": {"basis": "spline", "knots": 3},
            "when": {"basis": "fourier", "period": 7},
        },
        "interactions": [["a", "city"]],
        "missing_values": [-200],
    },
    "forgetting": {"half_life": 20, "ridge": 0.1, "horizon": 3, "retain": 10},
    "auto": {"half_life": "auto", "horizon": 2},
    "robust": {"robust": True},
    "sgd": {"learner": "sgd", "horizon": 2},
    "refitted": {},
}


def rows(count, start=0):
    """Numbers, a date, levels, gaps and outliers, the same in every version of every library."""
    made = []
    for i in range(start, start + count):
        a, b = round(math.sin(i * 1.3), 3), round(math.cos(i * 0.7), 3)
        x = {"a": a, "b": b, "city": f"c{i % 3}", "when": f"2024-01-{i * 5 % 28 + 1:02}"}
        if i % 7 == 6:
            del x["b"]
        y = 1 + 2 * a - x.get("b", 0) + i % 3 + math.sin(i * i) / 10 + 30 * (i % 19 == 18)
        made.append({"x": x, "y": round(y, 3), "weight": 1 + i % 2})
    return made


def build(api, kind, name=None):
    model = Remote(api, name, **SPECIMENS[kind])
    model.observe(rows(50))
    if kind == "refitted":
        model.refit(method="ransac")
    model.observe(rows(1, start=50)[0])
    return model
