"""Ending requests whose bodies have stopped coming, or come at a trickle.

One timer watches them all: a timeout around each read would slow every small request.
"""

import asyncio
from typing import Any

from rillfit import limits
from rillfit.errors import RillfitError

TICKS = 10  # in the time allowed: more end a stall more punctually, and wake the worker more often

Reader = asyncio.Task[Any]


class Stalled(RillfitError):
    code = "stalled"

    def __init__(self) -> None:
        super().__init__("The body stopped arriving. Nothing was stored; send it again.")


class StallWatch:
    """Each reader has some seconds left. Time uses them up, and the bytes that arrive earn more."""

    def __init__(self, seconds: float) -> None:
        self._seconds, self._tick = seconds, seconds / TICKS
        self._left: dict[Reader, float] = {}
        self._ticking = False

    def begin(self, reader: Reader) -> None:
        self._left[reader] = self._seconds
        if not self._ticking:
            self._wind()

    def credit(self, reader: Reader, size: int) -> None:
        earned = size / limits.SLOWEST_UPLOAD_BYTES
        self._left[reader] = min(self._left[reader] + earned, self._seconds)

    def has_cancelled(self, reader: Reader) -> bool:
        return self._left[reader] < 0

    def end(self, reader: Reader) -> None:
        del self._left[reader]

    def _wind(self) -> None:
        self._ticking = True
        asyncio.get_running_loop().call_later(self._tick, self._count_down)

    def _count_down(self) -> None:
        """By ticks and not by the clock, so that a busy worker's delay is not held against them."""
        self._ticking = False
        for reader in self._left:
            self._left[reader] -= self._tick
            if self._left[reader] < 0:
                reader.cancel()
        if self._left:
            self._wind()
