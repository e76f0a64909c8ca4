"""The service on a real Redis Cluster of three nodes."""

import asyncio
import time
from contextlib import ExitStack
from functools import partial

import pytest
from redis.crc import REDIS_CLUSTER_HASH_SLOTS as SLOTS
from redis.crc import key_slot

from rillfit.errors import Conflict
from rillfit.service.lanes import open_lanes
from rillfit.store.inspection import Durability, check_redis
from tests.support.models import Remote, ok, refused
from tests.support.servers import ClusterNode, Service, form_cluster, wait_until
from tests.support.traffic import STAGED_ROWS, Traffic
from tests.support.workers import observe_one

NODES = 3
LINE = [{"x": x, "y": 2 * x} for x in range(5)]


@pytest.fixture(scope="module")
def nodes(tmp_path_factory):
    with ExitStack() as stack:
        folders = [tmp_path_factory.mktemp("node") for _ in range(NODES)]
        nodes = [stack.enter_context(ClusterNode(folder)) for folder in folders]
        form_cluster(*nodes)
        yield nodes


@pytest.fixture(scope="module")
def service(nodes):
    with Service(nodes[0].url) as running:
        yield running


@pytest.fixture
def client(service):
    with service.client() as client:
        yield client


def name_on(number, stem):
    names = (f"{stem}-{suffix}" for suffix in range(100))
    return next(name for name in names if key_slot(name.encode()) * NODES // SLOTS == number)


def migrate(slot, source, target):
    """One key at a time, and slowly, so that calls meet a model that is on both nodes."""
    source_id, target_id = source.call("CLUSTER", "MYID"), target.call("CLUSTER", "MYID")
    target.call("CLUSTER", "SETSLOT", slot, "IMPORTING", source_id)
    source.call("CLUSTER", "SETSLOT", slot, "MIGRATING", target_id)
    while keys := source.call("CLUSTER", "GETKEYSINSLOT", slot, 1):
        time.sleep(0.1)
        source.call("MIGRATE", "127.0.0.1", target.port, keys[0], 0, 5000)
    time.sleep(0.1)
    for node in target, source:
        node.call("CLUSTER", "SETSLOT", slot, "NODE", target_id)


def test_models_are_sharded_listed_and_deleted(nodes, client):
    models = [Remote(client, name_on(number, "shard")) for number in range(NODES)]
    for model, node in zip(models, nodes, strict=True):
        model.predict({"x": 5, "id": "row"})
        model.observe(LINE)
        assert model.observe({"id": "row", "y": 10})["n"] == 6
        assert model.refit(method="ransac")["coefficients"] == {"x": pytest.approx(2)}
        assert node.call("EXISTS", f"rillfit:{{{model.name}}}:head")
    assert ok(client.get("/models?search=shard"))["total"] == NODES
    for model in models:
        model.delete()
    assert not any(node.call("KEYS", "*shard*") for node in nodes)


def test_every_primary_is_checked_at_the_start(nodes):
    assert asyncio.run(check_redis(nodes[0].url)) is Durability.SYNCED
    nodes[1].call("CONFIG", "SET", "maxmemory-policy", "allkeys-lru")
    try:
        with pytest.raises(Conflict, match="allkeys-lru"):
            asyncio.run(check_redis(nodes[0].url))
    finally:
        nodes[1].call("CONFIG", "SET", "maxmemory-policy", "noeviction")


def test_a_slot_moves_there_and_back_under_load(nodes, service):
    name = name_on(0, "moving")
    jobs = [partial(Traffic.observe, name=name, rows=rows) for rows in (1, 1, 50, STAGED_ROWS)]
    with Traffic(service.url, 1, *jobs, partial(Traffic.refit, name=name)) as traffic:
        traffic.await_more(20)
        for source, target in (nodes[0], nodes[1]), (nodes[1], nodes[0]):
            migrate(key_slot(name.encode()), source, target)
            assert not source.call("KEYS", f"*{name}*")
            traffic.await_more(20)


def test_a_node_that_hangs_does_not_delay_calls_to_the_others(nodes):
    async def race():
        async with open_lanes(nodes[0].url, lambda: None) as lanes:

            def observe_on_each():
                names = (name_on(number, "hang") for number in range(NODES))
                return [observe_one(lanes, name, LINE[0], None) for name in names]

            await asyncio.gather(*observe_on_each())
            with nodes[2].hung():
                writes = observe_on_each()
                done, _ = await asyncio.wait(writes[:2], timeout=2)
            await asyncio.wait(writes)
            return [write.result().n for write in done]

    assert asyncio.run(race()) == [2, 2]


def test_with_the_node_in_the_url_down_only_its_own_models_suffer(nodes, client):
    lost, spared = (Remote(client, name_on(number, "outage")) for number in (0, 1))
    for model in lost, spared:
        model.observe(LINE)
    ok(client.get("/readyz"))
    nodes[0].kill()
    try:
        refused(client.get("/readyz"), 503)
        refused(lost.post("/observe", LINE), 503)
        assert lost.predict(x=1)["stale"]
        assert spared.observe(LINE)["n"] == 10
    finally:
        nodes[0].start()
    wait_until(lambda: client.get("/readyz").is_success)
    assert lost.observe(LINE)["n"] == 10
