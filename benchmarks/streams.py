"""Accuracy on nine real streams, through HTTP, beside River and Vowpal Wabbit.

The peers' errors are the ones published with the data, in its README. Like them, ours are mean
absolute errors of predictions made before learning, from the 11th row on.
"""

import json
from itertools import islice
from statistics import geometric_mean
from typing import Any, NamedTuple

import httpx
import numpy as np
import polars as pl

from benchmarks import harness
from tests.support.data import SHARED_DATA
from tests.support.models import CSV, Remote

FOLDER = SHARED_DATA / "streams"
UNSCORED_ROWS = 10


class Stream(NamedTuple):
    name: str
    last_value: float
    best_default: float
    tuned: float
    without: tuple[str, ...] = ()
    calendar: str | None = None
    rows: int | None = None


STREAMS = [
    Stream("trump_approval", 0.1515, 0.5465, 0.1663),
    Stream("chick_weights", 32.01, 19.62, 9.821),
    Stream("bike_hour", 64.95, 72.96, 48.88, ("dteday",)),
    Stream("air_quality", 0.5499, 0.2847, 0.2441, ("Date",)),
    Stream("metro_traffic", 556.2, 595.4, 419.3, ("weather_description",), "date_time", 20_000),
    Stream("vic_elec", 111.6, 222.6, 113.3, (), "Time", 20_000),
    Stream("taxis", 10.07, 2.032, 2.032, ("pickup", "pickup_zone", "dropoff_zone")),
    Stream("california_housing", 125_000, 50_380, 50_380),
    Stream("power_plant", 19.4, 3.968, 3.968),
]


class Result(NamedTuple):
    mae: float
    coverage: dict[str, float]  # by level


def prepared(stream: Stream) -> tuple[dict[str, Any], bytes]:
    """A model's settings, and the CSV to send it."""
    file = f"{stream.name}.csv"
    about = json.loads((FOLDER / "streams.json").read_text())[file]
    ignore = [*about["drop"], *stream.without]
    features = {name: {"type": "category"} for name in about["categorical"] if name not in ignore}
    if stream.calendar:
        features[stream.calendar] = {"basis": "calendar"}
    with (FOLDER / file).open("rb") as lines:
        table = b"".join(islice(lines, stream.rows and stream.rows + 1))
    return {"target": about["target"], "ignore": ignore, "features": features}, table


def measure(client: httpx.Client, stream: Stream, **options: Any) -> Result:
    settings, table = prepared(stream)
    model = Remote(client, **settings | options)
    reply = model.observe(table, headers=CSV, predictions=True)
    predictions, coverage = (
        np.array(reply["predictions"], float),
        model.metrics()["coverage_by_level"],
    )
    model.delete()
    targets = pl.read_csv(table, columns=[settings["target"]], infer_schema_length=None)
    errors = targets.to_series().to_numpy() - predictions
    errors = errors[targets.to_series().is_not_null()]
    return Result(float(np.abs(errors[UNSCORED_ROWS:]).mean()), coverage)


def error_text(error: float) -> str:
    return f"{error:,.0f}" if 1000 <= error < 1e6 else f"{error:.4g}"


def report(client: httpx.Client) -> str:
    if not FOLDER.exists():
        return "The streams were not measured: ../shared/data/streams is absent."
    header = ["Stream", "Last value", "Best peer default", "Peers tuned", "Default", "`auto`"]
    header += ["95% coverage, default", "95% coverage, `auto`"]
    rows, all_errors = [], []
    for stream in STREAMS:
        plain, auto = measure(client, stream), measure(client, stream, half_life="auto")
        errors = [stream.last_value, stream.best_default, stream.tuned, plain.mae, auto.mae]
        all_errors.append(errors)
        coverages = (f"{result.coverage['0.95']:.1%}" for result in (plain, auto))
        rows.append([stream.name, *map(error_text, errors), *coverages])
    means = [geometric_mean(column) for column in zip(*all_errors, strict=True)]
    for label, peer in ("best peer default", means[1]), ("peers tuned", means[2]):
        ratios = (f"{mean / peer:.3f}" for mean in means)
        rows.append([f"Geometric mean, over {label}", *ratios, "", ""])
    return harness.table(header, rows)
