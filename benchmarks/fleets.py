"""Fleets: accuracy beside River and LightGBM, then memory, load time and speed.

Errors are of predictions made before learning, from the 101st row on. River has one scaled linear
model for each member, started at its first target. LightGBM has the member as a category, and is
trained again on all history whenever that has grown by a tenth.
"""

import json
import tempfile
from collections import defaultdict
from pathlib import Path
from statistics import geometric_mean
from typing import NamedTuple
from urllib.parse import urlencode

import lightgbm
import numpy as np
import pandas as pd
import psutil
from river import linear_model, preprocessing
from statsmodels import datasets

from benchmarks import harness
from benchmarks.bulk import observe_seconds
from benchmarks.harness import CSV, as_dicts, as_frame, linear_data, seconds_of, table
from benchmarks.single import compared
from tests.support.data import SHARED_DATA
from tests.support.models import Remote
from tests.support.servers import RedisServer, Service

UNSCORED_ROWS = 100


class Panel(NamedTuple):
    """The first column names the member, and the last is the target."""

    name: str
    frame: pd.DataFrame


def panels():
    for name in "cities", "pupils", "countries", "chicks":
        if (path := SHARED_DATA / "panels" / f"{name}.csv").exists():
            frame = pd.read_csv(path)
            if name == "cities":  # all get the month as a trend, and as a month of the year
                dates = pd.to_datetime(frame["month"])
                frame["month"] = (dates - dates[0]).dt.days
                frame.insert(2, "of_year", dates.dt.month_name())
            yield Panel(name, frame)
    firms = datasets.grunfeld.load_pandas().data.sort_values("year", kind="stable")
    yield Panel("Grunfeld's firms", firms[["firm", "year", "value", "capital", "invest"]])
    births = datasets.fertility.load_pandas().data
    births = births.melt("Country Code", [str(year) for year in range(1960, 2012, 2)], "year")
    yield Panel("fertility", births.dropna().astype({"year": int}))
    sea = datasets.elnino.load_pandas().data.melt("YEAR", var_name="month_of_year")
    yield Panel("El Niño", sea.sort_values("YEAR", kind="stable").iloc[:, [1, 0, 2]])


def served(client, panel, **settings):
    model = Remote(client, target=panel.frame.columns[-1], **settings)
    reply = model.observe(panel.frame.to_csv(index=False), predictions=True)
    return np.array(reply["predictions"], float)


def river(panel):
    def started_at(target):
        return preprocessing.StandardScaler() | linear_model.LinearRegression(intercept_init=target)

    rows = pd.get_dummies(panel.frame.iloc[:, 1:-1], dtype=float).ffill().to_dict("records")
    models, predictions, last = {}, [], np.nan
    for key, row, target in zip(panel.frame.iloc[:, 0], rows, panel.frame.iloc[:, -1], strict=True):
        predictions.append(models[key].predict_one(row) if key in models else last)
        models[key], last = models.get(key) or started_at(target), target
        models[key].learn_one(row, target)
    return np.array(predictions)


def boosted(panel):
    x, y = panel.frame.iloc[:, :-1], panel.frame.iloc[:, -1]
    x = x.astype(dict.fromkeys(x.select_dtypes(exclude="number"), "category"))
    predictions, start = np.full(len(y), np.nan), UNSCORED_ROWS
    while start < len(y):
        stop = start + start // 10
        trees = lightgbm.train({"verbose": -1, "n_jobs": 1}, lightgbm.Dataset(x[:start], y[:start]))
        predictions[start:stop], start = trees.predict(x[start:stop]), stop
    return predictions


def last_value(panel):
    targets = panel.frame.iloc[:, -1]
    return targets.groupby(panel.frame.iloc[:, 0]).shift().fillna(targets.shift()).to_numpy()


def mae(panel, predictions):
    return np.nanmean(np.abs(predictions - panel.frame.iloc[:, -1].to_numpy())[UNSCORED_ROWS:])


def accuracy(client):
    rows, ratios = [], []
    for panel in panels():
        by = panel.frame.columns[0]
        ours = [mae(panel, served(client, panel, by=by, half_life=life)) for life in (None, "auto")]
        peers = [mae(panel, peer(panel)) for peer in (river, boosted, last_value)]
        ratios.append(ours[0] / min(peers[:2]))
        rows.append([panel.name, *(f"{error:.4g}" for error in ours + peers), f"{ratios[-1]:.2f}"])
    header = [
        "Panel",
        "Fleet",
        '`"auto"`',
        "River",
        "LightGBM",
        "Last value",
        "Fleet ÷ better peer",
    ]
    mean = f"The geometric mean is {geometric_mean(ratios):.2f}."
    return f"{table(header, rows)}\n\n{mean}"


def three_months_ahead(client):
    cities = next(panels())
    if cities.name != "cities":
        return ""
    chosen, separate = {"half_life": "auto", "horizon": 3}, np.empty(len(cities.frame))
    for _, own in cities.frame.groupby("city"):
        separate[own.index] = served(client, cities._replace(frame=own.iloc[:, 1:]), **chosen)
    fleet = served(client, cities, by="city", **chosen)
    fleet, separate = np.where(np.isnan(fleet + separate), np.nan, [fleet, separate])
    return (
        f'Three months ahead on cities, under `"auto"`: {mae(cities, fleet):.1f} as a fleet, and'
        f" {mae(cities, separate):.1f} as separate models."
    )


def fleet_data(rows, members):
    """Every member has a row in each turn, and a level and slopes of its own."""
    (x, y), random = linear_data(rows, 10), np.random.default_rng(1)
    keys, own = np.arange(rows) % members, random.normal(size=(members, 11)) / 2
    y = y + 4 * own[keys, 0] + (x * own[keys, 1:]).sum(axis=1)
    return np.char.add("store-", keys.astype(str)), x, y.round(4)


def fleet_csv(rows, members):
    keys, x, y = fleet_data(rows, members)
    return as_frame(x, y).with_columns(store=keys).write_csv().encode()


def files(client, count=600_000):
    for members in 100, 10_000, 100_000:
        seconds, _ = observe_seconds(client, [fleet_csv(count, members)], CSV, 3, by="store")
        yield [f"CSV, {members:,} members", f"{count / seconds:,.0f}", "", ""]


def single_calls(ours, peer, members=10_000):
    keys, x, y = fleet_data(3 * members, members)
    lines = defaultdict(list)
    for key, row, target in zip(keys.tolist(), as_dicts(x), y.tolist(), strict=True):
        for server, name, sent in (ours, "fleet", row | {"store": key}), (peer, key, row):
            body = json.dumps({"x": sent, "y": target})
            lines[server, "observe"].append(f"/models/{name}/observe\t{body}")
            lines[server, "predict"].append(f"/models/{name}/predict?{urlencode(sent)}")
    with ours.client() as client:
        client.put("/models/fleet", json={"by": "store"}).raise_for_status()
    for server in ours, peer:
        harness.load(server, lines[server, "observe"], seconds=15)
    for route in "observe", "predict":
        rate, peers = (compared([one], lines[one, route], "rate")[0] for one in (ours, peer))
        figures = f"{rate:,.0f}", f"{peers:,.0f}", harness.times(rate / peers)
        yield [f"`/{route}`, one a request, {members:,} members", *figures]


def footprint(members=100_000):
    """Of a worker that did not learn the fleet, and must load it from Redis."""
    with (
        tempfile.TemporaryDirectory() as folder,
        RedisServer(Path(folder)) as redis,
        Service(redis.url) as writer,
        Service(redis.url) as reader,
        writer.client() as writing,
        reader.client() as reading,
    ):
        worker, body = psutil.Process(reader.process.pid), fleet_csv(3 * members, members)
        _, path = observe_seconds(writing, [body], CSV, 1, by="store")
        idle = worker.memory_info().rss
        writing.get(f"{path}/members/store-0").raise_for_status()
        seconds = seconds_of(lambda: reading.get(f"{path}/members/store-0").raise_for_status(), 1)
        held = worker.memory_info().rss
    return (
        f"{members:,} members of 10 features load in {seconds:.2f} s, and add"
        f" {(held - idle) / 1e6:.0f} MB to a worker of {idle / 1e6:.0f} MB."
    )


def report():
    with harness.rillfit() as ours, harness.river() as peer, ours.client() as client:
        errors = accuracy(client), three_months_ahead(client)
        rows = [*single_calls(ours, peer), *files(client)]
    header = ["Work", "Rows a second", "River behind FastAPI", "Ratio"]
    return "\n\n".join([*errors, table(header, rows), footprint()])
