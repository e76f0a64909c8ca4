"""A worker's lanes, one a model: a cache that is bounded in bytes."""

import asyncio
import re
from collections import OrderedDict
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import aclosing, asynccontextmanager
from functools import partial
from typing import Literal

from rillfit import limits
from rillfit.errors import InvalidInput, NotFound, Unavailable
from rillfit.formats import snapshots
from rillfit.model.model import Model
from rillfit.periodic import repeating
from rillfit.quotas import Quotas
from rillfit.service.lane import Lane, not_found
from rillfit.service.offloading import Result, computed
from rillfit.service.once import once
from rillfit.service.reads import Seen, View
from rillfit.service.replica import Replica, loaded
from rillfit.service.summaries import PUBLISH_SECONDS, Summaries
from rillfit.store.calls import Calls
from rillfit.store.catalogue import Catalogue
from rillfit.store.connection import Client, connect_when_up
from rillfit.store.contents import Checkpoint, Contents, Entry, Revised
from rillfit.store.cursor import Cursor
from rillfit.store.log import Log, Writer
from rillfit.store.readiness import WATCH_SECONDS, probe, watch
from rillfit.store.receipts import Claim
from rillfit.store.usage import memory_usage

RUNNING_JOBS = 2
_MODEL_NAME = re.compile(rf"(?!\.\.?$)[^/\x00-\x1f\x7f\ufffd]{{1,{limits.MODEL_NAME_LENGTH}}}")


class Lanes:
    def __init__(self, client: Client, calls: Calls, quotas: Quotas) -> None:
        self.quotas = quotas
        self.probe = partial(probe, client, calls)
        self.memory_usage = partial(memory_usage, client)
        self.summaries = Summaries(self)
        self.catalogue = Catalogue(calls, quotas.models)
        self._writer = Writer(calls, quotas)
        self._lanes: OrderedDict[str, Lane] = OrderedDict()
        self._sizes: dict[str, int] = {}
        self._bytes = 0
        self._job_slots = asyncio.Semaphore(RUNNING_JOBS)
        self._jobs = 0

    def __getitem__(self, name: str) -> Lane:
        """Hand the lane its work at once: an idle one may be evicted at the next await."""
        lane = self._lanes.get(name)
        if lane is None:
            replica = Replica(self.log(name), self.quotas)
            lane = Lane(name, replica, self.create, self._rest, self.summaries.note_change)
            self._lanes[name] = lane
        return lane

    def log(self, name: str) -> Log:
        if not _MODEL_NAME.fullmatch(name):
            raise InvalidInput(
                f"A model's name is 1 to {limits.MODEL_NAME_LENGTH} characters of UTF-8, with no"
                " slash or control character, and is not . or .. Choose another."
            )
        return Log(self._writer, name)

    async def view(
        self,
        name: str,
        look: Callable[[Model], Result],
        size: int | None = None,
        may_be_stale: bool = False,
    ) -> Seen[Result]:
        """Look at the model once it has caught up. `View` says what `size` is."""
        future: asyncio.Future[Seen[Result]] = asyncio.Future()
        self[name].read(View(future, look, size, may_be_stale))
        return await future

    def cached(self, name: str) -> Model | None:
        """As `peek`, but perhaps out of date."""
        lane = self._lanes.get(name)
        return lane.replica.model if lane else None

    async def peek(self, name: str) -> Model | None:
        """The live model, of which only settings and feature types may be read outside its lane."""
        try:
            return (await self.view(name, lambda model: model, may_be_stale=True)).value
        except NotFound:
            return None

    async def copy(self, name: str) -> tuple[Model, bytes, Cursor]:
        """A model of the caller's own, its snapshot, and the cursor that it stands at."""
        snapshot, cursor, _ = await self.view(name, snapshots.dump, size=0)
        return await loaded(snapshot, self.quotas, name), snapshot, cursor

    async def create(
        self,
        name: str,
        model: Model,
        entries: Sequence[Entry] = (),
        over: Cursor | Literal["*"] | None = None,
        claim: Claim | None = None,
        checkpoint: Checkpoint | None = None,
        revisions: Sequence[Revised] = (),
    ) -> bool:
        """The name is listed before, for the limit and a crash, and after, for a racing delete."""
        log = self.log(name)
        await self.catalogue.reserve(name)
        snapshot = await computed((model.nbytes,), snapshots.dump, model)
        created = await log.create(
            Contents(model.n, snapshot, entries, checkpoint or Checkpoint(), revisions), over, claim
        )
        await self.catalogue.amend(name, True, log.exists)
        self.summaries.note_change(name, model)
        return created

    async def delete(self, name: str, claim: Claim | None = None) -> bool:
        """Returns whether it was a repeat."""
        log = self.log(name)

        async def attempt() -> bool | None:
            existed = await log.exists()  # a deletion that is sent twice finds nothing
            return existed if await log.delete(claim) else None

        deleted = await once(log, claim, attempt)
        await self.catalogue.amend(name, False, log.exists)
        await self.peek(name)  # frees this worker's copy
        if deleted.value is False:
            raise not_found(name)
        return deleted.repeated

    @asynccontextmanager
    async def job(self, name: str) -> AsyncIterator[None]:
        """A turn for work that may take a core for long, and read the model's log meanwhile."""
        if self._jobs >= limits.QUEUED_JOBS:
            raise Unavailable(
                "Too many refits, rebuilds and exports are waiting. Try again shortly."
            )
        self._jobs += 1
        try:
            async with self._job_slots, self.log(name).held():
                yield
        finally:
            self._jobs -= 1
            if model := self.cached(name):
                self.summaries.note_change(name, model)

    def _rest(self, lane: Lane) -> None:
        """Weigh a lane that has run out of work, and evict the idlest while over the bound."""
        model = lane.replica.model
        if model is None:
            self._evict(lane.name)
            return
        # One model of any size leaves half the cache to the others.
        size = min(model.nbytes, self.quotas.cache_bytes // 2 + 1)
        self._bytes += size - self._sizes.get(lane.name, 0)
        self._sizes[lane.name] = size
        self._lanes.move_to_end(lane.name)
        while self._bytes > self.quotas.cache_bytes:
            name, idlest = next(iter(self._lanes.items()))
            if idlest is lane:
                break
            if idlest.busy:
                self._lanes.move_to_end(name)
            else:
                self._evict(name)

    def _evict(self, name: str) -> None:
        del self._lanes[name]
        self._bytes -= self._sizes.pop(name, 0)


@asynccontextmanager
async def open_lanes(redis_url: str, on_round_trip: Callable[[], None]) -> AsyncIterator[Lanes]:
    async with connect_when_up(redis_url) as client:
        calls = Calls(client, on_round_trip)
        lanes = Lanes(client, calls, Quotas())
        async with (
            aclosing(calls),
            repeating(partial(watch, client, calls), WATCH_SECONDS),
            repeating(lanes.summaries.publish, PUBLISH_SECONDS),
        ):
            yield lanes
            await lanes.summaries.publish()
