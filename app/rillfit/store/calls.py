"""Calls to Redis. Those made to one node in one turn of the event loop share a pipeline."""

import asyncio
import hashlib
from collections.abc import Callable, Sequence
from contextlib import suppress
from importlib.resources import files
from typing import Any, NamedTuple

from redis import exceptions
from redis.asyncio import Redis

from rillfit.errors import Unavailable
from rillfit.store.checksums import Damaged
from rillfit.store.connection import Client
from rillfit.store.pipelines import Argument, ClusterPipelines, Command, ServerPipelines, Unfit

PATIENCE_SECONDS = 3.0
SLOWEST_BYTES_A_SECOND = 10e6
LARGE_CALL_BYTES = 1 << 20
MIGRATION_PAUSE_SECONDS, MIGRATION_TRIES = 0.02, 100
FAILURES = (exceptions.RedisError, exceptions.RedisClusterException, OSError)

Call = tuple[Command, asyncio.Future[Any]]


class Refused(Unavailable):
    """Redis answers, but takes no writes."""


class Script(NamedTuple):
    source: bytes
    sha: bytes

    @classmethod
    def named(cls, *names: str) -> "Script":
        """The last file is the script itself, and the others hold what it calls."""
        folder = files("rillfit.store") / "lua"
        source = b"".join((folder / f"{name}.lua").read_bytes() for name in ("common", *names))
        return cls(source, hashlib.sha1(source, usedforsecurity=False).hexdigest().encode())


class Calls:
    def __init__(self, client: Client, on_round_trip: Callable[[], None]) -> None:
        self._pipelines = (
            ServerPipelines(client) if isinstance(client, Redis) else ClusterPipelines(client)
        )
        self._on_round_trip = on_round_trip
        self._waiting: dict[str, list[Call]] = {}
        self._senders: set[asyncio.Task[None]] = set()

    async def run(
        self, script: Script, keys: Sequence[bytes], *arguments: Argument, size: int = 0
    ) -> Any:
        """`size` is about how many bytes the call moves."""
        reply = await self._send(("EVALSHA", script.sha, len(keys), *keys, *arguments), size)
        if not isinstance(reply, Exception):
            return reply
        for _ in range(MIGRATION_TRIES):
            if isinstance(reply, exceptions.TryAgainError):  # the model's slot is on the move
                await asyncio.sleep(MIGRATION_PAUSE_SECONDS)
            elif not isinstance(reply, exceptions.NoScriptError):
                break
            reply = await self._send(("EVAL", script.source, len(keys), *keys, *arguments), size)
        return _checked(reply)

    async def call(self, *command: Argument, size: int = 0) -> Any:
        return _checked(await self._send(command, size))

    async def aclose(self) -> None:
        """Before the client closes: a call under way would connect again."""
        for sender in self._senders:
            sender.cancel()
        await asyncio.gather(*self._senders, return_exceptions=True)

    def _send(self, command: Command, size: int) -> asyncio.Future[Any]:
        loop = asyncio.get_running_loop()
        future, node = loop.create_future(), self._pipelines.node_of(command)
        if size > LARGE_CALL_BYTES:
            calls = [(command, future)]
        elif node in self._waiting:
            self._waiting[node].append((command, future))
            return future
        else:
            calls = self._waiting[node] = [(command, future)]
        sender = loop.create_task(self._pipeline(node, calls, size))
        self._senders.add(sender)
        sender.add_done_callback(self._senders.discard)
        return future

    async def _pipeline(self, node: str, calls: list[Call], size: int) -> None:
        if calls is self._waiting.get(node):
            del self._waiting[node]
        self._on_round_trip()
        failed = False
        try:
            async with asyncio.timeout(PATIENCE_SECONDS + size / SLOWEST_BYTES_A_SECOND):
                replies = await self._pipelines.send([command for command, _ in calls])
        except Exception as error:
            replies, failed = [error] * len(calls), True
        for (_, future), reply in zip(calls, replies, strict=True):
            if not future.done():
                future.set_result(reply)
        if failed:  # another server may have taken this one's place
            with suppress(*FAILURES):
                await self._pipelines.look_again(node)


def _checked(reply: Any) -> Any:
    if not isinstance(reply, Exception):
        return reply
    if isinstance(reply, exceptions.OutOfMemoryError) or "OOM " in str(reply):
        raise Refused(
            "Redis is full, so nothing was stored. Lower a model's `retain`, delete models, or"
            " raise its maxmemory (RILLFIT_REDIS_MEMORY, for the private one)."
        )
    if "smaller than the target stream top item" in str(reply):  # a record that we never counted
        raise Damaged
    if isinstance(reply, exceptions.ResponseError):
        raise Refused(f"Redis refused the call ({str(reply)[:200]}). Try again shortly.") from reply
    if isinstance(reply, Unfit):
        raise Unavailable(str(reply))
    if isinstance(reply, FAILURES):
        raise Unavailable(
            "Redis is away, so a write may or may not have been stored. Try again shortly,"
            " with the same Idempotency-Key if you sent one."
        ) from reply
    raise reply
