"""Whether Redis takes writes: the one server, or every primary of a cluster."""

import asyncio
from collections.abc import Iterable
from contextlib import suppress

from redis.asyncio import RedisCluster
from redis.exceptions import SlotNotCoveredError

from rillfit.errors import Unavailable
from rillfit.store.calls import Calls
from rillfit.store.connection import Client

# Never created. So many fall on every node that has a share of the slots worth the name.
PROBE_KEYS = [f"rillfit:probe:{number}" for number in range(1000)]
WATCH_SECONDS = 1  # less notices a failover sooner, and keeps an idle Redis busier


async def probe(client: Client, calls: Calls) -> None:
    """Writes that change nothing, and fail where real ones would."""
    await asyncio.gather(*(calls.call("ZADD", key, "XX", 0, "") for key in key_a_node(client)))


async def watch(client: Client, calls: Calls) -> None:
    """A failed probe makes `calls` look for the primary again, which reads alone might never do."""
    with suppress(Unavailable, TimeoutError):
        async with asyncio.timeout(WATCH_SECONDS):
            await probe(client, calls)


def key_a_node(client: Client) -> Iterable[str]:
    if not isinstance(client, RedisCluster):
        return PROBE_KEYS[:1]
    try:
        return {
            getattr(client.get_node_from_key(key), "name", None): key for key in PROBE_KEYS
        }.values()
    except SlotNotCoveredError:
        raise Unavailable("Some slots of the Redis cluster have no node. Assign them.") from None
