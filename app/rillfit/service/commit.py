"""How the writes that wait for one model become one append, and what each is then told."""

import time
from collections.abc import Sequence
from typing import Any

import numpy as np
from msgspec.structs import replace

from rillfit.arrays import Floats
from rillfit.design.block import Kind
from rillfit.formats.codec import encode
from rillfit.model.model import Model
from rillfit.model.records import Observation
from rillfit.model.vetting import vet_samples
from rillfit.reading.readers import read_records
from rillfit.reports.notices import notices_of
from rillfit.service.replica import FoldedAhead, Sized
from rillfit.service.writes import Bulk, Outdated, Single, Write, Written, repeated
from rillfit.store.appends import Append, Exchange
from rillfit.store.pending import Taken
from rillfit.store.receipts import Receipt

WARNED_BATCH = 10  # a smaller write is told no warnings, which take longer than it does

Outcomes = dict[Write, Written | Exception]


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

    def outcomes(self, reply: Exchange, model: Model | None, predictions: list[Floats]) -> Outcomes:
        """For the members that Redis's reply settles. The others must be sent again."""
        samples = self.append.samples
        if reply.status == "done" and model and self.members:
            scored = predictions[0] if len(predictions) == 1 else np.concatenate(predictions)
            return self._written(model, model.n - samples, scored)
        if reply.status == "resent":
            model = model or Model()
            before = reply.detail - samples - model.numbering.forgotten
            return self._written(model, before, model.scores.recall(before + 1, samples))
        if reply.status == "repeated" and model:
            return self._repeated(model, reply.detail)
        if reply.status == "lost":
            bulks, lost = [w for w in self.members if isinstance(w, Bulk)], set(reply.detail)
            return {bulk: Outdated() for bulk in bulks if bulk.needs_any(lost)}
        return {}

    def _written(self, model: Model, before: int, scored: Floats) -> Outcomes:
        outcomes: Outcomes = {}
        start, before = 0, before + model.numbering.forgotten
        for write in self.members:
            end = start + write.samples
            notices = notices_of(model) if end - start >= WARNED_BATCH else ()
            outcomes[write] = Written(before + end, scored[start:end], False, notices)
            start = end
        return outcomes

    def _repeated(self, model: Model, receipts: list[bytes]) -> Outcomes:
        outcomes: Outcomes = {}
        claims = [(write, write.claim) for write in self.members if write.claim]
        for (write, claim), text in zip(claims, receipts, strict=True):
            if receipt := Receipt.parse(text):
                try:
                    outcomes[write] = repeated(model, claim, receipt, write.samples)
                except Exception as error:
                    outcomes[write] = error
        return outcomes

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
        new_kinds = {batch.block.header.kinds[slot] for slot in binding.slot_map.fresh}
        if not alone and (batch.skipped or new_kinds - {Kind.NUMBER}):
            return False
        record = Observation(batch.block, time.time())
        data = encode(record)
        self._admit(singles, [(record, len(data))], [data], grows=bool(binding.steps))
        return True

    def _admit(
        self, members: Sequence[Write], records: list[Sized], stored: list[bytes], grows: bool
    ) -> bool:
        append, first = self.append, members[0]
        configures = isinstance(first, Bulk) and first.configures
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
