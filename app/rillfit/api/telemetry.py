"""Prometheus metrics. Several workers add theirs up through PROMETHEUS_MULTIPROC_DIR."""

import asyncio
import os
import time
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache
from typing import get_args

from prometheus_client import CollectorRegistry, Counter, Histogram, generate_latest
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.multiprocess import MultiProcessCollector
from prometheus_client.registry import Collector

from rillfit.reports.replies import Brief, Status
from rillfit.store.usage import Usage

REPORTED_MODELS = 50
BUCKETS = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 2.5, 10, 60)


class BulkHistogram(Histogram):
    def observe_all(self, amounts: list[float]) -> None:
        self._sum.inc(sum(amounts))
        ordered, counted = sorted(amounts), 0
        while counted < len(ordered):
            bucket = bisect_left(self._upper_bounds, ordered[counted])
            within = bisect_right(ordered, self._upper_bounds[bucket])
            self._buckets[bucket].inc(within - counted)
            counted = within


_registry = CollectorRegistry()
_requests = Counter(
    "rillfit_requests", "Requests answered", ["route", "status"], registry=_registry
)
_latency = BulkHistogram(
    "rillfit_request_seconds", "Time to answer", ["route"], buckets=BUCKETS, registry=_registry
)
_samples = Counter("rillfit_samples", "Samples stored and learned", registry=_registry)
ROUND_TRIPS = Counter("rillfit_redis_round_trips", "Pipelines sent to Redis", registry=_registry)
REFITS = Counter("rillfit_refits", "Refits made", ["method", "applied"], registry=_registry)


def _age(moment: float | None) -> float | None:
    return moment and max(time.time() - moment, 0.0)


MODEL_GAUGES: dict[str, tuple[str, Callable[[Brief], float | None]]] = {
    "samples": ("A model's samples", lambda model: model.n),
    "recent_mae": ("A model's recent mean absolute error", lambda model: model.recent_mae),
    "skill": ("The share of the better baseline's error it avoids", lambda model: model.skill),
    "coverage": ("The share of recent values in its 95% interval", lambda model: model.coverage),
    "drift_events": ("Drift events since it was built", lambda model: model.drifts),
    "last_drift_age_seconds": ("Since its last drift event", lambda model: _age(model.drifted_at)),
    "last_sample_age_seconds": ("Since its last sample", lambda model: _age(model.observed_at)),
}


@cache
def _series(route: str, status: int) -> tuple[Counter, BulkHistogram]:
    return _requests.labels(route, status), _latency.labels(route)


class Tally:
    """What one turn of the event loop has answered. Each addition to a metric takes a lock."""

    def __init__(self) -> None:
        self.samples = 0
        self._seconds: defaultdict[tuple[str, int], list[float]] = defaultdict(list)

    def count(self, route: str, status: int, seconds: float, last: bool) -> None:
        """After the `last` open request, a client that has its replies finds them all counted."""
        if not (last or self._seconds):
            asyncio.get_running_loop().call_soon(self.enter)
        self._seconds[route, status].append(seconds)
        if last:
            self.enter()

    def enter(self) -> None:
        for labels, seconds in self._seconds.items():
            requests, latency = _series(*labels)
            requests.inc(len(seconds))
            latency.observe_all(seconds)
        self._seconds.clear()
        if self.samples:
            _samples.inc(self.samples)
            self.samples = 0


TALLY = Tally()


class _Models(Collector):
    """Read from Redis at each scrape, so every worker tells the same."""

    def __init__(self, worst: list[Brief], statuses: Mapping[Status, int]) -> None:
        self._worst, self._statuses = worst, statuses

    def collect(self) -> Iterator[Metric]:
        yield GaugeMetricFamily("rillfit_models", "Models", sum(self._statuses.values()))
        counts = GaugeMetricFamily("rillfit_verdicts", "Models, by verdict", labels=["status"])
        for status in get_args(Status):
            counts.add_metric([status], self._statuses.get(status, 0))
        verdicts = GaugeMetricFamily(
            "rillfit_model_verdict", "1, for a model's verdict", labels=["model", "status", "code"]
        )
        for model in self._worst:
            verdicts.add_metric([model.name, model.verdict.status, model.verdict.code], 1)
        yield from (counts, verdicts)
        for name, (meaning, read) in MODEL_GAUGES.items():
            gauge = GaugeMetricFamily(f"rillfit_model_{name}", meaning, labels=["model"])
            for model in self._worst:
                if (value := read(model)) is not None:
                    gauge.add_metric([model.name], value)
            yield gauge


class _Memory(Collector):
    def __init__(self, usages: Sequence[Usage]) -> None:
        self._usages = usages

    def collect(self) -> Iterator[Metric]:
        used = GaugeMetricFamily("rillfit_redis_memory_bytes", "Redis's memory", labels=["node"])
        limit = GaugeMetricFamily(
            "rillfit_redis_memory_limit_bytes", "Past this, Redis refuses writes", labels=["node"]
        )
        for usage in self._usages:
            used.add_metric([usage.node], usage.used)
            if usage.limit:
                limit.add_metric([usage.node], usage.limit)
        yield from (used, limit)


def exposition(
    models: tuple[list[Brief], Mapping[Status, int]] | None, memory: Sequence[Usage] = ()
) -> bytes:
    """`models` is None while Redis is away."""
    registry = CollectorRegistry()
    if os.environ.get("PROMETHEUS_MULTIPROC_DIR"):
        MultiProcessCollector(registry)  # type: ignore[no-untyped-call]
    else:
        registry.register(_registry)
    if models:
        registry.register(_Models(*models))
    registry.register(_Memory(memory))
    return generate_latest(registry)
