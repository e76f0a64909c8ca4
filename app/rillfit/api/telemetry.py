"""Prometheus metrics. Several workers add theirs up through PROMETHEUS_MULTIPROC_DIR."""

import os
from collections.abc import Iterator, Sequence
from functools import cache

from prometheus_client import CollectorRegistry, Counter, Histogram, generate_latest
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.multiprocess import MultiProcessCollector
from prometheus_client.registry import Collector

from rillfit.reports.replies import ModelPage
from rillfit.store.usage import Usage

REPORTED_MODELS = 50
BUCKETS = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 2.5, 10, 60)

_registry = CollectorRegistry()
_requests = Counter(
    "rillfit_requests", "Requests answered", ["route", "status"], registry=_registry
)
_latency = Histogram(
    "rillfit_request_seconds", "Time to answer", ["route"], buckets=BUCKETS, registry=_registry
)
SAMPLES = Counter("rillfit_samples", "Samples stored and learned", registry=_registry)
ROUND_TRIPS = Counter("rillfit_redis_round_trips", "Pipelines sent to Redis", registry=_registry)
REFITS = Counter("rillfit_refits", "Refits made", ["method", "applied"], registry=_registry)


@cache
def _series(route: str, status: int) -> tuple[Counter, Histogram]:
    return _requests.labels(route, status), _latency.labels(route)


def count_request(route: str, status: int, seconds: float) -> None:
    requests, latency = _series(route, status)
    requests.inc()
    latency.observe(seconds)


class _Models(Collector):
    """Read from Redis at each scrape, so every worker tells the same."""

    def __init__(self, page: ModelPage) -> None:
        self._page = page

    def collect(self) -> Iterator[Metric]:
        yield GaugeMetricFamily("rillfit_models", "Models", self._page.total)
        samples = GaugeMetricFamily("rillfit_model_samples", "A model's samples", labels=["model"])
        errors = GaugeMetricFamily(
            "rillfit_model_recent_mae", "A model's recent mean absolute error", labels=["model"]
        )
        for model in self._page.models:
            samples.add_metric([model.name], model.n)
            if model.recent_mae is not None:
                errors.add_metric([model.name], model.recent_mae)
        yield from (samples, errors)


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


def exposition(page: ModelPage | None, memory: Sequence[Usage] = ()) -> bytes:
    """`page` is None while Redis is away."""
    registry = CollectorRegistry()
    if os.environ.get("PROMETHEUS_MULTIPROC_DIR"):
        MultiProcessCollector(registry)  # type: ignore[no-untyped-call]
    else:
        registry.register(_registry)
    if page:
        registry.register(_Models(page))
    registry.register(_Memory(memory))
    return generate_latest(registry)
