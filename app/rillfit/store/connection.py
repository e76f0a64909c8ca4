"""A client for a Redis URL: of one server, of the cluster that it belongs to, or by Sentinel."""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from typing import Any
from urllib.parse import urlsplit

from redis.asyncio import Redis, RedisCluster
from redis.asyncio.retry import Retry
from redis.backoff import NoBackoff
from redis.exceptions import RedisClusterException, RedisError

from rillfit.store.repair import Repair
from rillfit.store.sentinel import SCHEME_SUFFIX, connect_by_sentinel

log = logging.getLogger(__name__)

Client = Redis | RedisCluster

RETRY_SECONDS = 0.5


@asynccontextmanager
async def connect(url: str, repair: Repair | None = None) -> AsyncIterator[Client]:
    on_connect = (repair or Repair()).on_connect
    # One re-send covers a connection that died while idle; every script tolerates it.
    # Callers set their own deadlines, which follow the size of the call.
    options: dict[str, Any] = {
        "protocol": 2,
        "retry": Retry(NoBackoff(), 1),
        "socket_timeout": None,
        "socket_connect_timeout": 2,
        "max_connections": 10_000,
    }
    if urlsplit(url).scheme.endswith(SCHEME_SUFFIX):
        async with connect_by_sentinel(url, redis_connect_func=on_connect, **options) as primary:
            yield primary
        return
    async with Redis.from_url(url, redis_connect_func=on_connect, **options) as single:
        if (await greeting(single))["mode"] != "cluster":
            yield single
            return
    cluster = RedisCluster.from_url(url, require_full_coverage=False, **options)
    # The cluster's constructor does not pass this option on to its connections.
    cluster.get_connection_kwargs()["redis_connect_func"] = on_connect
    for node in cluster.nodes_manager.startup_nodes.values():
        node.connection_kwargs["redis_connect_func"] = on_connect
    async with cluster:
        yield cluster


@asynccontextmanager
async def connect_when_up(url: str) -> AsyncIterator[Client]:
    """A worker that failed to start would take the others down with it, so it waits."""
    async with AsyncExitStack() as stack:
        while True:
            try:
                client = await stack.enter_async_context(connect(url))
                break
            except (RedisError, RedisClusterException, OSError) as error:
                log.warning("Waiting for Redis (%s)", type(error).__name__)
                await asyncio.sleep(RETRY_SECONDS)
        yield client


def primaries(client: Client) -> dict[str, dict[str, Any]]:
    """By name, the options that send a command to each. A lone server needs neither."""
    if isinstance(client, RedisCluster):
        return {node.name: {"target_nodes": node} for node in client.get_primaries()}
    return {"": {}}


async def greeting(client: Client, **route: Any) -> dict[str, str]:
    """The server's `version`, `mode` and `role`. No ACL can deny these, as it can INFO."""
    reply = await client.execute_command("HELLO", 2, **route)
    pairs = zip(reply[::2], reply[1::2], strict=True)
    return {key.decode(): value.decode() for key, value in pairs if isinstance(value, bytes)}
