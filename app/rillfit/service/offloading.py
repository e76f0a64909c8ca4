"""Whether work runs on the event loop or on a thread, by how long such work has taken."""

import asyncio
from collections.abc import Callable
from time import thread_time
from typing import TypeVar

Result = TypeVar("Result")

INLINE_SECONDS = 0.005  # more stalls other requests; less pays for a thread more often
RECALL = 0.5  # of a long time, at each later run, so that one quick run does not hide it

_seconds: dict[tuple[object, ...], float] = {}


def timed(work: Callable[..., Result], *arguments: object) -> tuple[Result, float]:
    """The processor time, which other threads and processes do not prolong."""
    started = thread_time()
    return work(*arguments), thread_time() - started


async def computed(
    sizes: tuple[int, ...], work: Callable[..., Result], *arguments: object, erratic: bool = False
) -> Result:
    """On the loop if this function was quick at these sizes, to within a factor of two.

    `erratic` says that this time the sizes may tell nothing.
    """
    if erratic:
        return await asyncio.to_thread(work, *arguments)
    kind = (work.__qualname__, *map(int.bit_length, sizes))
    if _seconds.get(kind, INLINE_SECONDS) < INLINE_SECONDS:
        result, seconds = timed(work, *arguments)
    else:
        result, seconds = await asyncio.to_thread(timed, work, *arguments)
    _seconds[kind] = max(seconds, RECALL * _seconds.get(kind, 0.0))
    return result
