"""How much memory each primary uses."""

import asyncio
from contextlib import suppress
from typing import Any, NamedTuple

from rillfit.store.calls import FAILURES
from rillfit.store.connection import Client, primaries

ANSWER_SECONDS = 1


class Usage(NamedTuple):
    node: str  # empty unless it is one of a cluster
    used: int
    limit: int  # 0 for none


async def memory_usage(client: Client) -> list[Usage]:
    """Leaves out a node that is away, or denies INFO."""

    async def ask(node: str, route: dict[str, Any]) -> Usage | None:
        with suppress(*FAILURES):
            async with asyncio.timeout(ANSWER_SECONDS):
                info = await client.info("memory", **route)
            counted = info["used_memory"] - info.get("mem_not_counted_for_evict", 0)
            return Usage(node, counted, info.get("maxmemory", 0))
        return None

    found = await asyncio.gather(*(ask(*primary) for primary in primaries(client).items()))
    return [usage for usage in found if usage]
