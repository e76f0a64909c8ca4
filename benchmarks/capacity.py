"""What a sample and a model cost, and memory over a long stream: python -m benchmarks.capacity"""

import json
import subprocess
import tempfile
import uuid
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import psutil

from benchmarks.harness import as_csv, as_dicts, linear_data, load, table
from rillfit import limits
from rillfit.store.keys import Keys
from tests.support.models import Remote, ok
from tests.support.servers import RedisServer, Service

WIDTHS = (10, 100)
BATCH_ROWS = 10_000
MODELS = 200
LONG_STREAM, STRETCH = 10_000_000, 2_000_000


class Meter:
    """One worker and its Redis, which syncs every write."""

    def __init__(self, server, service, store, client):
        self.service, self.store, self.client = service, store, client
        self.redis, self.worker = (psutil.Process(each.process.pid) for each in (server, service))

    @contextmanager
    def cpu(self):
        """Gives the seconds that Redis, with its rewrites of the log, and the worker will use."""
        spent = -self._cpu_so_far()
        yield spent
        spent += self._cpu_so_far()

    def _cpu_so_far(self):
        return np.array([sum(each.cpu_times()[:4]) for each in (self.redis, self.worker)])

    def bytes_of(self, *keys):
        return sum(self.store.memory_usage(key, samples=0) or 0 for key in keys)


def one_by_one(connections):
    def feed(meter, model, x, y):
        bodies = (json.dumps({"x": row, "y": y}) for row, y in zip(as_dicts(x), y, strict=True))
        lines = [f"{model.path}/observe\t{body}" for body in bodies]
        load(meter.service, lines, connections, seconds=5)

    return feed


def in_batches(meter, model, x, y):
    body = as_csv(x, y).decode()
    for _ in range(1000 // x.shape[1]):
        model.observe(body)


def sample_costs(meter):
    ways = {
        "single, 1 connection": one_by_one(1),
        "single, 64 connections": one_by_one(64),
        f"CSV batches of {BATCH_ROWS:,}": in_batches,
    }
    for features in WIDTHS:
        x, y = linear_data(BATCH_ROWS, features)
        for label, feed in ways.items():
            model = Remote(meter.client, retain=limits.RETAINED_SAMPLES)
            with meter.cpu() as seconds:
                feed(meter, model, x, y)
            retained, keys = ok(model.get("/samples", limit=1))["total"], Keys.of(model.name)
            size = meter.bytes_of(*keys) - meter.store.hstrlen(keys.head, "snapshot")
            times = (f"{each:.3g}" for each in seconds * 1e6 / model.describe()["n"])
            yield [features, label, f"{size / retained:,.0f}", *times]
            meter.client.delete(model.path)


def model_costs(meter):
    """Of models that retain no samples, and have learned enough to have been snapshotted."""
    for features in WIDTHS:
        body = as_csv(*linear_data(1000, features)).decode()
        with meter.cpu() as seconds:
            models = [Remote(meter.client, retain=0) for _ in range(MODELS)]
        for model in models:
            model.observe(body)
        size = meter.bytes_of(*(key for model in models for key in Keys.of(model.name)))
        yield [features, f"{size / MODELS:,.0f}", *(f"{s * 1e3 / MODELS:.2g}" for s in seconds)]
        for model in models:
            meter.client.delete(model.path)


def long_stream(meter):
    model, body = Remote(meter.client), as_csv(*linear_data(BATCH_ROWS, WIDTHS[0])).decode()
    for end in range(STRETCH, LONG_STREAM + 1, STRETCH):
        sizes = []
        for _ in range(STRETCH // BATCH_ROWS):
            ok(model.post("/observe", body, {"idempotency-key": uuid.uuid4().hex}))
            sizes.append(
                [meter.store.info("memory")["used_memory"], meter.worker.memory_info().rss]
            )
        yield [f"{end:,}", *(f"{peak / 1e6:.1f}" for peak in np.max(sizes, axis=0))]
    keys = Keys.of(model.name)
    size = meter.bytes_of(keys.receipts, keys.receipt_ages) / meter.store.hlen(keys.receipts)
    print(f"An idempotency key of 32 characters takes {size:.0f} bytes.\n")
    meter.client.delete(model.path)


def main():
    with (
        tempfile.TemporaryDirectory() as folder,
        RedisServer(Path(folder), "--unixsocket", f"{folder}/socket") as server,
        Service(f"unix://{folder}/socket", output=subprocess.DEVNULL) as service,
        server.client() as store,
        service.client() as client,
    ):
        meter = Meter(server, service, store, client)
        for measure, header in (
            (long_stream, ["Samples", "Redis, peak MB", "Worker, peak MB"]),
            (sample_costs, ["Features", "Samples arrive", "Redis bytes", "Redis µs", "Worker µs"]),
            (model_costs, ["Features", "Redis bytes", "Redis ms to create", "Worker ms to create"]),
        ):
            print(table(header, measure(meter)), end="\n\n", flush=True)


if __name__ == "__main__":
    main()
