"""The ACL that the manual gives is enough, and the start names what a smaller one lacks."""

import re

import pytest

from rillfit.errors import Conflict, Unavailable
from rillfit.service import viewing
from rillfit.store.inspection import Durability, check_redis
from tests.support.manual import ROOT
from tests.support.servers import ClusterNode, RedisServer, form_cluster
from tests.support.workers import EAGER_SNAPSHOTS, EAGER_STAGING, noisy, open_worker

pytestmark = pytest.mark.anyio

MANUAL = (ROOT / "docs/operations.md").read_text()
ACL = re.search(r"ACL SETUSER[^`]+", MANUAL)[0].split()
REQUIRED = [word[1:] for word in ACL[: ACL.index("+info")] if word.startswith("+")]


def as_user(server, *changes):
    server.call(*ACL, *changes)
    return server.url.replace("//", "//rillfit:PASSWORD@")


async def use_everything(url):
    async with open_worker(url, "acl", **EAGER_SNAPSHOTS, **EAGER_STAGING) as worker:
        samples = noisy(302)
        await worker.batch(samples[:300], key="large")
        await worker.refit(last=200)
        await worker.one(samples[300], key="single")
        await worker.roll_back()
        await worker.predict([{"x": samples[301]["x"], "id": "late"}])
        await worker.batch([{"id": "late", "y": samples[301]["y"]}])
        await worker.holds(samples)
        async with open_worker(url, "acl") as other:
            assert (await viewing.list_models(other.lanes, "", 0, 5)).models[0].n == 302
        await worker.lanes.probe()
        await worker.delete()


@pytest.mark.parametrize("kind", [RedisServer, ClusterNode])
async def test_the_documented_acl_is_enough(tmp_path, kind):
    with kind(tmp_path) as server:
        if kind is ClusterNode:
            form_cluster(server)
        url = as_user(server)
        assert await check_redis(url) is Durability.SYNCED
        await use_everything(url)
        assert server.call("KEYS", "*") == []
        denied = {entry["object"] for entry in server.call("ACL LOG")}
        assert all(command.startswith("client") for command in denied)  # redis-py's own name

        assert await check_redis(as_user(server, "-info")) is Durability.UNKNOWN
        await use_everything(url)


async def test_the_start_stops_without_any_required_command(tmp_path):
    with RedisServer(tmp_path, "--appendonly", "no") as server:
        for command in REQUIRED:
            named = "can't run this command|unlink" if command == "unlink" else rf"\b{command}\b"
            with pytest.raises((Conflict, Unavailable), match=f"(?i){named}"):
                await check_redis(as_user(server, f"-{command}"))
        assert server.call("KEYS", "*") == []


async def test_a_full_redis_does_not_stop_the_start(tmp_path):
    with RedisServer(tmp_path, "--maxmemory", 1) as server:
        assert await check_redis(server.url) is Durability.SYNCED
