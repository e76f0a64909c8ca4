"""A small summary of each model in Redis, so that a listing need not load the models.

The worker that changes a model stores its summary a moment later, off the request's path. A
summary names the cursor that it is as of, so a listing knows when it must wait or make its own.
"""

import asyncio
import math
import time
from contextlib import suppress
from itertools import islice
from typing import TYPE_CHECKING

import msgspec

from rillfit.errors import Conflict, NotFound, RillfitError, Unavailable
from rillfit.model.model import Model
from rillfit.model.timeline import PACE_SECONDS
from rillfit.reports.metrics import brief
from rillfit.reports.replies import Brief
from rillfit.service.offloading import computed
from rillfit.service.ranking import Survey
from rillfit.service.replica import Replica
from rillfit.store.cursor import Cursor
from rillfit.store.log import Log, Summarised

if TYPE_CHECKING:
    from rillfit.service.lanes import Lanes

PUBLISH_SECONDS = 0.25  # less lists a busy large model sooner, and adds writes
SMALL_AT_ONCE = 16  # more spares listings loading small models, and slows traffic over many
LARGE_BYTES = 1 << 20  # from here, waiting for a model's summary is better than loading it
WAIT_SECONDS, POLL_SECONDS = 1.0, 0.05  # after which its writer is taken to be dead


class Summary(msgspec.Struct):
    """One that lacks a required field of `Brief` is made anew, so a field can simply be added."""

    brief: Brief
    time: float

    @classmethod
    def of(cls, model: Model) -> "Summary":
        updated = model.timeline.updated
        return cls(brief(model, "", updated), updated)

    def listed(self, name: str, now: float) -> Brief:
        fading = math.exp(min(self.time - now, 0.0) / PACE_SECONDS)
        return msgspec.structs.replace(self.brief, name=name, rate=self.brief.rate * fading)


class Summaries:
    def __init__(self, lanes: "Lanes") -> None:
        self._lanes = lanes
        self._changed_small: dict[str, None] = {}  # in order of arrival
        self._changed_large: dict[str, None] = {}
        self._publishing: dict[str, asyncio.Task[None]] = {}
        self._loading = asyncio.Lock()
        self.survey = Survey(self.briefs)

    def note_change(self, name: str, model: Model) -> None:
        changed = self._changed_large if model.nbytes > LARGE_BYTES else self._changed_small
        changed[name] = None

    async def publish(self, patience: float = PUBLISH_SECONDS) -> None:
        """A model whose lane is at work for longer than `patience` is left to finish alone."""
        self._begin(self._changed_large, len(self._changed_large))
        self._begin(self._changed_small, SMALL_AT_ONCE)
        if self._publishing:
            await asyncio.wait(self._publishing.values(), timeout=patience)

    async def briefs(self, names: list[str]) -> list[Brief]:
        """With every write that was acknowledged before; without models that cannot be read."""

        async def listed(name: str) -> Brief | None:
            with suppress(NotFound, Conflict):
                summary = await self._current(name)
                return summary.listed(name, time.time()) if summary else None
            return None

        return [found for found in await asyncio.gather(*map(listed, names)) if found]

    def _begin(self, changed: dict[str, None], most: int) -> None:
        waiting = (name for name in changed if name not in self._publishing)
        for name in list(islice(waiting, most)):
            del changed[name]
            self._publishing[name] = asyncio.create_task(self._publish(name))

    async def _publish(self, name: str) -> None:
        try:
            with suppress(RillfitError):  # a listing will make its own
                if self._lanes.cached(name):
                    summary, cursor, _ = await self._lanes.view(name, Summary.of, 0)
                    await _store(self._lanes.log(name), cursor, summary)
        finally:
            del self._publishing[name]

    async def _current(self, name: str) -> Summary | None:
        log = self._lanes.log(name)
        if not (stored := await log.summary()):
            return None
        goal = stored.head
        if summary := _reaching(goal, stored):
            return summary
        if stored.snapshot_bytes > LARGE_BYTES:
            for _ in range(round(WAIT_SECONDS / POLL_SECONDS)):
                await asyncio.sleep(POLL_SECONDS)
                if summary := _reaching(goal, await log.summary()):
                    return summary
        elif self._lanes.cached(name):
            return (await self._lanes.view(name, Summary.of, 0)).value
        async with self._loading:  # one at a time, which bounds the memory and spares Redis
            return _reaching(goal, await log.summary()) or await self._made_anew(log)

    async def _made_anew(self, log: Log) -> Summary | None:
        """From a copy that is not cached, where it would push out the models in use."""
        replica = Replica(log, self._lanes.quotas)
        await replica.exchange()
        if not (replica.model and replica.cursor):
            return None
        summary = await computed((replica.model.nbytes, 0), Summary.of, replica.model)
        await _store(log, replica.cursor, summary)
        return summary


async def _store(log: Log, cursor: Cursor, summary: Summary) -> None:
    with suppress(Unavailable):
        await log.summarise(cursor, msgspec.msgpack.encode(summary))


def _reaching(goal: Cursor, stored: Summarised | None) -> Summary | None:
    """The stored summary, if it is as of `goal` or later."""
    if not (stored and (at := stored.cursor)):
        return None
    if at == stored.head or (at.generation == goal.generation and at.position >= goal.position):
        with suppress(msgspec.DecodeError):
            return msgspec.msgpack.decode(stored.summary, type=Summary)
    return None
