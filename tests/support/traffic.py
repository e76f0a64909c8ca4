"""Clients that retry as the manual tells them to, and the audit of what they were promised."""

import json
import threading
import uuid
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import httpx
import numpy as np
import polars as pl

from tests.support.models import least_squares, ok, reported, samples
from tests.support.servers import START_SECONDS, http_client, wait_until

SLOPES = np.array([2.0, -1.0, 0.5])
PAUSE_SECONDS = 0.02
STAGED_ROWS = 70_000  # enough to be sent to Redis in parts
OFFER_OF_HTTP2 = {"connection": "Upgrade", "upgrade": "h2c"}


class Traffic:
    """As a context, it runs each job again and again on a thread of its own."""

    def __init__(self, url, seed, *jobs):
        self.counts = Counter()
        self._client = http_client(url)
        self._seed, self._jobs = seed, jobs
        self._acknowledged = {}  # by model: the number of each request's last sample, x and y
        self._amended = {}  # by model and number: a sample's new target, or None if it is forgotten
        self._stopping, self._lock = threading.Event(), threading.Lock()

    def __enter__(self):
        self._pool = ThreadPoolExecutor(len(self._jobs))
        generators = np.random.default_rng(self._seed).spawn(len(self._jobs))
        self._running = [
            self._pool.submit(self._repeat, *pair)
            for pair in zip(self._jobs, generators, strict=True)
        ]
        return self

    def __exit__(self, failure, *_):
        self._stopping.set()
        self._pool.shutdown()
        with closing(self._client):
            self.check()
            for name in () if failure else list(self._acknowledged):
                self.audit(name)

    def check(self):
        """Raise what any job has raised."""
        for job in self._running:
            if job.done():
                job.result()

    def await_more(self, requests):
        """Wait until so many more requests to learn have been acknowledged."""
        goal = self.counts["requests"] + requests
        wait_until(lambda: self.check() or self.counts["requests"] >= goal, START_SECONDS)

    def call(self, method, path, **options):
        def answer():
            try:
                response = self._client.request(method, path, **options)
                if response.status_code not in (408, 503):
                    return response
            except httpx.TransportError:
                pass
            self._count(retries=1)
            self._stopping.wait(5 * PAUSE_SECONDS)
            return None

        return wait_until(answer, START_SECONDS)

    def observe(self, name, generator, rows=1):
        x, y = _drawn(generator, rows)
        self._learn(name, generator, x, y, *_body(x, y))

    def label_late(self, name, generator, rows):
        """In two requests, of which the first takes anything from one row to all but one."""
        x, y = _drawn(generator, rows)
        ids = [uuid.uuid4().hex for _ in range(rows)]
        asked = [{"id": each, "x": row} for each, row in zip(ids, x.tolist(), strict=True)]
        ok(self.call("POST", f"/models/{name}/predict", json=asked))
        for part in np.split(np.arange(rows), [generator.integers(1, rows)]):
            labels = json.dumps([{"id": ids[row], "y": y[row]} for row in part])
            self._learn(name, generator, x[part], y[part], labels, "application/json")
        self._count(labels=rows)
        self._stopping.wait(5 * PAUSE_SECONDS)

    def amend(self, name, generator):
        """Correct or forget a new sample. A 409 is for one that has already left the log."""
        amended = self._amended.setdefault(name, {})
        n = self._newest(name)
        if not n or n in amended:
            return
        if len(amended) % 2:
            route, body = "correct", {"n": n, "y": generator.normal()}
        else:
            route, body = "forget", {"n": n}
        amended[n] = body.get("y")
        key = {"idempotency-key": uuid.uuid4().hex}
        response = self.call("POST", f"/models/{name}/{route}", json=body, headers=key)
        if response.status_code == 409:
            assert response.json()["code"] in ("not_retained", "conflict"), response.text
            del amended[n]
        else:
            assert ok(response)["corrected" if route == "correct" else "removed"] == 1
            self._count(**{f"{route}s": 1})
        self._stopping.wait(5 * PAUSE_SECONDS)

    def refit(self, name, generator):
        """Neither step changes a least-squares fit. A 409 is for a state that forbids it."""
        action = generator.choice(["refit", "refit", "rollback"])
        response = self.call("POST", f"/models/{name}/{action}")
        assert response.status_code in (200, 404, 409), response.text
        self._count(**{f"{action}s": int(response.is_success)})
        self._stopping.wait(5 * PAUSE_SECONDS)

    def list_model(self, name, generator):
        """A listing counts every sample that was acknowledged before it."""
        known = self._newest(name)
        (listed,) = ok(self.call("GET", "/models", params={"search": name}))["models"]
        assert listed["n"] >= known - [*self._amended.get(name, {}).values()].count(None)
        self._count(listings=1)
        self._stopping.wait(10 * PAUSE_SECONDS)

    def live_and_die(self, name, generator, rows=30):
        self.observe(name, generator, rows)
        self.observe(name, generator)
        self.audit(name)
        response = self.call("DELETE", f"/models/{name}")
        assert response.status_code in (200, 404), response.text
        del self._acknowledged[name]
        self._count(deletes=1)
        self._stopping.wait(rows / STAGED_ROWS)

    def audit(self, name):
        """The acknowledged samples are numbered 1 to n, and the model is their fit as amended."""
        ends, xs, ys = zip(*sorted(self._acknowledged[name], key=lambda ack: ack[0]), strict=True)
        steps = zip(ends, np.diff([0, *ends]).tolist(), map(len, ys), strict=True)
        wrong = [(end, rise, rows) for end, rise, rows in steps if rise != rows]
        assert not wrong, f"{name}: (n, its rise, the rows sent) {wrong}"
        x, y = np.concatenate(xs), np.concatenate(ys)
        for n, target in self._amended.get(name, {}).items():
            y[n - 1] = np.nan if target is None else target
        kept = ~np.isnan(y)
        model = ok(self.call("GET", f"/models/{name}"))
        assert model["n"] == kept.sum()
        if model["n"] > 5 * len(SLOPES):
            expected = least_squares(x[kept], y[kept])
            np.testing.assert_allclose(reported(model), expected, rtol=0, atol=1e-10)

    def _learn(self, name, generator, x, y, body, content_type):
        headers = {"idempotency-key": uuid.uuid4().hex, "content-type": content_type}
        if generator.random() < 0.5:
            headers |= OFFER_OF_HTTP2
        response = self.call("POST", f"/models/{name}/observe", content=body, headers=headers)
        self._acknowledged.setdefault(name, []).append((ok(response)["n"], x, y))
        replayed = "idempotent-replayed" in response.headers
        self._count(requests=1, samples=len(y), replayed=int(replayed))

    def _newest(self, name):
        return max((n for n, _, _ in self._acknowledged.get(name, [])[-5:]), default=0)

    def _repeat(self, job, generator):
        while not self._stopping.wait(PAUSE_SECONDS):
            job(self, generator=generator)

    def _count(self, **amounts):
        with self._lock:
            self.counts.update(amounts)


def _drawn(generator, rows):
    x = generator.normal(size=(rows, len(SLOPES)))
    return x, x @ SLOPES + generator.normal(size=rows)


def _body(x, y):
    if len(y) == 1:
        return json.dumps(samples(x, y)[0]), "application/json"
    table = pl.DataFrame({"x0": x[:, 0], "x1": x[:, 1], "x2": x[:, 2], "y": y})
    return table.write_ipc_stream(None).getvalue(), "application/vnd.apache.arrow.stream"
