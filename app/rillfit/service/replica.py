"""A worker's copy of one model, and the cursor in its log that the copy stands at."""

import asyncio
import contextlib
import math
from collections.abc import Sequence
from time import thread_time
from typing import NamedTuple

import msgspec

from rillfit.arrays import Floats
from rillfit.errors import Unavailable
from rillfit.formats import snapshots
from rillfit.formats.records import decode_record
from rillfit.kernel_cache import NotCached, only_cached
from rillfit.model.fold import fold
from rillfit.model.model import Model
from rillfit.model.records import LogRecord
from rillfit.quotas import Quotas
from rillfit.service.compiling import ready_for
from rillfit.service.offloading import computed, timed
from rillfit.store.appends import Append, Exchange
from rillfit.store.contents import Checkpoint
from rillfit.store.cursor import Cursor
from rillfit.store.log import LAST_POSITION, Log

RELOAD_WEIGHT = 50  # a model that had to be loaded may soon be again, so its replay counts more
STORED_BYTES_A_SECOND = 100e6  # about what Redis takes in and syncs, while the lane waits

Sized = tuple[LogRecord, int]  # a record, and its bytes in the log


class Folded(msgspec.Struct):
    predictions: list[Floats]  # for each record
    seconds: float
    checkpoint: Checkpoint | None = None


class FoldedAhead(NamedTuple):
    """A copy of the model that has folded some records ahead of their append, from a cursor."""

    cursor: Cursor
    model: Model
    folded: Folded


def fold_all(model: Model, records: Sequence[Sized], trim_samples: float = math.inf) -> Folded:
    """A write of many more samples than are retained leaves a checkpoint on its way."""
    started, predictions, checkpoint = thread_time(), [], None
    start, end = model.n, model.n + sum(record.samples for record, _ in records)
    for record, size in records:
        if end - start >= trim_samples and model.n > start:
            last_chance = model.n <= end - model.retained < model.n + record.samples
            if last_chance and model.n - start >= model.retained:
                checkpoint = Checkpoint(model.n, LAST_POSITION, snapshots.dump(model))
        predictions.append(fold(model, record, size))
    return Folded(predictions, thread_time() - started, checkpoint)


def rollback_reach(model: Model, quotas: Quotas) -> int:
    return model.within_byte_cap(max(quotas.rollback_samples, model.settings.retain))


def decode_all(stored: Sequence[bytes]) -> list[Sized]:
    return [(decode_record(data), len(data)) for data in stored]


async def loaded(snapshot: bytes, quotas: Quotas, name: str) -> Model:
    try:
        with only_cached():
            model = await computed((len(snapshot),), snapshots.load, snapshot)
    except NotCached:
        model = await asyncio.to_thread(snapshots.load, snapshot)
    model.name, model.byte_cap = name, quotas.retained_bytes
    await ready_for(model.settings)
    return model


def _timed_dump(model: Model) -> tuple[bytes, float]:
    return timed(snapshots.dump, model)


class Replica:
    """`model` is None while it is not loaded, or does not exist."""

    __slots__ = (
        "_checkpoint",
        "_due_n",
        "_quotas",
        "_replay_seconds",
        "_save_seconds",
        "_saved_n",
        "cursor",
        "log",
        "model",
    )

    def __init__(self, log: Log, quotas: Quotas) -> None:
        self.log, self._quotas = log, quotas
        self.model: Model | None = None
        self.cursor: Cursor | None = None
        self._replay_seconds = self._save_seconds = 0.0  # since the last snapshot, and of it
        self._saved_n, self._due_n = 0, math.inf  # from `_due_n` a snapshot lets more be trimmed
        self._checkpoint: Checkpoint | None = None  # to be stored with the next snapshot

    def drop(self) -> None:
        self.model = self.cursor = self._checkpoint = None

    async def exchange(
        self,
        append: Append | None = None,
        own: Sequence[Sized] = (),
        ahead: FoldedAhead | None = None,
    ) -> tuple[Exchange, list[Floats]]:
        """Catch up with the log, appending if Redis agrees; gives our records' predictions."""
        reply = await self.log.exchange(self.cursor, append)
        undisturbed = reply.status == "done" and not reply.missed
        if ahead and undisturbed and ahead.cursor == self.cursor:
            self.model, self.cursor = ahead.model, reply.cursor
            self._replay_seconds += ahead.folded.seconds
            self._checkpoint = ahead.folded.checkpoint or self._checkpoint
            return reply, ahead.folded.predictions
        predictions = await self._take(reply, own if reply.status == "done" else ())
        if reply.status == "resent" and self.model:
            # From a place to a number, before a later call brings news of more that are forgotten.
            reply.detail += self.model.numbering.forgotten
        latest = reply
        while latest.status in ("behind", "resent"):
            goal = [latest.detail] if latest.status == "behind" else []
            latest = await self.log.exchange(self.cursor, goal=goal)
            await self._take(latest, ())
        return reply, predictions

    def snapshot_is_due(self) -> bool:
        """To load sooner, if that is worth a snapshot's cost; to trim, whatever it costs."""
        quotas, replay, model = self._quotas, self._replay_seconds, self.model
        if model is None:
            return False
        if replay >= quotas.replay_seconds and replay * quotas.snapshot_share >= self._save_seconds:
            return True
        unsaved = model.n - self._saved_n
        if unsaved < quotas.trim_samples:
            return False
        return unsaved >= model.retained or model.n >= self._due_n

    async def save(self, frees: bool = False) -> None:
        """`frees` says that `retain` was just lowered."""
        model, cursor = self.model, self.cursor
        assert model
        assert cursor
        self._replay_seconds, self._saved_n = 0.0, model.n
        snapshot, seconds = await computed((model.nbytes,), _timed_dump, model)
        self._save_seconds = seconds + len(snapshot) / STORED_BYTES_A_SECOND
        bounds = model.retained, rollback_reach(model, self._quotas)
        checkpoint, self._checkpoint, self._due_n = self._checkpoint, None, math.inf
        with contextlib.suppress(Unavailable):  # the log holds it all, and the next one will do
            due_n = await self.log.save(cursor, snapshot, *bounds, frees, checkpoint)
            self._due_n = due_n or math.inf

    async def _take(self, reply: Exchange, own: Sequence[Sized]) -> list[Floats]:
        if reply.cursor is None:
            self.drop()
            return []
        try:
            if reply.snapshot:
                self.model = await loaded(reply.snapshot, self._quotas, self.log.name)
                self._replay_seconds, self._saved_n = 0.0, self.model.n
                self._checkpoint = None
            if reply.missed:
                sizes = len(reply.missed), sum(map(len, reply.missed))
                await self._fold(await computed(sizes, decode_all, reply.missed))
            predictions = await self._fold(own, self._quotas.trim_samples) if own else []
            if reply.snapshot and not self.cursor:
                self._replay_seconds *= RELOAD_WEIGHT
        except Exception:
            self.drop()  # it no longer stands at its cursor
            raise
        self.cursor = reply.cursor
        return predictions

    async def _fold(self, records: Sequence[Sized], trim_samples: float = math.inf) -> list[Floats]:
        model = self.model
        assert model
        samples = size = 0
        configures = False  # and so may need other kernels
        for record, record_size in records:
            samples, size = samples + record.samples, size + record_size
            configures = configures or bool(record.changes)
        sizes = model.nbytes, len(records), size
        erratic = configures or model.learner.pauses_within(samples)
        folded = await computed(sizes, fold_all, model, records, trim_samples, erratic=erratic)
        if configures:
            await ready_for(model.settings)
        self._replay_seconds += folded.seconds
        self._checkpoint = folded.checkpoint or self._checkpoint
        return folded.predictions
