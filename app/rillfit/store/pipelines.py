"""Sending several commands in one round trip. An error reply stands in its command's place."""

from collections.abc import Awaitable, Callable, Sequence
from typing import Any, cast

import hiredis
from redis import exceptions
from redis.asyncio import Redis, RedisCluster
from redis.asyncio.connection import AbstractConnection

Argument = bytes | str | int
Command = tuple[Argument, ...]

_pack: Callable[[Any], bytes] = hiredis.pack_command


class ClusterPipelines:
    def __init__(self, client: RedisCluster) -> None:
        self._client = client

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


class ServerPipelines:
    """Straight on the client's connections: its own pipelines would double a request's time."""

    def __init__(self, client: Redis) -> None:
        self._connect: Callable[[], Awaitable[AbstractConnection]]
        self._connect = client.connection_pool.get_connection
        self._idle: list[AbstractConnection] = []

    def node_of(self, _: Command) -> str:
        return ""

    async def send(self, commands: Sequence[Command]) -> list[Any]:
        packed = b"".join(map(_pack, commands))
        connection = self._idle.pop() if self._idle else await self._connect()
        try:
            return await _round_trip(connection, packed, len(commands))
        except exceptions.ConnectionError:  # it may have died while idle; it now connects again
            return await _round_trip(connection, packed, len(commands))
        finally:
            self._idle.append(connection)


async def _round_trip(connection: AbstractConnection, packed: bytes, count: int) -> list[Any]:
    await connection.send_packed_command(packed, check_health=False)
    replies: list[Any] = []
    for _ in range(count):
        try:
            replies.append(await connection.read_response())
        except exceptions.ResponseError as error:
            replies.append(error)
    return replies
