"""Servers, load, timing and tables, shared by the benchmarks."""

import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from tests.support.servers import RedisServer, Service

WRK_SCRIPT = Path(__file__).with_name("cycle.lua")
FASTEST_OPTIONS = {
    "uvicorn": [
        *("--http", "httptools", "--no-access-log", "--no-proxy-headers"),
        *("--no-server-header", "--no-date-header"),
    ],
    "granian": ["--interface", "asgi", "--http", "1", "--no-ws"],
}
CSV = {"content-type": "text/csv"}
JSON = {"content-type": "application/json"}


class Load(NamedTuple):
    rate: float
    median_ms: float
    p99_ms: float


@contextmanager
def rillfit(server=None):
    """One worker on a Redis that syncs every write: `rillfit serve`, or else under a server."""
    with tempfile.TemporaryDirectory() as folder:
        url = f"unix://{folder}/socket"
        service = Service(url, environment={"RILLFIT_REDIS_URL": url}, output=subprocess.DEVNULL)
        with (
            RedisServer(Path(folder), "--unixsocket", f"{folder}/socket"),
            _under(server, "rillfit.asgi:app", service) if server else service,
        ):
            yield service


def river(app="app", server="uvicorn"):
    return _under(server, f"benchmarks.river_app:{app}", Service(""))


def _under(server, app, service):
    options = "--port", service.url.rpartition(":")[2], "--loop", "uvloop", "--log-level", "error"
    service.command = [sys.executable, "-m", server, app, *options, *FASTEST_OPTIONS[server]]
    return service


def load(server, lines, connections=64, seconds=3):
    """Drive a server with wrk; any failed request is an error."""
    with tempfile.NamedTemporaryFile("w") as file:
        file.write("\n".join(lines))
        file.flush()
        options = ["-t1", f"-c{connections}", f"-d{seconds}s", "--timeout", "20s", "-s", WRK_SCRIPT]
        output = subprocess.check_output(["wrk", *options, server.url, "--", file.name], text=True)
    *figures, errors = output.splitlines()[-1].split()
    if int(errors):
        raise RuntimeError(f"{errors} requests failed:\n{output}")
    return Load(*map(float, figures))


def seconds_of(work, repeats=3):
    """The median time of a call."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def linear_data(rows, features, seed=0):
    random = np.random.default_rng(seed)
    x = random.normal(size=(rows, features)).round(4)
    return x, (x @ random.normal(size=features) + random.normal(size=rows)).round(4)


def names(features):
    return [f"f{index}" for index in range(features)]


def as_frame(x, y):
    return pl.DataFrame(x, schema=names(x.shape[1])).with_columns(y=y)


def as_csv(x, y):
    return as_frame(x, y).write_csv().encode()


def as_dicts(x):
    keys = names(x.shape[1])
    return [dict(zip(keys, row, strict=True)) for row in x.tolist()]


def post(client, path, content=None, headers=JSON):
    return client.post(path, content=content, headers=headers).raise_for_status()


def send(service, path, bodies, headers=JSON, method="POST"):
    """One after another, by the standard library: httpx would add a quarter to a batch's time."""
    with closing(HTTPConnection(service.url.removeprefix("http://"))) as connection:
        for body in bodies:
            connection.request(method, path, body, headers)
            reply = connection.getresponse()
            text = reply.read()
            if reply.status >= 300:
                raise RuntimeError(text)


def table(header, rows):
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join("| " + " | ".join(map(str, line)) + " |" for line in lines)


def times(ratio):
    return f"{ratio:.1f}×" if ratio >= 1 else f"{ratio:.2f}×"
