"""Group commit: all that waits for one model shares a round trip, one at a time."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable
from typing import Any

from rillfit.errors import NotFound, TooLarge, Unavailable
from rillfit.model.model import Model
from rillfit.reading.values import shown
from rillfit.service.commit import Commit
from rillfit.service.offloading import computed
from rillfit.service.reads import Question, Read, Seen, View, answers
from rillfit.service.replica import Replica
from rillfit.service.writes import Single, Write
from rillfit.store.calls import Refused

GROUP_SIZE = 512  # a larger round shares its fixed cost among more, and keeps them waiting longer
JOINING_TURNS = 2  # of the event loop: more make larger rounds, and delay those who wait
GROUP_BYTES = 16 << 20
TURN_PAUSE_SECONDS = 0.002  # before trying again, while another worker has the turn
PROBE_SECONDS = 0.5  # less refuses sooner during an outage, and may miss a slow recovery
ERRATIC_WIDTH = 300  # from here a look that needs a fit of its own, at O(d³), is no longer quick


class Lane:
    """Only the lane's own task touches its model, so work on a thread needs no lock."""

    def __init__(
        self,
        name: str,
        replica: Replica,
        create: Callable[[str, Model], Awaitable[object]],
        idle: Callable[["Lane"], None],
        changed: Callable[[str, Model], None],
    ) -> None:
        self.name, self.replica = name, replica
        self._create, self._idle, self._changed = create, idle, changed
        self._writes: list[Write] = []
        self._reads: list[Read] = []
        self._task: asyncio.Task[None] | None = None
        self._outage: Unavailable | None = None
        self._turned_away = False  # its last append lost to another worker's

    @property
    def busy(self) -> bool:
        return self._task is not None

    def write(self, write: Write) -> None:
        self._writes.append(write)
        self._task = self._task or asyncio.create_task(self._run())

    def read(self, read: Read) -> None:
        self._reads.append(read)
        self._task = self._task or asyncio.create_task(self._run())

    async def _run(self) -> None:
        while self._writes or self._reads:
            writes, reads = self._next_writes(), self._reads[:GROUP_SIZE]
            del self._reads[:GROUP_SIZE]
            try:
                await self._round(writes, reads)
            except Exception as error:
                _settle_all([*writes, *reads], error)
            if self._reads or (self._writes and isinstance(self._writes[0], Single)):
                await self._let_others_join()
        self._task = None
        self._idle(self)

    async def _let_others_join(self) -> None:
        """Callers who were just answered often ask again at once, and can share the next round.

        They would else fall into two groups that take turns, each with a round's fixed cost.
        A batch does not wait: it gains more by being stored while the next is read.
        """
        for _ in range(JOINING_TURNS):
            await asyncio.sleep(0)

    def _next_writes(self) -> list[Write]:
        count = size = 0
        for write in self._writes:
            count, size = count + 1, size + write.size
            if count == GROUP_SIZE or size > GROUP_BYTES:
                break
        writes = [write for write in self._writes[:count] if not write.future.done()]
        del self._writes[:count]
        return writes

    async def _round(self, writes: list[Write], reads: list[Read]) -> None:
        try:
            if self._outage:
                await self._probe(self._outage)
            await (self._commit(writes) if writes else self.replica.exchange())
        except (Refused, TooLarge) as refusal:
            if writes:  # the reads may still be served
                _settle_all(writes, refusal)
                await self._round([], reads)
            else:
                await self._serve_stale(reads, refusal)
        except Unavailable as outage:
            self._outage = Unavailable(*outage.args)  # without the traceback and all that it holds
            writes, self._writes = writes + self._writes, []
            reads += self._reads
            self._reads = []
            _settle_all(writes, outage)
            await self._serve_stale(reads, outage)
        else:
            if reads:
                await self._answer(reads, stale=False)
            if self.replica.snapshot_is_due():
                await self.replica.save()

    async def _probe(self, outage: Unavailable) -> None:
        """A Redis that hangs is given its full time once; after that it must show signs of life."""
        try:
            async with asyncio.timeout(PROBE_SECONDS):
                await self.replica.log.exists()
        except TimeoutError:
            raise outage from None
        self._outage = None

    async def _serve_stale(self, reads: list[Read], error: Exception) -> None:
        fresh_only = [read for read in reads if isinstance(read, View) and not read.may_be_stale]
        _settle_all(fresh_only if self.replica.model else reads, error)
        await self._answer([read for read in reads if not read.future.done()], stale=True)

    async def _commit(self, writes: list[Write]) -> None:
        replica = self.replica
        if not replica.model:
            await replica.exchange()
        if not replica.model:
            await self._create_for(writes)
            return
        commit = await _prepared(replica.model, writes)
        commit.append.wants_turn = self._turned_away
        reply, predictions = await replica.exchange(
            commit.append if commit.members else None, commit.records, commit.ahead
        )
        self._turned_away = reply.status in ("behind", "outdated", "wait")
        if commit.members and replica.model:
            self._changed(self.name, replica.model)
            if commit.append.frees and reply.status in ("done", "resent"):
                await replica.save(frees=True)  # the room is there when the request is answered
        outcomes = commit.outcomes(reply, replica.model, predictions)
        again = [write for write in commit.members if write not in outcomes]
        for write, error in commit.refused:
            # The model that refused it may have been out of date.
            if (reply.missed or reply.snapshot or not replica.model) and not write.rechecked:
                write.rechecked = True
                again.append(write)
            else:
                outcomes[write] = error
        self._writes[:0] = again + commit.deferred
        _settle_each(outcomes.items())
        if reply.status == "wait":
            await asyncio.sleep(TURN_PAUSE_SECONDS)

    async def _create_for(self, writes: list[Write]) -> None:
        """A request that is refused must not leave a model behind."""
        trial = await _prepared(blank := Model(), writes)
        _settle_each(trial.refused)
        if trial.members:
            await self._create(self.name, blank)
            await self.replica.exchange()
        self._writes[:0] = writes

    async def _answer(self, reads: list[Read], stale: bool) -> None:
        model = self.replica.model
        if not model:
            _settle_all(reads, not_found(self.name))
            return
        erratic = model.layout.width > ERRATIC_WIDTH and not model.layout.recipe.sparse
        if questions := [read for read in reads if isinstance(read, Question)]:
            sizes = model.nbytes, len(questions)
            replies = await computed(sizes, answers, model, questions, erratic=erratic)
            if stale:
                replies = [r | {"stale": True} if isinstance(r, dict) else r for r in replies]
            _settle_each(zip(questions, replies, strict=True))
        for view in reads:
            if isinstance(view, View):
                _settle_each([(view, await self._seen(view, model, stale, erratic))])

    async def _seen(self, view: View, model: Model, stale: bool, erratic: bool) -> object:
        assert self.replica.cursor
        try:
            if view.size is None:
                value = view.look(model)
            else:
                value = await computed((model.nbytes, view.size), view.look, model, erratic=erratic)
        except Exception as error:
            return error
        return Seen(value, self.replica.cursor, stale)


def not_found(name: str) -> NotFound:
    return NotFound(
        f"There is no model {shown(name)}. POST a sample to its /observe first.", code="no_model"
    )


async def _prepared(model: Model, writes: list[Write]) -> Commit:
    size = sum([write.size for write in writes])
    return await computed((size,), Commit, model, writes) if size else Commit(model, writes)


def _settle_all(jobs: Iterable[Write | Read], error: Exception) -> None:
    _settle_each((job, error) for job in jobs)


def _settle_each(outcomes: Iterable[tuple[Write | Read, Any]]) -> None:
    for job, outcome in outcomes:
        if job.future.done():
            continue
        if isinstance(outcome, Exception):
            job.future.set_exception(outcome)
        else:
            job.future.set_result(outcome)
