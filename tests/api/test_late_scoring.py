"""Late labels are scored and replayed by what was served for them."""

import numpy as np
import polars as pl
import pytest

from tests.support.data import shared_file
from tests.support.models import ok


def serve_late(model, rows, delay, step=10):
    """Predict `step` rows at a time, and label them `delay` rows later; gives the replies."""
    served = {"predictions": [], "lower": [], "upper": [], "known": []}
    for start in range(0, len(rows) + delay, step):
        if asked := [{"id": k, "x": rows[k]["x"]} for k in range(len(rows))[start : start + step]]:
            reply = model.predict(asked)
            reply["known"] = [reply["n"]] * len(asked)
            for field, values in served.items():
                values += reply[field]
        due = range(len(rows))[max(start - delay, 0) : max(start - delay + step, 0)]
        if due:
            model.observe([{"id": k, "y": rows[k]["y"]} for k in due])
    return {field: np.array(values, float) for field, values in served.items()}


def wandering(count, pace=0.1):
    rng = np.random.default_rng(0)
    x, level = rng.normal(size=count), np.cumsum(pace * rng.normal(size=count))
    y = 2 * x + level + rng.normal(size=count) * np.where(np.arange(count) < count / 3, 1, 3)
    return [{"x": {"a": a}, "y": target} for a, target in zip(x.tolist(), y.tolist(), strict=True)]


SETTINGS = [{}, {"half_life": "auto"}, {"learner": "sgd"}, {"robust": True, "horizon": 5}]


@pytest.mark.parametrize("settings", SETTINGS, ids=str)
def test_every_figure_is_what_the_client_computes(new_model, settings):
    rows, model = wandering(900), new_model(**settings)
    served, y = serve_late(model, rows, delay=300), np.array([row["y"] for row in rows])
    scored, judged = ~np.isnan(served["predictions"]), ~np.isnan(served["lower"])
    known, metrics = served["known"][scored].astype(int), model.metrics()
    assert metrics["mae"] == pytest.approx(np.abs(served["predictions"] - y)[scored].mean())
    inside = (served["lower"] <= y) & (y <= served["upper"])
    assert metrics["coverage"] == pytest.approx(inside[judged].mean())
    assert metrics["recent"]["coverage"] == pytest.approx(inside[-200:].mean())
    assert metrics["latest"]["upper"] == pytest.approx(served["upper"][-200:])
    baselines = {"last_value": y[known - 1], "mean": np.cumsum(y)[known - 1] / known}
    for name, guesses in baselines.items():
        assert metrics["baselines"][name]["mae"] == pytest.approx(
            np.abs(guesses - y[scored]).mean()
        )


@pytest.mark.parametrize("settings", SETTINGS, ids=str)
def test_a_replay_agrees_with_a_live_run_also_after_an_export(new_model, settings):
    rows, source, live = wandering(600), new_model(), new_model(**settings)
    for model in source, live:
        model.observe(rows[:20])
        serve_late(model, rows, delay=100)
    copy = new_model()
    ok(copy.put_from(source.copy(), **settings))
    for figure in "mae", "coverage", "scored":
        assert copy.metrics()[figure] == pytest.approx(live.metrics()[figure])


def test_auto_is_no_worse_than_the_default_on_flights_with_their_true_delays(new_model):
    flights = pl.read_csv(shared_file("streams/late_flights.csv"))[:3000].with_row_index("id")
    times = np.unique(flights["asked"].str.slice(0, 13))
    errors = []
    for half_life in None, "auto":
        model = new_model(half_life=half_life, features={"hour": {"type": "category"}})
        for before, hour in zip(["", *times], times, strict=False):
            due = flights.filter(pl.col("known").is_between(pl.lit(before), pl.lit(hour), "left"))
            if len(due):
                model.observe(due.sort("known").select("id", y="arr_delay").write_csv())
            asked = flights.filter(pl.col("asked").str.starts_with(hour))
            model.predict(asked.select("id", "carrier", "dest", "hour", "distance").write_csv())
        errors.append(model.metrics()["mae"])
    assert errors[1] < 1.01 * errors[0]
