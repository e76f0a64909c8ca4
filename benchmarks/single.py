"""One sample or prediction a request, against River behind FastAPI."""

import json
import statistics
from urllib.parse import urlencode

import numpy as np
import psutil

from benchmarks.harness import as_dicts, linear_data, load, rillfit, river, table, verdict

ROUNDS = 3
CASES = [  # label, features, categories among them, models, then targets to observe and predict
    ("10 features", 10, 0, 1, (3, 5), (2.5, 4)),
    ("100 features", 100, 0, 1, (2.5, 4), (2.5, 4)),
    ("10 features, 3 of them categories", 10, 3, 1, (2.5, 4), (2.5, 4)),
    ("10 features, 10,000 models", 10, 0, 10_000, (1, 2), (1, 2)),
]


def requests(name, features, categories=0, models=1):
    """Lines for wrk: those that observe, and those that predict."""
    count = max(2000, 3 * models + 1)
    x, y = linear_data(count, features - categories)
    rows, levels = as_dicts(x), np.random.default_rng(1).integers(8, size=(count, categories))
    for row, codes in zip(rows, levels, strict=True):
        row.update({f"c{index}": f"level{code}" for index, code in enumerate(codes)})
    paths = [f"/models/{name}-{index % models}" for index in range(count)]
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


def report():
    rows = []
    with rillfit() as ours, river() as peer:
        servers = ours, peer
        for index, (label, features, categories, models, *targets) in enumerate(CASES):
            both = requests(f"m{index}", features, categories, models)
            for server in servers:
                load(server, both[0], seconds=2 if models == 1 else 20)
            for route, lines, target in zip(("observe", "predict"), both, targets, strict=True):
                rate, peers = compared(servers, lines, "rate")
                figures = f"{rate:,.0f} a second", f"{peers:,.0f}", *verdict(rate / peers, *target)
                rows.append([f"`/{route}`, {label}", *figures])
        for route, lines in zip(("observe", "predict"), requests("m0", 10), strict=True):
            median, peers = compared(servers, lines, "median_ms", connections=1)
            figures = f"{median:.3f} ms", f"{peers:.3f} ms", *verdict(peers / median, 0.5, 1)
            rows.append([f"`/{route}`, one connection, median", *figures])
    header = ["Work", "Rillfit", "River behind FastAPI", "Ratio", "Must / aim", "Result"]
    return f"{table(header, rows)}\n\n{memory()}"
