"""A replica takes its primary's place, and a worker follows it without a restart."""

import asyncio
import signal
from contextlib import suppress

import pytest
from redis import ResponseError

from rillfit.config import Config
from rillfit.errors import Conflict, Unavailable
from rillfit.service.lanes import open_lanes
from rillfit.store.inspection import Durability, check_redis
from rillfit.store.receipts import Claim
from tests.support.proxy import Proxy
from tests.support.servers import (
    ClusterNode,
    RedisServer,
    Sentinel,
    await_copy,
    follow,
    form_cluster,
    free_port,
    wait_until,
)
from tests.support.workers import observe_one, open_worker

pytestmark = pytest.mark.anyio

SAMPLE = {"x": 1, "y": 2}
RECOVERY_SECONDS = 15


@pytest.fixture
def pair(tmp_path):
    with RedisServer(tmp_path / "primary") as primary, RedisServer(tmp_path / "replica") as replica:
        follow(replica, primary)
        yield primary, replica


def lanes_on(url):
    return open_lanes(url, lambda: None)


async def observed(lanes, name, key):
    """The sample's number, once a retry has been answered."""
    async with asyncio.timeout(RECOVERY_SECONDS):
        while True:
            with suppress(Unavailable):
                return (await observe_one(lanes, name, SAMPLE, Claim(key, "digest"))).n
            await asyncio.sleep(0.05)


async def test_a_replica_is_refused_at_the_start(pair):
    with pytest.raises(Conflict, match="is a replica"):
        await check_redis(pair[1].url)


async def test_behind_one_address_the_first_write_finds_the_new_primary(pair):
    primary, replica = pair
    with Proxy(primary.port) as address:
        async with open_worker(f"redis://127.0.0.1:{address.port}", "moved") as worker:
            await worker.one(SAMPLE)
            await_copy(replica, primary)
            replica.call("REPLICAOF", "NO", "ONE")
            follow(primary, replica)
            with pytest.raises(Unavailable, match="replica"):
                await worker.one(SAMPLE)
            await worker.describe()
            address.point_at(replica.port)
            assert (await worker.one(SAMPLE)).n == 2


async def test_a_worker_that_only_reads_leaves_the_old_primary_too(pair):
    primary, replica = pair
    with Proxy(primary.port) as address:
        async with lanes_on(f"redis://127.0.0.1:{address.port}") as reader:
            await observed(reader, "moved", "first")
            await_copy(replica, primary)
            replica.call("REPLICAOF", "NO", "ONE")
            primary.call("REPLICAOF", "127.0.0.1", free_port())
            address.point_at(replica.port)
            async with lanes_on(replica.url) as writer, asyncio.timeout(RECOVERY_SECONDS):
                await observed(writer, "moved", "second")
                while (await reader.view("moved", lambda model: model.n)).value < 2:
                    await asyncio.sleep(0.05)


async def test_sentinel_is_followed_while_the_old_primary_still_takes_writes(pair, tmp_path):
    primary, replica = pair
    with Sentinel(tmp_path / "sentinel", primary) as sentinel:
        url = f"redis+sentinel://127.0.0.1:{free_port()},127.0.0.1:{sentinel.port}/models"
        assert await check_redis(url) is Durability.SYNCED
        with pytest.raises(Unavailable, match="No master found for 'other'"):
            await check_redis(url.replace("models", "other"))
        with pytest.raises(Conflict, match=r"redis\+sentinel://"):
            await check_redis(sentinel.url)
        async with lanes_on(url) as lanes:
            await observed(lanes, "moved", "first")
            await_copy(replica, primary)
            wait_until(lambda: sentinel.call("SENTINEL", "FAILOVER", "models"), 20, [ResponseError])

            def has_left():
                return not any(each["cmd"] == "zadd" for each in primary.call("CLIENT LIST"))

            await asyncio.to_thread(wait_until, lambda: not has_left())
            primary.call("ACL", "SETUSER", "default", "-replicaof", "-slaveof")
            await asyncio.to_thread(wait_until, has_left)
            assert await observed(lanes, "moved", "second") == 2
            assert replica.call("XLEN", "rillfit:{moved}:log") == 2


async def test_sentinel_and_the_primary_each_have_their_own_login(tmp_path):
    with (
        RedisServer(tmp_path / "primary", "--user", "me", "on", ">a/b", "~*", "+@all") as primary,
        Sentinel(tmp_path / "sentinel", primary) as sentinel,
    ):
        sentinel.call("ACL", "SETUSER", "default", ">s3cret")
        address = f"me:a%2Fb@127.0.0.1:{sentinel.port}"
        url = f"redis+sentinel://{address}/models/3?sentinel_password=s3cret"
        async with lanes_on(Config(redis_url=url).redis_url) as lanes:
            await observed(lanes, "moved", "first")
            assert ("me", "3") in {
                (each["user"], each["db"]) for each in primary.call("CLIENT LIST")
            }
        with pytest.raises(Unavailable, match="password") as refusal:
            await check_redis(url + "-mistyped")
        assert "s3cret" not in str(refusal.value)


async def test_a_hung_primary_of_a_cluster_is_left_for_its_replica(tmp_path):
    with ClusterNode(tmp_path / "primary") as primary, ClusterNode(tmp_path / "replica") as replica:
        form_cluster(primary)
        follow(replica, primary)
        wait_until(lambda: len(primary.call("CLUSTER", "SLOTS")[0]) == 4)
        async with lanes_on(primary.url) as lanes:
            await observed(lanes, "moved", "first")
            await_copy(replica, primary)
            primary.process.send_signal(signal.SIGSTOP)
            replica.call("CLUSTER", "FAILOVER", "TAKEOVER")
            assert await observed(lanes, "moved", "second") == 2
