"""Requests to learn, and their results."""

import asyncio
from collections.abc import Callable, Sequence
from typing import ClassVar

import msgspec
import numpy as np

from rillfit.arrays import Floats
from rillfit.errors import InvalidInput, Unavailable
from rillfit.model.model import Model
from rillfit.model.records import Observation
from rillfit.reports.replies import Notice
from rillfit.service.futures import FutureLike
from rillfit.service.replica import FoldedAhead, Sized
from rillfit.store.pending import Found
from rillfit.store.receipts import Claim, Receipt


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

    future: FutureLike  # of a `Written`
    claim: Claim | None
    record: object
    rechecked: bool = False
    samples: ClassVar = 1
    size: ClassVar = 0  # too little to count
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
