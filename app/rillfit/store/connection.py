"""A client for a Redis URL: of one server, or of the cluster that it belongs to."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

from redis.asyncio import Redis, RedisCluster
from redis.asyncio.retry import Retry
from redis.backoff import NoBackoff
from redis.exceptions import ResponseError

Client = Redis | RedisCluster


@asynccontextmanager
async def connect(url: str) -> AsyncIterator[Client]:
    # One re-send covers a connection that died while idle; every script tolerates it.
    # Callers set their own deadlines, which follow the size of the call.
    options: dict[str, Any] = {
        "protocol": 2,
        "retry": Retry(NoBackoff(), 1),
        "socket_timeout": None,
        "socket_connect_timeout": 2,
        "max_connections": 10_000,
    }
    async with Redis.from_url(url, **options) as single:
        if not await _is_cluster_node(single):
            yield single
            return
    async with RedisCluster.from_url(url, require_full_coverage=False, **options) as cluster:
        yield cluster


async def _is_cluster_node(client: Redis) -> bool:
    try:
        return bool((await client.info("cluster")).get("cluster_enabled"))
    except ResponseError:  # an ACL may deny INFO
        return False
