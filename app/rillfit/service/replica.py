"""A worker's copy of one model, and the cursor in its log that the copy stands at."""

import asyncio
import contextlib
from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeVar

from rillfit import limits
from rillfit.arrays import Floats
from rillfit.errors import Unavailable
from rillfit.model.costs import fold_seconds, snapshot_seconds
from rillfit.model.fold import fold
from rillfit.model.model import Model
from rillfit.model.records import Record, decode_record
from rillfit.store.log import Append, Cursor, Exchange, Log

INLINE_SECONDS = 0.005  # longer work leaves the event loop
LOAD_SECONDS_A_BYTE = 1e-8
REPLAY_SECONDS = 0.02  # a snapshot is due when replaying the log would take longer
RELOAD_WEIGHT = 50  # a model that had to be loaded may soon be again, so its replay counts more
SNAPSHOT_SHARE = 0.2  # of the time spent folding, at most
TRIM_SAMPLES = 1000  # or `retain` if that is more: so many new samples also make a snapshot due

Result = TypeVar("Result")
Sized = tuple[Record, int]  # a record, and its bytes in the log


class Rehearsal(NamedTuple):
    """A copy of the model that has folded some records ahead of their append, from a cursor."""

    cursor: Cursor
    model: Model
    predictions: list[Floats]


async def computed(seconds: float, work: Callable[..., Result], *arguments: object) -> Result:
    if seconds < INLINE_SECONDS:
        return work(*arguments)
    return await asyncio.to_thread(work, *arguments)


async def loaded(snapshot: bytes) -> Model:
    return await computed(len(snapshot) * LOAD_SECONDS_A_BYTE, Model.load, snapshot)


def fold_all(model: Model, records: Sequence[Sized]) -> list[Floats]:
    return [fold(model, *sized) for sized in records]


class Replica:
    """`model` is None while it is not loaded, or does not exist."""

    __slots__ = ("cursor", "log", "model", "replay_seconds")

    def __init__(self, log: Log) -> None:
        self.log = log
        self.model: Model | None = None
        self.cursor: Cursor | None = None
        self.replay_seconds = 0.0

    def drop(self) -> None:
        self.model = self.cursor = None

    async def exchange(
        self,
        append: Append | None = None,
        own: Sequence[Sized] = (),
        rehearsal: Rehearsal | None = None,
    ) -> tuple[Exchange, list[Floats]]:
        """Catch up with the log, appending if Redis agrees; gives our records' predictions."""
        reply = await self.log.exchange(self.cursor, append)
        undisturbed = reply.status == "done" and not reply.missed
        if rehearsal and undisturbed and rehearsal.cursor == self.cursor:
            self.model, self.cursor = rehearsal.model, reply.cursor
            self._count_replay(self.model, own)
            return reply, rehearsal.predictions
        predictions = await self._take(reply, own if reply.status == "done" else ())
        following = reply
        while following.status in ("behind", "resent"):
            goal = [following.detail] if following.status == "behind" else []
            await self._take(following := await self.log.exchange(self.cursor, goal=goal), ())
        return reply, predictions

    def snapshot_is_due(self) -> bool:
        if self.replay_seconds < REPLAY_SECONDS or not self.model:
            return False
        return self.replay_seconds * SNAPSHOT_SHARE > snapshot_seconds(self.model)

    async def save(self) -> None:
        model, cursor = self.model, self.cursor
        assert model
        assert cursor
        self.replay_seconds = 0.0
        snapshot = await computed(snapshot_seconds(model), model.dump)
        reach = model.within_byte_cap(max(limits.ROLLBACK_SAMPLES, model.settings.retain))
        with contextlib.suppress(Unavailable):  # the log holds it all, and the next one will do
            await self.log.save(cursor, snapshot, model.retained, reach)

    async def _take(self, reply: Exchange, own: Sequence[Sized]) -> list[Floats]:
        if reply.cursor is None:
            self.drop()
            return []
        predictions: list[Floats] = []
        try:
            if reply.snapshot:
                self.model = await loaded(reply.snapshot)
                self.replay_seconds = 0.0
            if reply.missed or own:
                missed = [(decode_record(data), len(data)) for data in reply.missed]
                predictions = (await self._fold([*missed, *own]))[len(missed) :]
            if reply.snapshot and not self.cursor:
                self.replay_seconds *= RELOAD_WEIGHT
        except Exception:
            self.drop()  # it no longer stands at its cursor
            raise
        self.cursor = reply.cursor
        return predictions

    async def _fold(self, records: list[Sized]) -> list[Floats]:
        model = self.model
        assert model
        return await computed(self._count_replay(model, records), fold_all, model, records)

    def _count_replay(self, model: Model, records: Sequence[Sized]) -> float:
        """Bring the next snapshot nearer; returns how long these records take to fold."""
        seconds, samples = 0.0, 0
        for record, size in records:
            seconds += fold_seconds(model, record, size)
            samples += record.count
        turnover = samples / max(model.retained, TRIM_SAMPLES)
        self.replay_seconds += max(seconds, turnover * REPLAY_SECONDS)
        return seconds
