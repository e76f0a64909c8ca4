"""Having Redis rewrite its append-only file after each start, before anything is added to it.

A Redis that died in the middle of a write cuts off the partial command when it loads, but leaves
the rest of that transaction in the file. At a later start those commands would run, in the place
of acknowledged ones. A rewrite replaces the file with what Redis holds in memory.
"""

import asyncio
import logging
import math
import time
from collections.abc import Callable

from redis import exceptions
from redis.asyncio.connection import AbstractConnection

from rillfit.store.pipelines import Unfit

log = logging.getLogger(__name__)

POLL_SECONDS = 0.05
RETRY_SECONDS = 2  # after a failed rewrite: less recovers sooner, and forks Redis more often
NO_REWRITE = (
    "Redis cannot rewrite its append-only file, most likely because its disk is full. Free as"
    " much space as the models take; Redis's log has the details."
)


class Repair:
    """A restart ends every connection, so a check of each new one misses none."""

    def __init__(self, while_waiting: Callable[[], None] = lambda: None) -> None:
        self._while_waiting = while_waiting
        self._repaired_runs: set[str] = set()
        self._last_tried = -math.inf
        self._warned = False

    async def on_connect(self, connection: AbstractConnection) -> None:
        await connection.on_connect()
        try:
            while not await self._advance(connection):
                self._while_waiting()
                await asyncio.sleep(POLL_SECONDS)
        except exceptions.ResponseError as denial:
            if not self._warned:
                log.warning(
                    "Redis denies INFO or BGREWRITEAOF (%s). If it has appendonly yes, allow both"
                    " or set aof-load-truncated no, lest a crash during a write damage a model.",
                    str(denial).strip(),
                )
            self._warned = True

    async def _advance(self, connection: AbstractConnection) -> bool:
        """True once the file is safe to add to."""
        lines = (await _ask(connection, "INFO")).decode(errors="replace").splitlines()
        info = dict(line.partition(":")[::2] for line in lines)
        if info.get("loading") == "1":  # it reports no append-only file meanwhile
            raise exceptions.BusyLoadingError("Redis is loading its data")
        if info.get("aof_enabled") != "1" or info["run_id"] in self._repaired_runs:
            return True
        failed = info["aof_last_bgrewrite_status"] != "ok"
        if info["aof_last_rewrite_time_sec"] != "-1" and not failed:
            self._repaired_runs.add(info["run_id"])
            return True
        running = "1" in (info["aof_rewrite_in_progress"], info["aof_rewrite_scheduled"])
        if failed and not running and time.monotonic() < self._last_tried + RETRY_SECONDS:
            raise Unfit(NO_REWRITE)
        self._last_tried = time.monotonic()
        if not running:
            await _start_rewrite(connection)
        return False


async def _start_rewrite(connection: AbstractConnection) -> None:
    try:
        await _ask(connection, "BGREWRITEAOF")
    except exceptions.ResponseError as error:
        if "Can't execute" in str(error):
            raise Unfit(NO_REWRITE) from error
        if "already in progress" not in str(error):  # another worker asked first
            raise


async def _ask(connection: AbstractConnection, command: str) -> bytes:
    await connection.send_packed_command(connection.pack_command(command), check_health=False)
    reply: bytes = await connection.read_response()
    return reply
