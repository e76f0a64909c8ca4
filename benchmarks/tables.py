"""`shape: "auto"` through HTTP, beside LightGBM trained again whenever history grows by a tenth.

Errors are of predictions made before learning, from the 101st row on. LightGBM has its defaults,
native categories and one thread.
"""

import time
from collections.abc import Iterator
from statistics import geometric_mean
from typing import Any

import httpx
import lightgbm
import numpy as np
import polars as pl

from benchmarks import streams
from benchmarks.harness import table
from tests.support.data import SHARED_DATA
from tests.support.models import Remote

FOLDER = SHARED_DATA / "tables"
TABLES = ["deliveries", "ames", "concrete", "california", "power", "taxis", "bike"]
UNSCORED_ROWS, QUANTILE = 100, 0.9


def spans(first: int, count: int) -> Iterator[slice]:
    """The rows between one training and the next."""
    start = UNSCORED_ROWS
    while start < count:
        stop = min(int(start * 1.1), count)
        if stop > first:
            yield slice(start, stop)
        start = stop


def boosted(frame: pl.DataFrame, first: int = 0, **options: Any) -> np.ndarray:
    """NaN before the span that holds row `first`."""
    texts = [place for place, kind in enumerate(frame.dtypes) if kind == pl.String]
    values = frame.with_columns(pl.col(pl.String).rank("dense")).to_numpy().astype(float)
    x, y, predictions = values[:, :-1], values[:, -1], np.full(len(frame), np.nan)
    for rows in spans(first, len(frame)):
        history = lightgbm.Dataset(x[: rows.start], y[: rows.start], categorical_feature=texts)
        booster = lightgbm.train({"verbose": -1, "num_threads": 1, **options}, history)
        predictions[rows] = booster.predict(x[rows], num_threads=1)
    return predictions


def served(client: httpx.Client, frame: pl.DataFrame, **settings: Any) -> np.ndarray:
    model = Remote(client, target=frame.columns[-1], **settings)
    predictions = model.observe(frame.write_csv(), predictions=True)["predictions"]
    model.delete()
    return np.array(predictions, float)


def served_quantiles(client: httpx.Client, frame: pl.DataFrame, first: int) -> np.ndarray:
    """Asked for a whole span at a time, as LightGBM is."""
    model = Remote(client, target=frame.columns[-1], shape="auto")
    quantiles, learned = np.zeros(len(frame)), 0
    for rows in spans(first, len(frame)):
        model.observe(frame[learned : rows.start].write_csv())
        asked, learned = frame[rows].drop(frame.columns[-1]), rows.start
        quantiles[rows] = model.predict(asked.write_csv(), _quantile=QUANTILE)["quantiles"]
    model.delete()
    return quantiles


def _errors(frame: pl.DataFrame, predictions: np.ndarray) -> np.ndarray:
    """The mean absolute error, and the root mean square."""
    errors = (frame[:, -1].to_numpy() - predictions)[UNSCORED_ROWS:]
    return np.array([np.abs(errors).mean(), np.sqrt(np.mean(errors**2))])


def _pinball(frame: pl.DataFrame, quantiles: np.ndarray, first: int) -> float:
    errors = (frame[:, -1].to_numpy() - quantiles)[first:]
    return float(np.maximum(QUANTILE * errors, (QUANTILE - 1) * errors).mean())


def ratios(client: httpx.Client, name: str) -> list[float]:
    """Ours over LightGBM's: MAE, RMSE, pinball loss and time; then the plain fit's MAE."""
    frame = pl.read_csv(FOLDER / f"{name}.csv", infer_schema_length=None)
    half, started = len(frame) // 2, time.perf_counter()
    theirs, between = _errors(frame, boosted(frame)), time.perf_counter()
    ours, ended = _errors(frame, served(client, frame, shape="auto")), time.perf_counter()
    pinball = _pinball(frame, served_quantiles(client, frame, half), half)
    pinball /= _pinball(frame, boosted(frame, half, objective="quantile", alpha=QUANTILE), half)
    plain = _errors(frame, served(client, frame))[0] / theirs[0]
    return [*(ours / theirs), pinball, (ended - between) / (between - started), plain]


def on_streams(client: httpx.Client) -> dict[str, float]:
    """MAE with a shape over that without, both following drift, and given dates as they come."""
    found = {}
    for stream in streams.STREAMS:
        raw = stream._replace(calendar=None, without=(), rows=None)
        shaped, plain = (
            streams.measure(client, raw, half_life="auto", shape=shape).mae
            for shape in ("auto", "linear")
        )
        found[stream.name] = shaped / plain
    return found


def on_a_line(client: httpx.Client) -> float:
    """RMSE over least squares', with 5 features that matter and 20 that do not."""
    rng, found = np.random.default_rng(0), []
    for _ in range(5):
        x = rng.normal(size=(3000, 25))
        frame = pl.DataFrame(np.c_[x, x[:, :5] @ rng.normal(size=5) + rng.normal(size=3000)])
        shaped, plain = (served(client, frame, shape=shape) for shape in ("auto", "linear"))
        found.append(_errors(frame, shaped)[1] / _errors(frame, plain)[1])
    return geometric_mean(found)


def report(client: httpx.Client) -> str:
    if not FOLDER.exists():
        return "The tables were not measured: ../shared/data/tables is absent."
    rows = {name: ratios(client, name) for name in TABLES}
    rows["Geometric mean"] = [*map(geometric_mean, zip(*rows.values(), strict=True))]
    drifting = on_streams(client)
    drifting["Geometric mean"] = geometric_mean(drifting.values())
    header = ["÷ LightGBM", "MAE", "RMSE", "Pinball loss", "Time", "MAE of the plain fit"]
    parts = [
        table(header, [[name, *(f"{ratio:.2f}" for ratio in row)] for name, row in rows.items()]),
        table(["Stream", "MAE ÷ a plain fit's"], [[n, f"{r:.2f}"] for n, r in drifting.items()]),
        f"On a line with 20 useless features, RMSE is {on_a_line(client):.3f} of least squares'.",
    ]
    return "\n\n".join(parts)
