"""Files and batches from one client, against Vowpal Wabbit and River in process."""

import itertools
import json
import statistics
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from functools import partial

import numpy as np
import vowpalwabbit

from benchmarks import harness
from benchmarks.harness import (
    CSV,
    JSON,
    as_csv,
    as_dicts,
    as_frame,
    linear_data,
    post,
    seconds_of,
    send,
    times,
)
from benchmarks.river_app import new_model
from rillfit_client import Client

BATCH = 1000
ROUNDS = 7
_numbers = itertools.count()


def new_name():
    return f"new-{next(_numbers)}"


@contextmanager
def vowpal_wabbit(x, y):
    """Its name, and what times it reading and learning its own text file, less its start."""

    def run(path):
        workspace = vowpalwabbit.Workspace(arg_list=["--quiet", "-d", path])
        workspace.run_parser()
        workspace.finish()

    with tempfile.NamedTemporaryFile("w") as file, tempfile.NamedTemporaryFile("w") as empty:
        line = "{} | " + " ".join(f"{name}:{{}}" for name in harness.names(x.shape[1])) + "\n"
        file.writelines(itertools.starmap(line.format, np.column_stack([y, x]).tolist()))
        file.flush()
        start = seconds_of(partial(run, empty.name), ROUNDS)
        yield "Vowpal Wabbit", lambda: seconds_of(partial(run, file.name), 1) - start


def river(rows, targets, learning=True):
    """Its name, and what times its loop."""

    def run():
        model = new_model()
        model.learn_one(rows[0], targets[0])
        for row, target in zip(rows, targets, strict=True):
            model.predict_one(row)
            if learning:
                model.learn_one(row, target)

    return "River", partial(seconds_of, run, 1)


def compared(label, count, work, peer):
    """The medians of rounds that alternate, as the machine's speed drifts."""
    name, peer_seconds = peer
    rounds = [(seconds_of(work, 1), peer_seconds()) for _ in range(ROUNDS)]
    ours, theirs = map(statistics.median, zip(*rounds, strict=True))
    return [label, f"{count / ours:,.0f}", f"{name}: {count / theirs:,.0f}", times(theirs / ours)]


def in_batches(records, size=BATCH):
    return [json.dumps(records[at : at + size]).encode() for at in range(0, len(records), size)]


def batches(rows, targets=None, size=BATCH):
    if targets is None:
        return in_batches([{"x": row} for row in rows], size)
    return in_batches([{"x": x, "y": y} for x, y in zip(rows, targets, strict=True)], size)


def observe_seconds(client, bodies, headers=JSON, repeats=5, **settings):
    """Into a new model each time; also gives the last one's path."""
    paths = []

    def run():
        paths.append(f"/models/{new_name()}")
        if settings:
            client.put(paths[-1], json=settings).raise_for_status()
        for body in bodies:
            post(client, f"{paths[-1]}/observe", body, headers)

    return seconds_of(run, repeats), paths[-1]


def teach(service, bodies, headers=JSON, **settings):
    """A new model, whose path it gives."""
    path = f"/models/{new_name()}"
    if settings:
        send(service, path, [json.dumps(settings)], method="PUT")
    send(service, f"{path}/observe", bodies, headers)
    return path


def csv_rows(service, sizes=((10_000, 10), (600_000, 10), (5_000, 100), (60_000, 100))):
    for count, features in sizes:
        x, y = linear_data(count, features)
        with vowpal_wabbit(x, y) as peer:
            work = partial(teach, service, [as_csv(x, y)], CSV)
            yield compared(f"CSV into RLS, {count:,} × {features}", count, work, peer)


def tool_rows(service, count=600_000):
    x, y = linear_data(count, 10)
    frame = as_frame(x, y)
    command = [sys.executable, "-m", "rillfit", "feed", "--url", service.url]
    with (
        vowpal_wabbit(x, y) as peer,
        tempfile.NamedTemporaryFile() as file,
        Client(service.url) as client,
    ):

        def feed():
            subprocess.check_output([*command, file.name, "--model", new_name()])

        def observe(frame):
            client.model(new_name()).observe_many(frame)

        frame.write_csv(file.name)
        for label, work in (
            ("`rillfit feed`, its start included", feed),
            ("The client, a Polars frame", partial(observe, frame)),
            ("The client, a pandas frame", partial(observe, frame.to_pandas())),
        ):
            yield compared(f"{label}, {count:,} × 10", count, work, peer)


def json_rows(service, count=50_000):
    x, y = linear_data(count, 10)
    rows, targets = as_dicts(x), y.tolist()
    for size in BATCH, 10 * BATCH:
        label = f"JSON batches of {size:,}"
        learn = partial(teach, service, batches(rows, targets, size))
        yield compared(f"{label}, predict and learn", count, learn, river(rows, targets))
        predict = partial(send, service, f"{learn()}/predict", batches(rows, size=size))
        yield compared(f"{label}, predict only", count, predict, river(rows, targets, False))
    lines = "\n".join(json.dumps(row | {"y": y}) for row, y in zip(rows, targets, strict=True))
    learn = partial(teach, service, [lines.encode()], {"content-type": "application/x-ndjson"})
    yield compared(f"NDJSON, {count:,} × 10, predict and learn", count, learn, river(rows, targets))


def sparse_rows(service, count=50_000, width=100_000):
    random = np.random.default_rng(0)
    columns, values = random.integers(width, size=(count, 20)), random.normal(size=(count, 20))
    targets = (random.normal(size=width)[columns] * values).sum(axis=1).round(4).tolist()
    rows = [
        {f"w{column}": value for column, value in zip(*pair, strict=True)}
        for pair in zip(columns.tolist(), values.round(4).tolist(), strict=True)
    ]
    for size in BATCH, 10 * BATCH:
        learn = partial(teach, service, batches(rows, targets, size), learner="sgd")
        label = f"Sparse SGD, 20 of {width:,}, JSON batches of {size:,}"
        yield compared(label, count, learn, river(rows, targets))


def report():
    with harness.rillfit() as service:
        parts = csv_rows, tool_rows, json_rows, sparse_rows
        rows = [row for part in parts for row in part(service)]
    return harness.table(["Work", "Rows a second", "Peer", "Ratio"], rows)
