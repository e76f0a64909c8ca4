"""Requests to learn, and how those that wait for one model become one append."""

import asyncio
import time
from collections.abc import Callable, Sequence
from typing import Any, ClassVar

import msgspec
import numpy as np
from msgspec.structs import replace

from rillfit.arrays import Floats
from rillfit.design.block import Kind
from rillfit.errors import InvalidInput, Unavailable
from rillfit.formats.codec import encode
from rillfit.model.model import Model
from rillfit.model.records import Observation
from rillfit.model.vetting import vet_samples
from rillfit.reading.readers import read_records
from rillfit.reports.replies import Notice
from rillfit.service.replica import FoldedAhead, Sized
from rillfit.store.log import Append, Claim, Receipt
from rillfit.store.pending import Found, Taken


class Outdated(Unavailable):
    """What a request was prepared from has changed, and it must be prepared again."""

    def __init__(self) -> None:
        super().__init__("The model changed while the request was read. Send it again.")


class Written(msgspec.Struct, gc=False):
    n: int
    predictions: Sequence[float] | Floats
    repeated: bool = False
    notices: Sequence[Notice] = ()

    @property
    def warnings(self) -> list[str]:
        return [notice.detail for notice in self.notices]


class Single(msgspec.Struct, eq=False):
    """One sample, parsed but not yet typed, so that those in a group are typed at once."""

    future: asyncio.Future[Written]
    claim: Claim | None
    record: object
    rechecked: bool = False
    samples: ClassVar = 1
    note: ClassVar = ""


class Bulk(msgspec.Struct, eq=False):
    """Records made outside the lane. `vet` raises, or says whether they add columns."""

    future: asyncio.Future[Written]
    claim: Claim | None
    records: list[Sized]
    stored: list[bytes]  # for each record, its data or the name of its part
    vet: Callable[[Model], bool]
    labels: Found | None
    note: str = ""  # for its receipt
    ahead: FoldedAhead | None = None
    rechecked: bool = False

    @property
    def configures(self) -> bool:
        first = self.records[0][0]
        return isinstance(first, Observation) and bool(first.changes)

    def frees(self, model: Model) -> bool:
        """Whether it lowers `retain`, and adds no sample."""
        first, retain = self.records[0][0], model.settings.retain
        changes = first.changes if isinstance(first, Observation) and not first.samples else None
        return bool(changes and changes.get("retain", retain) < retain)

    @property
    def samples(self) -> int:
        return sum(record.samples for record, _ in self.records)

    @property
    def size(self) -> int:
        return sum(size for _, size in self.records)

    def needs_any(self, names: set[bytes]) -> bool:
        """Of these parts and places of pending rows."""
        return not names.isdisjoint(self.stored) or bool(
            self.labels and self.labels.is_among(names)
        )


Write = Single | Bulk


class Commit:
    """At most one of its parts adds columns, and one that changes settings goes alone.

    So each was vetted against what it meets. Whatever goes wrong with one write is its own
    refusal, and spares the others.
    """

    def __init__(self, model: Model, writes: list[Write]) -> None:
        self.append = Append()
        self.records: list[Sized] = []
        self.members: list[Write] = []
        self.deferred: list[Write] = []
        self.refused: list[tuple[Write, Exception]] = []
        self._model = model
        taken: set[object] = set()
        singles: list[Single] = []
        parts: list[Bulk | list[Single]] = []  # in order of arrival, so that none waits for ever
        for write in writes:
            if (write.claim or isinstance(write, Bulk)) and not _take_names(write, taken):
                self.deferred.append(write)
            elif isinstance(write, Bulk):
                parts.append(write)
            else:
                if not singles:
                    parts.append(singles)
                singles.append(write)
        for part in parts:
            if isinstance(part, Bulk):
                self._add_bulk(part)
            elif not self._add_singles(part) and len(part) > 1:
                for single in part:
                    self._add_singles([single])

    @property
    def ahead(self) -> FoldedAhead | None:
        only = self.members[0] if len(self.members) == 1 else None
        return only.ahead if isinstance(only, Bulk) else None

    def _add_bulk(self, bulk: Bulk) -> None:
        try:
            grows = bulk.vet(self._model)
        except Exception as error:
            self.refused.append((bulk, error))
            return
        if self._admit([bulk], bulk.records, bulk.stored, grows):
            if bulk.labels:
                self.append.labels = self.append.labels or Taken()
                self.append.labels.extend(bulk.labels.taken)
            self.append.frees = bulk.frees(self._model)

    def _add_singles(self, singles: list[Single]) -> bool:
        """False if several must be taken one by one, as each would have been alone."""
        model, alone = self._model, len(singles) == 1
        try:
            reading = replace(model.reading(learning=True), unrelated=not alone)
            batch = read_records([single.record for single in singles], reading)
            binding = model.bind(batch.block)
            vet_samples(model, batch, binding)
        except Exception as error:
            if alone:
                self.refused.append((singles[0], error))
            return False
        kinds = batch.block.header.kinds
        newly_typed = any(kinds[slot] != Kind.NUMBER for slot in binding.slot_map.fresh)
        if not alone and (batch.skipped or newly_typed):
            return False
        record = Observation(batch.block, time.time())
        data = encode(record)
        self._admit(singles, [(record, len(data))], [data], grows=bool(binding.steps))
        return True

    def _admit(
        self, members: Sequence[Write], records: list[Sized], stored: list[bytes], grows: bool
    ) -> bool:
        append = self.append
        configures = isinstance(first := members[0], Bulk) and first.configures
        if (grows and append.grows) or append.configures or (configures and self.members):
            self.deferred += members
            return False
        append.grows, append.configures = append.grows or grows, configures
        end = append.samples + self._model.numbering.forgotten
        for write in members:
            end += write.samples
            if write.claim:
                append.claims.append((*write.claim, end, Receipt.ending(write.samples, write.note)))
        for (record, _), data in zip(records, stored, strict=True):
            append.add(record.samples, data)
        self.records += records
        self.members += members
        return True


def _take_names(write: Write, taken: set[Any]) -> bool:
    """Redis checks keys and ids against earlier commits, so one commit may not repeat them."""
    names: set[object] = {(write.claim.key,)} if write.claim else set()
    if isinstance(write, Bulk) and write.labels:
        names.update(write.labels.rows)
    if not taken.isdisjoint(names):
        return False
    taken |= names
    return True


def vet_receipt(claim: Claim, receipt: Receipt) -> None:
    if receipt.digest != claim.digest:
        raise InvalidInput(
            "This Idempotency-Key was used for a different request. Give each request its own key.",
            code="key_reused",
        )


def repeated(model: Model, claim: Claim, receipt: Receipt, count: int) -> Written:
    """The answer to a request whose idempotency key has been seen."""
    vet_receipt(claim, receipt)
    numbers = np.arange(receipt.n - count + 1, receipt.n + 1)
    places = model.numbering.places(numbers)
    predictions = np.full(count, np.nan)
    if (kept := model.numbering.numbers(places) == numbers).any():
        predictions[kept] = model.scores.recall(int(places[kept][0]), int(kept.sum()))
    return Written(receipt.n, predictions, True)
