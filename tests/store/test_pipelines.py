"""What `ServerPipelines` assumes of redis-py's connections, which it drives itself."""

import asyncio

import pytest
from redis.exceptions import ResponseError

from rillfit.store.connection import connect
from rillfit.store.pipelines import ServerPipelines
from tests.support.servers import RedisServer, wait_until

pytestmark = pytest.mark.anyio


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with RedisServer(tmp_path_factory.mktemp("redis")) as running:
        yield running


@pytest.fixture
async def send(server):
    async with connect(server.url) as client:
        yield ServerPipelines(client).send


async def test_replies_are_raw_and_an_error_stands_in_its_place(send):
    first, error, last = await send([("PING",), ("NONSENSE",), ("ECHO", b"\xff")])
    assert (first, type(error), last) == (b"PONG", ResponseError, b"\xff")


async def test_a_connection_is_kept_and_made_again_if_it_died(send, server):
    (first,) = await send([("CLIENT", "ID")])
    assert await send([("CLIENT", "ID")]) == [first]
    with server.client() as admin:
        admin.client_kill_filter(_id=first)
    assert (await send([("CLIENT", "ID")]))[0] > first


async def test_the_reply_to_an_abandoned_call_never_reaches_the_next(send):
    with pytest.raises(TimeoutError):
        await asyncio.wait_for(send([("BLPOP", "nothing", 1)]), 0.05)
    assert await send([("ECHO", "mine")]) == [b"mine"]


async def test_closing_the_client_closes_the_connections_taken_from_it(server):
    async with connect(server.url) as client:
        pipelines = ServerPipelines(client)
        (taken,) = await pipelines.send([("CLIENT", "ID")])
    with server.client() as admin:
        assert wait_until(lambda: not admin.client_list(client_id=[str(taken)]))
