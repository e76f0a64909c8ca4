"""A client for the primary that Redis Sentinel names."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import Any
from urllib.parse import unquote, urlsplit

from redis.asyncio import Redis, Sentinel
from redis.asyncio.connection import parse_url
from redis.exceptions import RedisError

from rillfit.periodic import repeating

SCHEME_SUFFIX = "+sentinel"
USUAL_PORT = 26379
ANSWER_SECONDS = 0.5  # a sentinel that hangs must leave a call the time to ask the others
# A replaced primary takes writes, and loses them, until Sentinel demotes it seconds later.
# Asking more often narrows that loss, and loads the sentinels.
ASK_SECONDS = 0.25


@asynccontextmanager
async def connect_by_sentinel(url: str, **options: Any) -> AsyncIterator[Redis]:
    """redis[s]+sentinel://[user:password@]host[:port][,host[:port]...]/service[/db]"""
    parts = urlsplit(url)
    login, _, hosts = parts.netloc.rpartition("@")
    name, _, database = parts.path[1:].partition("/")
    service, secure = unquote(name), parts.scheme.startswith("rediss")
    stated: dict[str, Any] = dict(parse_url(f"redis://{login}@/{database}?{parts.query}"))
    asking = {key: value for key, value in stated.items() if key.startswith("ssl_")}
    asking |= {key: stated.pop(f"sentinel_{key}", None) for key in ("username", "password")}
    asking |= {"ssl": secure, "protocol": 2, "socket_timeout": ANSWER_SECONDS}
    asking["socket_connect_timeout"] = ANSWER_SECONDS
    places = [urlsplit(f"//{host}") for host in hosts.split(",")]
    addresses = [(str(place.hostname), place.port or USUAL_PORT) for place in places]
    async with (
        Sentinel(addresses, sentinel_kwargs=asking) as sentinel,
        sentinel.master_for(service, ssl=secure, **options | stated) as client,
    ):
        primary = await sentinel.discover_master(service)

        async def follow() -> None:
            nonlocal primary
            with suppress(RedisError):
                if (named := await sentinel.discover_master(service)) != primary:
                    primary = named
                    await client.connection_pool.update_active_connections_for_reconnect()

        async with repeating(follow, ASK_SECONDS):
            yield client
