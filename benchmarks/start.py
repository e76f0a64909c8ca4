"""From the command to the first stored sample, with no kernels compiled and then with them."""

import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil

from benchmarks.harness import table
from tests.support.servers import RedisServer, Service, wait_until

SAMPLE = {"x": {"a": 1, "store": "north"}, "y": 2}
SETTINGS = {"A shape": {"shape": "auto"}, "A fleet": {"by": "store"}}


def report():
    with tempfile.TemporaryDirectory() as cache:
        first, later = _start(cache), _start(cache)
    return table(["", "First start", "Later"], [[row, first[row], later[row]] for row in first])


def _start(cache):
    environment, figures = {"NUMBA_CACHE_DIR": cache}, {}
    with tempfile.TemporaryDirectory() as folder, RedisServer(Path(folder)) as redis:
        started = time.perf_counter()
        service = Service(redis.url, environment=environment, output=subprocess.DEVNULL)
        with service, service.client() as client:
            client.post("/observe", json=SAMPLE).raise_for_status()
            figures["The first sample is stored"] = f"{time.perf_counter() - started:.1f} s"
            for number, (kind, settings) in enumerate(SETTINGS.items()):
                started, path = time.perf_counter(), f"/models/{number}"
                client.put(path, json=settings).raise_for_status()
                slowest = _slowest_meanwhile(client, f"{path}/observe")
                figures[f"{kind}'s first sample, next"] = f"{time.perf_counter() - started:.1f} s"
                figures[f"{kind}: slowest other sample meanwhile"] = f"{1000 * slowest:.0f} ms"
            wait_until(lambda: not psutil.Process(service.process.pid).children(), 300)
    return figures


def _slowest_meanwhile(client, path):
    with ThreadPoolExecutor() as pool:
        waiting, slowest = pool.submit(client.post, path, json=SAMPLE), 0.0
        while not waiting.done():
            started = time.perf_counter()
            client.post("/observe", json=SAMPLE).raise_for_status()
            slowest = max(slowest, time.perf_counter() - started)
            time.sleep(0.01)
        waiting.result().raise_for_status()
    return slowest
