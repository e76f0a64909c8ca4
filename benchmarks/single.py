"""One sample or prediction a request, against River behind FastAPI."""

import json
import statistics
from urllib.parse import urlencode

import numpy as np
import polars as pl
import psutil

from benchmarks.harness import as_dicts, linear_data, load, rillfit, river, table, times
from tests.support.data import SHARED_DATA

ROUNDS = 3
ROUTES = "observe", "predict"
CASES = [  # label, features, categories among them, models
    ("10 features", 10, 0, 1),
    ("100 features", 100, 0, 1),
    ("10 features, 3 of them categories", 10, 3, 1),
    ("10 features, 10,000 models", 10, 0, 10_000),
]
AMES = SHARED_DATA / "tables" / "ames.csv"


def requests(name, features, categories=0, models=1):
    """Lines for wrk: those that observe, and those that predict."""
    count = max(2000, 3 * models + 1)
    x, y = linear_data(count, features - categories)
    rows, levels = as_dicts(x), np.random.default_rng(1).integers(8, size=(count, categories))
    for row, codes in zip(rows, levels, strict=True):
        row.update({f"c{index}": f"level{code}" for index, code in enumerate(codes)})
    return lines_of([f"/models/{name}-{index % models}" for index in range(count)], rows, y)


def lines_of(paths, rows, y):
    samples = zip(paths, rows, y.tolist(), strict=True)
    return (
        [f"{path}/observe\t{json.dumps({'x': row, 'y': target})}" for path, row, target in samples],
        [f"{path}/predict?{urlencode(row)}" for path, row in zip(paths, rows, strict=True)],
    )


def compared(servers, lines, field, connections=64):
    """Each server's median over rounds that alternate between them."""
    rounds = [[load(server, lines, connections) for server in servers] for _ in range(ROUNDS)]
    return [
        statistics.median(getattr(result, field) for result in results)
        for results in zip(*rounds, strict=True)
    ]


def memory(models=10_000):
    """A new worker's resident memory, shared libraries included, as its models fill."""
    observes, figures = requests("small", 10, models=models)[0], []
    with rillfit() as service, service.client() as client:
        for seconds in 0, 15, 30:
            if seconds:
                load(service, observes, seconds=seconds)
            resident = psutil.Process(service.process.pid).memory_info().rss
            page = client.get("/models").json()
            n = round(statistics.mean([model["n"] for model in page["models"]] or [0]))
            held = f"{page['total']:,} models of about {n} samples" if n else "no models"
            figures.append(f"{resident / 1e6:.0f} MB with {held}")
    return f"A worker holds {', '.join(figures)}."


def side_by_side(label, servers, both, warm_seconds=2):
    """`both` may lack the lines that predict."""
    for server in servers:
        load(server, both[0], seconds=warm_seconds)
    for route, lines in zip(ROUTES, both, strict=False):
        rate, peers = compared(servers, lines, "rate")
        yield [
            f"`/{route}`, {label}",
            f"{rate:,.0f} a second",
            f"{peers:,.0f}",
            times(rate / peers),
        ]


def plain():
    for label, features, categories, models in CASES:
        both = requests("m", features, categories, models)
        with rillfit() as ours, river("app" if categories or models > 1 else "lean") as peer:
            yield from side_by_side(label, (ours, peer), both, 2 if models == 1 else 25)


def shaped():
    """Text is marked as the peer needs it, to be one-hot encoded."""
    frame = pl.read_csv(AMES).drop_nulls()
    frame = frame.rename(lambda name: ("c" if frame[name].dtype == pl.String else "n") + name)
    paths = ["/models/ames"] * len(frame)
    both = lines_of(paths, frame[:, :-1].to_dicts(), frame[:, -1].to_numpy())
    with rillfit() as ours, ours.client() as client, river() as peer:
        client.put("/models/ames", json={"shape": "auto"}).raise_for_status()
        yield from side_by_side('`ames.csv`, `"shape": "auto"`', (ours, peer), both)


def through_asgi():
    """Here both sides run on the same server."""
    for server, title in ("uvicorn", "stock uvicorn"), ("granian", "Granian"):
        with rillfit(server) as ours, river("lean", server) as peer:
            label = f"10 features, both as ASGI under {title}"
            yield from side_by_side(label, (ours, peer), requests("m", 10)[:1])


def one_connection():
    with rillfit() as ours, river("lean") as peer:
        for route, lines in zip(ROUTES, requests("m", 10), strict=True):
            median, peers = compared((ours, peer), lines, "median_ms", connections=1)
            figures = f"{median:.3f} ms", f"{peers:.3f} ms", times(peers / median)
            yield [f"`/{route}`, one connection, median", *figures]


def report():
    rows = [*plain(), *(shaped() if AMES.exists() else ()), *through_asgi(), *one_connection()]
    with river("empty") as server:
        limit = compared([server], requests("m", 10)[0], "rate")[0]
    header = ["Work", "Rillfit", "River behind FastAPI", "Ratio"]
    return (
        f"{table(header, rows)}\n\nUnless a row says otherwise, Rillfit runs as `rillfit serve`,"
        " whose uvicorn passes these requests on without ASGI, and River under stock uvicorn with"
        f" uvloop and httptools. That gives {limit:,.0f} empty replies a second. {memory()}"
    )
