"""Getting kernels ready without holding up the event loop.

Kernels are loaded on a thread. Those that the cache lacks are compiled by other processes, as the
compiler would hold the GIL for seconds, and keep hundreds of megabytes.
"""

import asyncio
import logging
import subprocess
import sys
import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from rillfit.kernel_cache import NotCached, only_cached
from rillfit.model.settings import DEFAULTS, Settings
from rillfit.periodic import repeating
from rillfit.service.rehearsals import rehearsal_for, rehearse

log = logging.getLogger(__name__)

PLAIN_HALVES = ("learner", "rest")  # about as long as each other, so two cores halve the start
POLL_SECONDS = 0.05

_rehearsals: dict[str, asyncio.Task[None]] = {}
_ready: set[str] = set()
_cache_is_short = threading.Event()


async def ready_for(settings: Settings) -> None:
    """Wait until a model with these settings can be worked on without compiling."""
    name = rehearsal_for(settings)
    if name not in _ready:
        if name not in _rehearsals:
            _rehearsals[name] = asyncio.create_task(_prepare(name))
        await asyncio.shield(_rehearsals[name])


@asynccontextmanager
async def kernels_ready() -> AsyncIterator[None]:
    """Those of a plain model. Once any has had to be compiled, all follow in the background."""
    await ready_for(DEFAULTS)
    async with repeating(_fill_the_cache, pause=1.0):
        yield


async def _fill_the_cache() -> None:
    if _cache_is_short.is_set():
        await _compile("everything", "--idle")
        _cache_is_short.clear()


async def _prepare(name: str) -> None:
    try:
        with only_cached():
            await asyncio.to_thread(rehearse, name)
    except NotCached:
        plain = name == rehearsal_for(DEFAULTS)
        log.info("Compiling for %s. This happens once.", "plain models" if plain else name)
        await asyncio.gather(*map(_compile, PLAIN_HALVES if plain else [name]))
        await asyncio.to_thread(rehearse, name)
        _cache_is_short.set()
    finally:
        del _rehearsals[name]
    _ready.add(name)


async def _compile(*arguments: str) -> None:
    """If this fails, the worker compiles for itself, and reports what goes wrong.

    The event loop's own subprocesses would fork the worker, which holds it up.
    """
    command = [sys.executable, "-P", "-m", "rillfit.cli.kernels", "--attached", *arguments]
    silent = subprocess.DEVNULL
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=silent, stderr=silent) as process:
        try:
            while process.poll() is None:
                await asyncio.sleep(POLL_SECONDS)
        finally:
            process.kill()
