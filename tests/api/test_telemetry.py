"""/metrics, from two workers."""

import re
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from prometheus_client import Histogram
from prometheus_client.parser import text_string_to_metric_families

from rillfit.api import telemetry
from rillfit.api.telemetry import REPORTED_MODELS
from tests.support.manual import ROOT
from tests.support.models import Remote, refused
from tests.support.servers import RedisServer, Service


@pytest.fixture(scope="module")
def pair(tmp_path_factory):
    """Each request has a connection of its own, so either worker may take it."""
    with (
        RedisServer(tmp_path_factory.mktemp("redis"), "--appendonly", "no") as redis,
        Service(redis.url, "--workers", 2) as service,
        service.client(headers={"connection": "close"}) as client,
    ):
        yield client


def scrape(api):
    return {
        (sample.name, *(value for _, value in sorted(sample.labels.items()))): sample.value
        for family in text_string_to_metric_families(api.get("/metrics").text)
        for sample in family.samples
    }


def rise_since(before, api):
    return {key: value - before.get(key, 0) for key, value in scrape(api).items()}


def test_the_workers_counts_add_up(pair):
    model, before = Remote(pair, 'a"b'), scrape(pair)
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda i: model.observe([{"x": i, "y": i % 5}] * 2), range(200)))
    for _ in range(2):
        model.observe({"x": 1, "y": 1}, headers={"idempotency-key": "once"})
    refused(model.post("/observe", {"x": 1}))
    refused(model.post("/rollback"), 409)
    model.refit(method="ridge", apply=False)
    for found in (rise_since(before, pair) for _ in range(5)):
        assert found["rillfit_requests_total", "observe", "200"] == 202
        assert found["rillfit_requests_total", "observe", "422"] == 1
        assert found["rillfit_requests_total", "rollback", "409"] == 1
        assert found["rillfit_request_seconds_count", "observe"] == 203
        assert found["rillfit_samples_total",] == found["rillfit_model_samples", 'a"b'] == 401
        assert found["rillfit_refits_total", "false", "ridge"] == 1
        assert found["rillfit_redis_round_trips_total",] > 25
        assert 0 < found["rillfit_model_recent_mae", 'a"b'] < 4
        assert all(name.startswith("rillfit_") for name, *_ in found)


def test_users_cannot_add_series_without_end(pair):
    for index in range(REPORTED_MODELS + 5):
        Remote(pair, f"m{index}", retain=1)
        refused(pair.get(f"/stray{index}"), 404)
    found = scrape(pair)
    assert found["rillfit_models",] >= REPORTED_MODELS + 5
    assert sum(name == "rillfit_model_samples" for name, *_ in found) == REPORTED_MODELS
    assert found["rillfit_requests_total", "other", "404"] == REPORTED_MODELS + 5


def test_the_worst_model_is_reported_whatever_its_name(pair):
    x, noise = np.random.default_rng(0).normal(size=(2, 600))
    for index in range(REPORTED_MODELS):
        Remote(pair, f"a{index}", retain=1)
    model = Remote(pair, "z")
    model.learn(x[:, None], noise + 9 * (np.arange(600) > 500))
    found, metrics = scrape(pair), model.metrics()
    assert found["rillfit_model_verdict", metrics["verdict"]["code"], "z", "bad"] == 1
    assert found["rillfit_verdicts", "bad"] >= 1
    assert found["rillfit_model_skill", "z"] == metrics["skill"]
    assert found["rillfit_model_coverage", "z"] == metrics["recent"]["coverage"]
    assert found["rillfit_model_drift_events", "z"] == len(metrics["events"]) == 1
    for event in "sample", "drift":
        assert 0 < found[f"rillfit_model_last_{event}_age_seconds", "z"] < 60
    rules = (ROOT / "docs/alerts.yml").read_text()
    assert set(re.findall(r"rillfit_\w+", rules)) <= {name for name, *_ in found}


def test_one_worker_reports_too(api, new_model):
    before = scrape(api)["rillfit_samples_total",]
    new_model().observe({"x": 1, "y": 1})
    assert scrape(api)["rillfit_samples_total",] == before + 1
    assert scrape(api)["rillfit_redis_memory_bytes", ""] > 0


def test_times_that_are_entered_together_fall_in_the_same_buckets():
    seconds = [*np.random.default_rng(0).lognormal(-5, 4, 300), *telemetry.BUCKETS]
    options = {"name": "a", "documentation": "", "buckets": telemetry.BUCKETS, "registry": None}
    singly, together = Histogram(**options), telemetry.BulkHistogram(**options)
    for amount in seconds:
        singly.observe(amount)
    together.observe_all(seconds)
    expected, found = ([s.value for s in h.collect()[0].samples[:-1]] for h in (singly, together))
    assert found == pytest.approx(expected)


def test_the_time_reported_is_the_time_that_clients_waited(api, new_model, redis_server):
    model, clients = new_model(), 8
    model.observe({"a": 1, "y": 1})

    def waited(a):
        return model.get("/predict", a=a).raise_for_status().elapsed.total_seconds()

    before = scrape(api)
    redis_server.call("CLIENT", "PAUSE", 600)
    with ThreadPoolExecutor(clients) as pool:
        seconds = sum(pool.map(waited, range(clients)))
    rise = rise_since(before, api)
    assert rise["rillfit_request_seconds_count", "predict"] == clients
    assert 0.7 * seconds < rise["rillfit_request_seconds_sum", "predict"] <= seconds
