"""The real streams with late labels, through HTTP, beside River's delayed validation."""

from collections.abc import Iterator
from statistics import geometric_mean
from typing import Any, NamedTuple

import httpx
import numpy as np
import polars as pl
from river import compose, evaluate, linear_model, metrics, preprocessing

from benchmarks import harness, streams
from tests.support.models import Remote

ROWS, ROWS_A_REQUEST = 3000, 10
MEAN_RANDOM_DELAY = 30


class LateStream(NamedTuple):
    """The table has the columns `asked` and `known`, which are times, and is in order of asking."""

    name: str
    settings: dict[str, Any]
    table: pl.DataFrame


def late_streams() -> Iterator[LateStream]:
    flights = pl.read_csv(streams.FOLDER / "late_flights.csv", try_parse_dates=True)
    minutes = pl.col("asked", "known").dt.epoch("s") / 60
    settings = {"target": "arr_delay", "features": {"hour": {"type": "category"}}}
    yield LateStream("late_flights, true", settings, flights.with_columns(minutes))
    for stream in streams.STREAMS:
        settings, file = streams.prepared(stream)
        table = pl.read_csv(file, infer_schema_length=None).drop(settings.pop("ignore"))
        table = table.drop_nulls(settings["target"])[:ROWS]
        asked = np.arange(len(table)) // ROWS_A_REQUEST * float(ROWS_A_REQUEST)
        random = np.random.default_rng(0).exponential(MEAN_RANDOM_DELAY, len(table))
        for label, delay in ("10", 10), ("100", 100), ("random", random):
            times = {"asked": asked, "known": asked + delay}
            yield LateStream(f"{stream.name}, {label}", settings, table.with_columns(**times))


def measure(client: httpx.Client, stream: LateStream, **options: Any) -> dict[str, Any]:
    """The model's metrics, once each row has been predicted and then labelled in its time."""
    model, target = Remote(client, **stream.settings | options), stream.settings["target"]

    def label(rows: pl.DataFrame) -> None:
        if len(rows):
            model.observe(rows.select("id", target).write_csv())

    table = stream.table.with_row_index("id")
    labels = table.sort("known", maintain_order=True)
    for (now,), rows in table.group_by("asked", maintain_order=True):
        due = labels["known"].search_sorted(now, "right")
        label(labels[:due])
        model.predict(rows.drop("asked", "known", target).write_csv())
        labels = labels[due:]
    label(labels)
    return model.metrics()


def river_error(stream: LateStream) -> float:
    """Of a scaled `LinearRegression` with its defaults, on numbers and one-hot categories."""
    table, target = stream.table, stream.settings["target"]
    for name, spec in stream.settings["features"].items():
        if "basis" in spec:
            times = pl.col(name).str.slice(0, 13).str.replace("T", " ") + ":00"
            parts = times.str.to_datetime("%Y-%m-%d %H:%M").dt.strftime
            table = table.with_columns(parts("%H").alias(name), parts("%a").alias(f"{name}.day"))
        table = table.with_columns(pl.col(name).cast(pl.String))
    features = (
        compose.SelectType(int, float) | compose.Discard("asked", "known")
    ) | preprocessing.StandardScaler()
    features += compose.SelectType(str) | preprocessing.OneHotEncoder(drop_zeros=True)
    return evaluate.progressive_val_score(
        ((row, row.pop(target)) for row in table.iter_rows(named=True)),
        features | linear_model.LinearRegression(),
        metrics.MAE(),
        moment="asked",
        delay=lambda row, _: row["known"] - row["asked"],
    ).get()


def report(client: httpx.Client) -> str:
    if not streams.FOLDER.exists():
        return "Late labels were not measured: ../shared/data/streams is absent."
    header = ["Stream, delay", "River", "Default", "`auto`", "`auto` over default"]
    header += ["95% coverage, default", "95% coverage, `auto`"]
    rows, ratios = [], []
    for stream in late_streams():
        plain, auto = measure(client, stream), measure(client, stream, half_life="auto")
        ratios.append(auto["mae"] / plain["mae"])
        errors = map(streams.error_text, [river_error(stream), plain["mae"], auto["mae"]])
        coverages = (f"{found['coverage']:.1%}" for found in (plain, auto))
        rows.append([stream.name, *errors, f"{ratios[-1]:.3f}", *coverages])
    rows.append(["Geometric mean", "", "", "", f"{geometric_mean(ratios):.3f}", "", ""])
    return harness.table(header, rows)
