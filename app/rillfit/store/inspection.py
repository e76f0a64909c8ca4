"""The start-up check: is this Redis safe for models, and how durable is it?"""

import asyncio
import logging
from enum import Enum
from typing import Any
from urllib.parse import urlsplit

from redis.asyncio import RedisCluster
from redis.exceptions import RedisClusterException, RedisError, ResponseError

from rillfit.errors import Conflict, Unavailable
from rillfit.store.connection import Client, connect
from rillfit.store.repair import Repair

log = logging.getLogger(__name__)

Version = tuple[int, int]

OLDEST_VERSION = (6, 2)
PATIENCE_SECONDS = 10


class Durability(Enum):
    """Weakest first."""

    NO_LOG = "has appendonly off: a crash loses all that was learned since its last snapshot"
    UNKNOWN = "does not tell how it syncs to disk: check appendonly yes and appendfsync always"
    UNSYNCED = "has no appendfsync always: a power cut can lose the last acknowledged samples"
    SYNCED = "syncs each sample to disk before it is acknowledged"


def without_password(url: str) -> str:
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"


async def check_redis(url: str, oldest: Version = OLDEST_VERSION) -> Durability:
    """Refuse a server, or any primary of a cluster, that could lose part of a model."""
    address = without_password(url)
    deadline, clock = asyncio.timeout(PATIENCE_SECONDS), asyncio.get_running_loop().time
    repair = Repair(while_waiting=lambda: deadline.reschedule(clock() + PATIENCE_SECONDS))
    try:
        async with deadline, connect(url, repair) as client:
            found = [await _check_node(client, route, address, oldest) for route in _routes(client)]
    except (RedisError, RedisClusterException, Unavailable, OSError, ValueError) as error:
        cause = str(error).rstrip(".") or f"no answer in {PATIENCE_SECONDS} seconds"
        raise Unavailable(
            f"Cannot use Redis at {address}: {cause}. Check --redis-url, and that it is running."
        ) from None
    weakest = min(found, key=list(Durability).index)
    level = logging.INFO if weakest is Durability.SYNCED else logging.WARNING
    log.log(level, "Redis at %s %s", address, weakest.value)
    return weakest


def _routes(client: Client) -> list[dict[str, Any]]:
    if isinstance(client, RedisCluster):
        return [{"target_nodes": node} for node in client.get_primaries()]
    return [{}]


async def _check_node(
    client: Client, route: dict[str, Any], address: str, oldest: Version
) -> Durability:
    name = f"Redis at {route['target_nodes'].name if route else address}"
    try:
        info = await client.info(**route)
        _refuse_unsafe(info, name, oldest)
        if not info.get("aof_enabled", True):
            return Durability.NO_LOG
        settings = await client.config_get("*appendfsync*", **route)
    except ResponseError:  # Hosted servers disable CONFIG, and an ACL may deny INFO too.
        return Durability.UNKNOWN
    pauses = settings.get("no-appendfsync-on-rewrite") == "yes"
    synced = settings.get("appendfsync") == "always" and not pauses
    return Durability.SYNCED if synced else Durability.UNSYNCED


def _refuse_unsafe(info: dict[str, Any], name: str, oldest: Version) -> None:
    version = str(info["redis_version"])
    if tuple(map(int, version.split(".")[:2])) < oldest:
        raise Conflict(f"{name} is version {version}. Use {oldest[0]}.{oldest[1]} or later.")
    # No key of ours expires, so the volatile-* policies never pick one.
    if (policy := info.get("maxmemory_policy", "")).startswith("allkeys"):
        raise Conflict(
            f"{name} has maxmemory-policy {policy}, which can drop part of a model. "
            "Set it to noeviction."
        )
