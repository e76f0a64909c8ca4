"""The Python client's writer, one call a sample, against River's loop in process."""

import itertools

from benchmarks import harness
from benchmarks.harness import as_dicts, linear_data, seconds_of, times
from benchmarks.river_app import new_model
from rillfit_client import Client

CASES = [(100_000, 10), (1_000_000, 10), (20_000, 100)]
RIVER_SAMPLES = 50_000  # its rate is steady
_numbers = itertools.count()


def river_rate(rows, targets):
    """It only learns. Rillfit also predicts and scores each sample, and stores it."""

    def run():
        model = new_model()
        for row, target in zip(rows, targets, strict=True):
            model.learn_one(row, target)

    return len(rows) / seconds_of(run)


def writer_rate(client, rows, targets):
    """Into a new model each time, until the last sample is on disk."""

    def run():
        model = client.model(f"writer-{next(_numbers)}")
        with model.writer() as writer:
            for row, target in zip(rows, targets, strict=True):
                writer.observe(row, target)
        assert model.describe(top=1)["n"] == len(rows)

    return len(rows) / seconds_of(run)


def report():
    lines = []
    with harness.rillfit() as service, Client(service.url) as client:
        for count, features in CASES:
            x, y = linear_data(count, features)
            rows, targets = as_dicts(x), y.tolist()
            ours = writer_rate(client, rows, targets)
            peers = river_rate(rows[:RIVER_SAMPLES], targets[:RIVER_SAMPLES])
            rates = f"{ours:,.0f}", f"{peers:,.0f}"
            lines.append([f"{count:,} × {features}", *rates, times(ours / peers)])
    header = ["Samples", "Stored a second", "River's `learn_one`", "Ratio"]
    return harness.table(header, lines)
