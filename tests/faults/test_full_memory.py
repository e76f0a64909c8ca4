"""Seeing Redis's memory, bounding the log, and the way out of a full Redis."""

import pytest

from rillfit.api.telemetry import exposition
from rillfit.errors import Conflict, Unavailable
from rillfit.service.configuring import configure
from rillfit.store.keys import Keys
from tests.support.servers import RedisServer
from tests.support.workers import noisy, open_worker

pytestmark = pytest.mark.anyio


@pytest.fixture
def server(tmp_path):
    with RedisServer(tmp_path, "--appendonly", "no") as running:
        yield running


@pytest.fixture
async def worker(server):
    async with open_worker(server.url, "model") as opened:
        yield opened


async def learn_after_a_refit(worker):
    samples = noisy(40_000)
    for start in range(0, len(samples), 1000):
        await worker.batch(samples[start : start + 1000])
        if not start:
            await worker.refit()
    return samples


async def test_lowering_retain_makes_room_in_a_full_redis(server, worker):
    samples, (another,) = await learn_after_a_refit(worker), noisy(1, seed=1)
    (usage,) = await worker.lanes.memory_usage()
    server.call("CONFIG", "SET", "maxmemory", usage.used - 400_000)
    for write in worker.one(another), configure(worker.lanes, "model", {"retain": 200_000}):
        with pytest.raises(Unavailable, match=r"full.*retain"):
            await write
    await configure(worker.lanes, "model", {"retain": 100})
    await worker.one(another)
    async with open_worker(server.url, "model") as other:
        await other.holds([*samples, another])
    with pytest.raises(Conflict, match="no refit"):
        await worker.roll_back()


async def test_with_room_to_spare_lowering_retain_keeps_the_rollback(worker):
    samples = await learn_after_a_refit(worker)
    await configure(worker.lanes, "model", {"retain": 100})
    await worker.roll_back()
    await worker.holds(samples)


async def test_the_log_is_trimmed_however_costly_a_snapshot_is(server):
    async with open_worker(server.url, "model", snapshot_share=0) as worker:
        await configure(worker.lanes, "model", {"learner": "sgd", "retain": 1000})
        for seed in range(60):
            await worker.batch(noisy(100, seed))
            await worker.describe()
            assert server.call("XLEN", Keys.of("model").log) <= 2 * 1000 / 100


async def test_the_memory_and_its_limit_are_reported(server, worker):
    assert b"\nrillfit_redis_memory_limit_bytes" not in exposition(
        None, await worker.lanes.memory_usage()
    )
    server.call("CONFIG", "SET", "maxmemory", 50_000_000)
    server.call("SET", "ballast", bytes(20_000_000))
    lines = exposition(None, await worker.lanes.memory_usage()).decode().splitlines()
    found = dict(line.split() for line in lines if line.startswith("rillfit_redis_memory"))
    assert float(found['rillfit_redis_memory_limit_bytes{node=""}']) == 50_000_000
    assert 20e6 < float(found['rillfit_redis_memory_bytes{node=""}']) < 50e6
    server.kill()
    assert await worker.lanes.memory_usage() == []
