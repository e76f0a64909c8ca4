"""Redis dies in the middle of a write to its append-only file, and later dies again."""

import os
import signal

import psutil
import pytest
from redis import Redis

from rillfit.errors import Conflict, Unavailable
from rillfit.store.local import PrivateRedis
from tests.support.servers import ClusterNode, RedisServer, form_cluster
from tests.support.torn import tear_last_write
from tests.support.workers import noisy, open_worker

pytestmark = pytest.mark.anyio

SAMPLES = noisy(40)
UNANSWERED = noisy(30, seed=1)


async def observe_twice(worker):
    for sample in SAMPLES[-2:]:
        await worker.one(sample)


async def assert_nothing_is_lost(url):
    async with open_worker(url, "torn") as worker:
        await worker.holds(SAMPLES)


@pytest.mark.parametrize(
    ("kind", "rows", "lost_bytes"),
    [(RedisServer, 1, 30), (RedisServer, 30, 3), (ClusterNode, 1, 30)],
)
async def test_an_external_redis(tmp_path, kind, rows, lost_bytes):
    with kind(tmp_path) as server:
        if kind is ClusterNode:
            form_cluster(server)
        async with open_worker(server.url, "torn") as worker:
            await worker.batch(SAMPLES[:-2])
            await worker.batch(UNANSWERED[:rows])
            server.kill()
            tear_last_write(tmp_path, lost_bytes)
            server.start()
            await observe_twice(worker)
        server.kill()
        server.start()
        await assert_nothing_is_lost(server.url)


async def test_the_private_redis(tmp_path):
    with PrivateRedis(tmp_path) as server:
        async with open_worker(server.url, "torn") as worker:
            await worker.batch(SAMPLES[:-2])
            await worker.one(UNANSWERED[0])
            os.kill(torn := server.pid, signal.SIGSTOP)
            tear_last_write(tmp_path)
            os.kill(torn, signal.SIGKILL)
            await worker.await_redis()
            await observe_twice(worker)
    with PrivateRedis(tmp_path) as server:
        await assert_nothing_is_lost(server.url)


async def test_a_death_during_the_repair_does_not_stop_the_private_redis(tmp_path):
    with PrivateRedis(tmp_path) as server:
        async with open_worker(server.url, "torn") as worker:
            await worker.batch(SAMPLES)
            await worker.one(UNANSWERED[0])
    tear_last_write(tmp_path)
    with PrivateRedis(tmp_path) as server, Redis.from_url(server.url) as admin:
        admin.config_set("rdb-key-save-delay", 10_000_000)
        admin.bgrewriteaof()
    with PrivateRedis(tmp_path) as server:
        await assert_nothing_is_lost(server.url)


@pytest.mark.parametrize("rows", [1, 30])
async def test_a_log_that_could_not_be_repaired_is_never_served(tmp_path, caplog, rows):
    with RedisServer(tmp_path, "--rename-command", "BGREWRITEAOF", "") as server:
        async with open_worker(server.url, "torn") as worker:
            await worker.batch(SAMPLES[:-2])
            await worker.batch(UNANSWERED[:rows])
            server.kill()
            tear_last_write(tmp_path)
            server.start()
            await observe_twice(worker)
        assert "BGREWRITEAOF" in caplog.text
        server.kill()
        server.start()
        with pytest.raises(Conflict, match="not what was written"):
            await assert_nothing_is_lost(server.url)


@pytest.mark.skipif(not psutil.LINUX, reason="limits another process")
async def test_a_redis_with_no_room_on_its_disk_is_not_ready_and_says_why(tmp_path):
    with RedisServer(tmp_path) as server:
        async with open_worker(server.url, "torn") as worker:
            await worker.batch(SAMPLES)
            server.kill()
            server.start()
            process = psutil.Process(server.process.pid)
            process.rlimit(psutil.RLIMIT_FSIZE, (1000, psutil.RLIM_INFINITY))
            for _ in range(2):
                with pytest.raises(Unavailable, match="disk"):
                    await worker.lanes.probe()
            process.rlimit(psutil.RLIMIT_FSIZE, (psutil.RLIM_INFINITY,) * 2)
            await worker.await_redis()
            await worker.holds(SAMPLES)
