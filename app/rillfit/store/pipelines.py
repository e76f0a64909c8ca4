"""Sending several commands in one round trip. An error reply stands in its command's place."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from typing import Any, cast

import hiredis
from redis import exceptions
from redis.asyncio import Redis, RedisCluster
from redis.asyncio.connection import AbstractConnection

Argument = bytes | str | int
Command = tuple[Argument, ...]

_pack: Callable[[Any], bytes] = hiredis.pack_command

REFRESH_SECONDS = 1  # the node that is asked for the slots may hang too; the next try asks another


class Unfit(exceptions.ConnectionError):
    """The server answers, but must not be written to. The message is for the user."""


class ClusterPipelines:
    def __init__(self, client: RedisCluster) -> None:
        self._client = client
        self._refreshing = asyncio.Lock()

    def node_of(self, command: Command) -> str:
        """A pipeline fails as a whole, so a node that is down must not share one with others."""
        key = command[3 if command[0] in ("EVALSHA", "EVAL") else 1]
        try:
            node = self._client.get_node_from_key(cast(str, key))  # bytes are hashed alike
        except exceptions.SlotNotCoveredError:
            return ""
        return node.name if node else ""

    async def send(self, commands: Sequence[Command]) -> list[Any]:
        pipeline = self._client.pipeline(transaction=False)
        for command in commands:
            pipeline.execute_command(*command)
        return await pipeline.execute(raise_on_error=False)

    async def look_again(self, failed_node: str) -> None:
        """The client does so after its own timeouts, but not after a call that we gave up on."""
        if not self._refreshing.locked():
            async with self._refreshing, asyncio.timeout(REFRESH_SECONDS):
                await self._client.nodes_manager.initialize(last_failed_node_name=failed_node)


class ServerPipelines:
    """Straight on the client's connections: its own pipelines would double a request's time."""

    def __init__(self, client: Redis) -> None:
        self._pool = client.connection_pool
        self._connect: Callable[[], Awaitable[AbstractConnection]]
        self._connect = self._pool.get_connection
        self._idle: list[AbstractConnection] = []

    def node_of(self, _: Command) -> str:
        return ""

    async def send(self, commands: Sequence[Command]) -> list[Any]:
        packed = b"".join(map(_pack, commands))
        connection = self._idle.pop() if self._idle else await self._connect()
        try:
            return await _round_trip(connection, packed, len(commands))
        except exceptions.ConnectionError:  # it died while idle, or its server was demoted
            await self.look_again("")
            return await _round_trip(connection, packed, len(commands))
        finally:
            self._idle.append(connection)

    async def look_again(self, _: str) -> None:
        """Each connection is made anew before its next use, to wherever the address now leads."""
        await self._pool.update_active_connections_for_reconnect()  # type: ignore[no-untyped-call]


async def _round_trip(connection: AbstractConnection, packed: bytes, count: int) -> list[Any]:
    if connection.should_reconnect() or not connection.is_connected:  # type: ignore[no-untyped-call]
        await connection.disconnect(nowait=True)
        # Sending would connect too, but without asking Sentinel.
        await connection.connect()  # type: ignore[no-untyped-call]
    await connection.send_packed_command(packed, check_health=False)
    replies: list[Any] = []
    for _ in range(count):
        try:
            replies.append(await connection.read_response())
        except exceptions.ResponseError as error:
            if _is_from_a_replica(error):
                await connection.disconnect(nowait=True)
                raise Unfit(
                    "Redis is a read-only replica, as during a failover. Try again shortly, with"
                    " the same Idempotency-Key if you sent one."
                ) from error
            replies.append(error)
    return replies


def _is_from_a_replica(error: exceptions.ResponseError) -> bool:
    """Redis 6 wraps the error of a script's command in one of its own."""
    return isinstance(error, exceptions.ReadOnlyError) or "-READONLY " in str(error)
