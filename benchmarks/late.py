"""The real streams with late labels, through HTTP, beside River's delayed validation."""

import uuid
from collections.abc import Iterator
from statistics import geometric_mean
from typing import Any, NamedTuple

import httpx
import numpy as np
import polars as pl
from river import compose, evaluate, linear_model, metrics, preprocessing

from benchmarks import streams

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
    path, target = f"/models/{uuid.uuid4().hex}", stream.settings["target"]
    client.put(path, json=stream.settings | options).raise_for_status()

    def post(route: str, rows: pl.DataFrame) -> None:
        if len(rows):
            headers = {"content-type": "text/csv"}
            client.post(path + route, content=rows.write_csv(), headers=headers).raise_for_status()

    table = stream.table.with_row_index("id")
    labels = table.sort("known", maintain_order=True)
    for (now,), rows in table.group_by("asked", maintain_order=True):
        due = labels["known"].search_sorted(now, "right")
        post("/observe", labels[:due].select("id", target))
        post("/predict", rows.drop("asked", "known", target))
        labels = labels[due:]
    post("/observe", labels.select("id", target))
    return client.get(f"{path}/metrics").raise_for_status().json()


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
        return "Late labels were not measured: ../shared/data/streams is absent.\n"
    lines = [
        "| Stream, delay | River | Default | `auto` | `auto` over default "
        "| 95% coverage, default | 95% coverage, `auto` |",
        "| --- " * 7 + "|",
    ]
    ratios = []
    for stream in late_streams():
        plain, auto = measure(client, stream), measure(client, stream, half_life="auto")
        ratios.append(auto["mae"] / plain["mae"])
        errors = river_error(stream), plain["mae"], auto["mae"]
        cells = [f"{error:,.0f}" if 1000 <= error < 1e6 else f"{error:.4g}" for error in errors]
        cells += [f"{ratios[-1]:.3f}", *(f"{found['coverage']:.1%}" for found in (plain, auto))]
        lines.append(f"| {stream.name} | {' | '.join(cells)} |")
    lines.append(f"| Geometric mean | | | | {geometric_mean(ratios):.3f} | | |")
    return "\n".join(lines) + "\n"
