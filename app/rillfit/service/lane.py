"""Group commit: all that waits for one model shares a round trip, one at a time."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from typing import Any

import numpy as np

from rillfit.arrays import Floats
from rillfit.errors import NotFound, TooLarge, Unavailable
from rillfit.model.model import Model
from rillfit.reading.values import shown
from rillfit.reports.notices import notices_of
from rillfit.service.offloading import computed
from rillfit.service.reads import Question, Read, Seen, View, answers
from rillfit.service.replica import Replica
from rillfit.service.writes import Bulk, Commit, Outdated, Write, Written, repeated
from rillfit.store.calls import Refused
from rillfit.store.log import Exchange, Receipt

GROUP_SIZE = 512
GROUP_BYTES = 16 << 20
TURN_PAUSE_SECONDS = 0.002
PROBE_SECONDS = 0.5
WARNED_BATCH = 10
ERRATIC_WIDTH = 300  # from here a look that needs a fit of its own, at O(d³), is no longer quick


class Lane:
    """Only the lane's own task touches its model, so work on a thread needs no lock."""

    def __init__(
        self,
        name: str,
        replica: Replica,
        create: Callable[["Lane"], Awaitable[object]],
        idle: Callable[["Lane"], None],
        changed: Callable[[str, Model], None],
    ) -> None:
        self.name, self.replica = name, replica
        self._create, self._idle, self._changed = create, idle, changed
        self._writes: list[Write] = []
        self._reads: list[Read] = []
        self._task: asyncio.Task[None] | None = None
        self._outage: Unavailable | None = None
        self._turned_away = False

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
        self._task = None
        self._idle(self)

    def _next_writes(self) -> list[Write]:
        size, count = 0, GROUP_SIZE
        for index, write in enumerate(self._writes[:GROUP_SIZE]):
            if isinstance(write, Bulk) and (size := size + write.size) > GROUP_BYTES:
                count = index + 1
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
        for read in reads:
            if not self.replica.model or (isinstance(read, View) and not read.may_be_stale):
                _settle(read.future, error)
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
        again = self._conclude(commit, reply, predictions)
        for write, error in commit.refused:
            # The model that refused it may have been out of date.
            if (reply.missed or reply.snapshot or not replica.model) and not write.rechecked:
                write.rechecked = True
                again.append(write)
            else:
                _settle(write.future, error)
        self._writes[:0] = again + commit.deferred
        if reply.status == "wait":
            await asyncio.sleep(TURN_PAUSE_SECONDS)

    async def _create_for(self, writes: list[Write]) -> None:
        """A request that is refused must not leave a model behind."""
        trial = await _prepared(Model(), writes)
        for write, error in trial.refused:
            _settle(write.future, error)
        if trial.members:
            await self._create(self)
            await self.replica.exchange()
        self._writes[:0] = writes

    def _conclude(self, commit: Commit, reply: Exchange, predictions: list[Floats]) -> list[Write]:
        """Answer the commit's members; returns those that must be sent again."""
        model, samples = self.replica.model, commit.append.samples
        if reply.status == "done" and model and commit.members:
            scored = predictions[0] if len(predictions) == 1 else np.concatenate(predictions)
            self._acknowledge(commit, model, model.n - samples, scored)
            return []
        if reply.status == "resent":
            model, before = model or Model(), reply.detail - samples
            self._acknowledge(commit, model, before, model.scores.recall(before + 1, samples))
            return []
        if reply.status == "repeated" and model:
            claimants = [write for write in commit.members if write.claim]
            for write, text in zip(claimants, reply.detail, strict=True):
                if receipt := Receipt.parse(text):
                    outcome = _outcome(repeated, model, write.claim, receipt, write.samples)
                    _settle(write.future, outcome)
        elif reply.status == "lost":
            lost = set(reply.detail)
            for write in commit.members:
                if isinstance(write, Bulk) and write.needs_any(lost):
                    _settle(write.future, Outdated())
        return [write for write in commit.members if not write.future.done()]

    def _acknowledge(self, commit: Commit, model: Model, before: int, scored: Floats) -> None:
        start, outcomes, before = 0, [], before + model.numbering.forgotten
        for write in commit.members:
            count = write.samples
            notices = notices_of(model) if count >= WARNED_BATCH else []
            end = start + count
            outcomes.append(Written(before + end, scored[start:end], False, notices))
            start = end
        self._deliver(commit.members, outcomes)

    def _deliver(self, jobs: Sequence[Write | Read], outcomes: Sequence[object]) -> None:
        """If more work waits, it is sent first, so that Redis is busy while replies go out."""
        if self._writes or self._reads:
            asyncio.get_running_loop().call_soon(_settle_each, jobs, outcomes)
        else:
            _settle_each(jobs, outcomes)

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
            self._deliver(questions, replies)
        for view in reads if len(questions) < len(reads) else ():
            if isinstance(view, View):
                _settle(view.future, await self._seen(view, model, stale, erratic))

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
    size = sum(write.size for write in writes if isinstance(write, Bulk))
    return await computed((size,), Commit, model, writes) if size else Commit(model, writes)


def _outcome(work: Callable[..., object], *arguments: object) -> object:
    """One request's failure must not fail those that share its round."""
    try:
        return work(*arguments)
    except Exception as error:
        return error


def _settle_each(jobs: Sequence[Write | Read], outcomes: Sequence[object]) -> None:
    for job, outcome in zip(jobs, outcomes, strict=True):
        _settle(job.future, outcome)


def _settle_all(jobs: Sequence[Write | Read], error: Exception) -> None:
    for job in jobs:
        _settle(job.future, error)


def _settle(future: asyncio.Future[Any], outcome: object) -> None:
    if future.done():
        return
    if isinstance(outcome, Exception):
        future.set_exception(outcome)
    else:
        future.set_result(outcome)
