"""Getting kernels ready without holding up the event loop.

Kernels are loaded on a thread. Those that the cache lacks are compiled by other processes, as the
compiler would hold the GIL for seconds, and keep hundreds of megabytes.
"""

import asyncio
import logging
import subprocess
import sys
from collections.abc import AsyncIterator, Iterator
from contextlib import ExitStack, asynccontextmanager, contextmanager

from rillfit.kernel_cache import NotCached, only_cached
from rillfit.model.settings import DEFAULTS, Settings
from rillfit.service.rehearsals import rehearsal_for, rehearse

log = logging.getLogger(__name__)

PLAIN_HALVES = ("learner", "rest")  # about as long as each other, so two cores halve the start
POLL_SECONDS = 0.05

_rehearsals: dict[str, asyncio.Task[None]] = {}
_ready: set[str] = set()
_cache_was_short = False


async def ready_for(settings: Settings) -> None:
    """Wait until a model with these settings can be worked on without compiling."""
    name = rehearsal_for(settings)
    if name not in _ready:
        if name not in _rehearsals:
            _rehearsals[name] = asyncio.create_task(_prepare(name))
        await asyncio.shield(_rehearsals[name])


@asynccontextmanager
async def kernels_ready() -> AsyncIterator[None]:
    """Those of a plain model. If they had to be compiled, all others follow in the background."""
    await ready_for(DEFAULTS)
    with ExitStack() as background:
        if _cache_was_short:
            background.enter_context(_compiler("everything", "--idle"))
        yield


async def _prepare(name: str) -> None:
    global _cache_was_short
    try:
        with only_cached():
            await asyncio.to_thread(rehearse, name)
    except NotCached:
        _cache_was_short = True
        plain = name == rehearsal_for(DEFAULTS)
        log.info("Compiling for %s. This happens once.", "plain models" if plain else name)
        parts = PLAIN_HALVES if plain else (name,)
        with ExitStack() as stack:
            compilers = [stack.enter_context(_compiler(part)) for part in parts]
            while any(compiler.poll() is None for compiler in compilers):
                await asyncio.sleep(POLL_SECONDS)
        await asyncio.to_thread(rehearse, name)
    finally:
        del _rehearsals[name]
    _ready.add(name)


@contextmanager
def _compiler(*arguments: str) -> Iterator[subprocess.Popen[bytes]]:
    """If it fails, the worker compiles for itself, and reports what went wrong."""
    command = [sys.executable, "-P", "-m", "rillfit.cli.kernels", *arguments]
    silent = subprocess.DEVNULL
    with subprocess.Popen(command, stdin=silent, stdout=silent, stderr=silent) as process:
        try:
            yield process
        finally:
            process.kill()
