"""One call a sample, at the speed of batches."""

import asyncio
from typing import Self

from rillfit_client.bodies import Features, Id, encoded, form_of, sample
from rillfit_client.outbox import Outbox


class Writer:
    """Threads may share one. After raising WriteError it goes on with the samples that follow."""

    def __init__(self, outbox: Outbox) -> None:
        self._outbox = outbox

    def observe(
        self,
        x: Features,
        y: float | None = None,
        *,
        weight: float | None = None,
        id: Id | None = None,
    ) -> None:
        """Without `y`, `x` is a row that holds its target. `x` may be reused at once."""
        whole = sample(x, y, weight, id)
        text, form = encoded(whole), form_of(whole)
        while not self._outbox.offer(text, form):
            self._outbox.wait_for_room()

    def label(self, id: Id, y: float) -> None:
        """For the row that was predicted under this id."""
        self.observe({"id": id, "y": y})

    def flush(self) -> None:
        """Return once all samples so far are stored, or raise WriteError with the others."""
        self._outbox.drain()
        self._outbox.report()

    def close(self) -> None:
        self._outbox.close()
        self.flush()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class AsyncWriter:
    """A Writer whose waits leave the event loop free."""

    def __init__(self, outbox: Outbox) -> None:
        self._outbox = outbox
        self._turn = asyncio.Lock()  # so that many waiting tasks take up one thread

    async def observe(
        self,
        x: Features,
        y: float | None = None,
        *,
        weight: float | None = None,
        id: Id | None = None,
    ) -> None:
        whole = sample(x, y, weight, id)
        text, form = encoded(whole), form_of(whole)
        async with self._turn:
            while not self._outbox.offer(text, form):
                await asyncio.to_thread(self._outbox.wait_for_room)

    async def label(self, id: Id, y: float) -> None:
        await self.observe({"id": id, "y": y})

    async def flush(self) -> None:
        await asyncio.to_thread(self._outbox.drain)
        self._outbox.report()

    async def close(self) -> None:
        async with self._turn:
            self._outbox.close()
        await self.flush()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()
