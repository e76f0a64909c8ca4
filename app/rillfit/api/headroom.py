"""Admitting bodies by the memory that reading them will need, which is many times their size."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from rillfit import limits
from rillfit.errors import TooLarge, Unavailable

# From the peaks measured while reading tables of long and of one-digit numbers.
TEXT_COPIES = 3
BYTES_A_VALUE = {"json": 90, "csv": 45, "columnar": 28}
PARQUET_VALUES_A_BYTE, ARROW_VALUES_A_BYTE = 2, 0.25
SEPARATORS = b",;\t\n{["
STRIDE = 101  # separators are counted among every so many bytes: more is quicker, and rougher

LARGEST_SHARE = 0.75  # of the budget, so that one vast body leaves room for ordinary ones
WAIT_SECONDS = 120


def memory_to_read(body: bytes, content_type: bytes) -> int:
    media = content_type.lower()
    if b"parquet" in media or b"arrow" in media:
        density = PARQUET_VALUES_A_BYTE if b"parquet" in media else ARROW_VALUES_A_BYTE
        kind, values = "columnar", int(density * len(body))
    else:
        kind = "csv" if b"csv" in media or b"tsv" in media or b"tab-sep" in media else "json"
        values = STRIDE * sum(map(body[::STRIDE].count, SEPARATORS))
    return TEXT_COPIES * len(body) + BYTES_A_VALUE[kind] * min(values, limits.TABLE_CELLS)


class Headroom:
    def __init__(self, memory: int, workers: int) -> None:
        """`memory` is the most that one body may need, and all the workers' bodies together."""
        self._most = memory
        self._budget = self._free = min(limits.READING_BYTES, memory // workers)
        self._freed = asyncio.Event()

    @asynccontextmanager
    async def taken(self, need: int) -> AsyncIterator[None]:
        if need > self._most:
            raise TooLarge(
                f"Reading this body would take about {need // limits.MIB:,} MiB of memory, and the"
                f" service has {self._most // limits.MIB:,} MiB for that. Send it in parts, as"
                " `rillfit feed` does."
            )
        share = min(need, int(LARGEST_SHARE * self._budget))
        if share > self._free:
            await self._await_room(share)
        self._free -= share
        try:
            yield
        finally:
            self._free += share
            self._freed.set()

    async def _await_room(self, share: int) -> None:
        try:
            async with asyncio.timeout(WAIT_SECONDS):
                while share > self._free:
                    self._freed.clear()
                    await self._freed.wait()
        except TimeoutError:
            raise Unavailable(
                "Other uploads have the memory that this one needs. Nothing was stored; try again."
            ) from None
