"""One model's predictions while another takes heavy work."""

import json
import multiprocessing
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from benchmarks import harness
from benchmarks.harness import CSV, JSON, as_csv, as_dicts, linear_data, post
from benchmarks.refits import with_outliers

UPLOAD_BYTES = 50e6
PAUSE_SECONDS = 0.005
CONNECTIONS = 16


def repeat_request(service, *request):
    with service.client() as client:
        deadline = time.monotonic() + 3
        while time.monotonic() < deadline:
            post(client, *request)


def waits_during(service, path, body, headers):
    """Predictions fall due every 5 ms, and each waits from then, so a stall counts in full."""
    work = multiprocessing.get_context("fork").Process(
        target=repeat_request, args=(service, path, body, headers)
    )
    work.start()
    with service.client() as client, ThreadPoolExecutor(CONNECTIONS) as pool:

        def predict(due):
            client.get("/models/quiet/predict?f0=1").raise_for_status()
            return time.perf_counter() - due

        asked, due = [], time.perf_counter()
        while work.is_alive():
            time.sleep(max(due - time.perf_counter(), 0))
            asked.append(pool.submit(predict, due))
            due += PAUSE_SECONDS
        waits = [prediction.result() for prediction in asked]
    if work.exitcode:
        raise RuntimeError(f"the requests to {path} failed")
    return np.array(waits) * 1e3


def report():
    x, y = linear_data(int(UPLOAD_BYTES / 81), 10)
    rows = zip(as_dicts(x[: int(UPLOAD_BYTES / 170)]), y.tolist(), strict=False)
    records = json.dumps([{"x": row, "y": target} for row, target in rows]).encode()
    dirty = as_csv(x[:100_000], with_outliers(y[:100_000]))
    cases = [
        ("50 MB CSV uploads", "/models/csv/observe", as_csv(x, y), CSV),
        ("50 MB JSON uploads", "/models/json/observe", records, JSON),
        ("RANSAC refits of 100,000 × 10", "/models/dirty/ransac", None, JSON),
    ]
    lines = []
    with harness.rillfit() as service, service.client() as client:
        post(client, "/models/quiet/observe", as_csv(*linear_data(100, 1)), CSV)
        post(client, "/models/dirty/observe", dirty, CSV)
        for label, *request in cases:
            waits = waits_during(service, *request)
            median, p99 = np.percentile(waits, [50, 99])
            lines.append([label, len(waits), f"{median:.1f} ms", f"{p99:.0f} ms"])
    return harness.table(["Meanwhile", "Predictions", "Median", "p99"], lines)
