"""The start-up check: can this Redis keep models, and how durably?"""

import asyncio
import logging
from contextlib import suppress
from enum import Enum
from typing import Any
from urllib.parse import urlsplit

from redis.exceptions import ClusterDownError, RedisClusterException, RedisError, ResponseError

from rillfit.errors import Conflict, Unavailable
from rillfit.store.calls import Script
from rillfit.store.connection import RETRY_SECONDS, Client, connect, greeting, primaries
from rillfit.store.pipelines import Argument, Unfit
from rillfit.store.readiness import key_a_node
from rillfit.store.repair import Repair

log = logging.getLogger(__name__)

Version = tuple[int, int]

OLDEST_VERSION = (6, 2)
PATIENCE_SECONDS = 10
TRIAL = Script.named("trial")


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
            found = [
                await _check_node(client, route, f"Redis at {node or address}", oldest)
                for node, route in primaries(client).items()
            ]
            await _try_commands(client, address)
    except (RedisError, RedisClusterException, Unavailable, OSError, ValueError) as error:
        cause = str(error).rstrip(".") or f"it did not serve within {PATIENCE_SECONDS} seconds"
        raise Unavailable(f"Cannot use Redis at {address}: {cause}.{_advice(error)}") from None
    weakest = min(found, key=list(Durability).index)
    level = logging.INFO if weakest is Durability.SYNCED else logging.WARNING
    log.log(level, "Redis at %s %s", address, weakest.value)
    return weakest


def _advice(error: Exception) -> str:
    if isinstance(error, Unfit):
        return ""
    if isinstance(error, ResponseError):
        return " It must be version 6.2 or later, take writes, and allow the documented ACL."
    return " Check --redis-url, and that it is running."


async def _check_node(
    client: Client, route: dict[str, Any], name: str, oldest: Version
) -> Durability:
    _refuse_unsuited(await greeting(client, **route), name, oldest)
    try:
        info = await client.info(**route)
        _refuse_evicting(info, name)
        if not info.get("aof_enabled", True):
            return Durability.NO_LOG
        settings = await client.config_get("*appendfsync*", **route)
    except ResponseError:  # Hosted servers disable CONFIG, and an ACL may deny INFO too.
        return Durability.UNKNOWN
    pauses = settings.get("no-appendfsync-on-rewrite") == "yes"
    synced = settings.get("appendfsync") == "always" and not pauses
    return Durability.SYNCED if synced else Durability.UNSYNCED


async def _try_commands(client: Client, address: str) -> None:
    for probe_key in key_a_node(client):
        key = f"rillfit:{{{probe_key}}}:trial"
        for command, script in ("EVAL", TRIAL.source), ("EVALSHA", TRIAL.sha):
            if failed := await _once_formed(client, command, script, 1, key):
                raise Conflict(
                    f"Redis at {address} refuses {b', '.join(failed).decode()}, which the service"
                    " needs. Allow that in the user's ACL."
                )


async def _once_formed(client: Client, *command: Argument) -> Any:
    """The nodes of a cluster that has just started serve nothing for a few seconds."""
    while True:
        with suppress(ClusterDownError):
            return await client.execute_command(*command)
        await asyncio.sleep(RETRY_SECONDS)


def _refuse_unsuited(server: dict[str, str], name: str, oldest: Version) -> None:
    if server["mode"] == "sentinel":
        raise Conflict(f"{name} is a Sentinel. Give it as redis+sentinel://HOST:PORT/SERVICE.")
    if server["role"] != "master":
        raise Conflict(f"{name} is a replica, which cannot keep writes. Give its primary's URL.")
    version = server["version"]
    if tuple(map(int, version.split(".")[:2])) < oldest:
        raise Conflict(f"{name} is version {version}. Use {oldest[0]}.{oldest[1]} or later.")


def _refuse_evicting(info: dict[str, Any], name: str) -> None:
    # No key of a model expires, so the volatile-* policies never pick one.
    if (policy := info.get("maxmemory_policy", "")).startswith("allkeys"):
        raise Conflict(
            f"{name} has maxmemory-policy {policy}, which can drop part of a model. "
            "Set it to noeviction."
        )
