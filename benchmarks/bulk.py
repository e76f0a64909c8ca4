"""Files and batches over HTTP, against Vowpal Wabbit and River in process."""

import itertools
import json
import tempfile
from functools import partial

import numpy as np
import vowpalwabbit

from benchmarks import harness
from benchmarks.harness import CSV, as_csv, as_dicts, linear_data, post, seconds_of, times
from benchmarks.river_app import new_model

BATCH = 1000
_numbers = itertools.count()


def vowpal_wabbit_seconds(rows, targets):
    """To read and learn its own text file, less the time that it takes to start."""

    def run(path):
        workspace = vowpalwabbit.Workspace(arg_list=["--quiet", "-d", path])
        workspace.run_parser()
        workspace.finish()

    with tempfile.NamedTemporaryFile("w") as file, tempfile.NamedTemporaryFile("w") as empty:
        for row, target in zip(rows, targets, strict=True):
            file.write(f"{target} | {' '.join(f'{name}:{value}' for name, value in row.items())}\n")
        file.flush()
        whole, start = (seconds_of(partial(run, path), 7) for path in (file.name, empty.name))
        return whole - start


def river_seconds(rows, targets, learning=True):
    def run():
        model = new_model()
        model.learn_one(rows[0], targets[0])
        for row, target in zip(rows, targets, strict=True):
            model.predict_one(row)
            if learning:
                model.learn_one(row, target)

    return seconds_of(run)


def batches(rows, targets=None):
    records = [{"x": row} for row in rows]
    for record, target in zip(records, targets or (), strict=False):
        record["y"] = target
    return [json.dumps(records[at : at + BATCH]).encode() for at in range(0, len(rows), BATCH)]


def observe_seconds(client, bodies, headers=harness.JSON, repeats=5, **settings):
    """Into a new model each time; also gives the last one's path."""
    paths = []

    def run():
        paths.append(f"/models/bulk-{next(_numbers)}")
        if settings:
            client.put(paths[-1], json=settings).raise_for_status()
        for body in bodies:
            post(client, f"{paths[-1]}/observe", body, headers)

    return seconds_of(run, repeats), paths[-1]


def row(label, count, seconds, peer, peer_seconds):
    rates = f"{count / seconds:,.0f}", f"{peer}: {count / peer_seconds:,.0f}"
    return [label, *rates, times(peer_seconds / seconds)]


def csv_rows(client):
    for features, sizes in (10, (10_000, 600_000)), (100, (5_000, 60_000)):
        for count in sizes:
            x, y = linear_data(count, features)
            seconds, _ = observe_seconds(client, [as_csv(x, y)], CSV)
            peers = vowpal_wabbit_seconds(as_dicts(x), y.tolist())
            label = f"CSV into RLS, {count:,} × {features}"
            yield row(label, count, seconds, "Vowpal Wabbit", peers)


def served_seconds(service, path, bodies):
    """With two clients, so that one sends while the other waits for the disk."""
    lines = [f"{path}\t{body.decode()}" for body in bodies]
    return len(bodies) / harness.load(service, lines, connections=2).rate


def json_rows(service, client, count=50_000):
    x, y = linear_data(count, 10)
    rows, targets = as_dicts(x), y.tolist()
    seconds, path = observe_seconds(client, batches(rows, targets))
    peers = river_seconds(rows, targets)
    label = "JSON batches of 1,000, predict and learn"
    yield row(f"{label}, one client", count, seconds, "River", peers)
    seconds = served_seconds(service, f"{path}/observe", batches(rows, targets))
    yield row(f"{label}, two clients", count, seconds, "River", peers)
    seconds = served_seconds(service, f"{path}/predict", batches(rows))
    peers = river_seconds(rows, targets, learning=False)
    yield row("JSON batches of 1,000, predict only, two clients", count, seconds, "River", peers)


def sparse_rows(client, count=50_000, width=100_000):
    random = np.random.default_rng(0)
    columns, values = random.integers(width, size=(count, 20)), random.normal(size=(count, 20))
    targets = (random.normal(size=width)[columns] * values).sum(axis=1).round(4).tolist()
    rows = [
        {f"w{column}": value for column, value in zip(*pair, strict=True)}
        for pair in zip(columns.tolist(), values.round(4).tolist(), strict=True)
    ]
    seconds, _ = observe_seconds(client, batches(rows, targets), learner="sgd")
    label = "Sparse SGD, 20 of 100,000, JSON batches"
    peers = river_seconds(rows, targets)
    yield row(label, count, seconds, "River", peers)


def report():
    with harness.rillfit() as service, service.client() as client:
        rows = [*csv_rows(client), *json_rows(service, client), *sparse_rows(client)]
    header = ["Work", "Rows a second", "Peer", "Ratio"]
    return harness.table(header, rows)
