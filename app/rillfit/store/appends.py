"""What a worker sends to `lua/exchange.lua`, and what it gets back."""

from collections.abc import Sequence
from typing import Any, Literal

import msgspec

from rillfit import limits
from rillfit.errors import Conflict
from rillfit.quotas import Quotas
from rillfit.store.checksums import Damaged, sealed, unsealed
from rillfit.store.cursor import Cursor
from rillfit.store.pending import Taken

PART = b"part:"  # no record begins so
TERMS = "grows", "configures", "frees", "wants_turn", "claims", "labels"

Status = Literal[
    "done",
    "resent",  # appended by an earlier copy of this call; the detail is its last sample's number
    "missing",  # no such model
    "behind",  # the detail is the cursor to catch up to; nothing was appended, as with those below
    "outdated",  # the records were vetted against a model that has changed
    "wait",  # another writer has the next turn
    "repeated",  # the detail has each claim's receipt, where there is one
    "lost",  # the detail lists the parts that have gone, and where pending rows have changed
]


class Append(msgspec.Struct):
    records: list[int | bytes] = []  # each one's count of samples, then its data or its part
    samples: int = 0
    size: int = 0
    grows: bool = False
    configures: bool = False  # it must come right after its cursor, and outdates all before it
    frees: bool = False  # it lets the log be trimmed, so even a full Redis takes it
    wants_turn: bool = False  # if it is turned away, other writers must wait for its next try
    claims: list[tuple[str, str, int, str]] = []  # key, digest, samples up to its end, ending
    labels: Taken | None = None  # the pending rows that its records take the place of

    def add(self, count: int, data: bytes) -> None:
        self.records += count, data if data.startswith(PART) else sealed(data)
        self.samples += count
        self.size += len(data)

    def terms(self, quotas: Quotas) -> bytes:
        terms: dict[str, object] = {name: value for name in TERMS if (value := getattr(self, name))}
        if self.claims:
            terms["claim_cap"] = quotas.idempotency_keys
            terms["claim_seconds"] = limits.IDEMPOTENCY_SECONDS
        return msgspec.msgpack.encode(terms) if terms else b""


class Exchange(msgspec.Struct):
    status: Status
    cursor: Cursor | None  # after the snapshot, the missed records, and ours if they were appended
    snapshot: bytes = b""
    missed: Sequence[bytes] = ()
    detail: Any = None


def exchange_of(reply: list[Any]) -> Exchange:
    status = reply[0].decode()
    if status == "format":
        raise Conflict(
            f"The model is stored in format {reply[1].decode()}, and this version reads up to"
            f" {reply[2].decode()}. Upgrade Rillfit; the model has been left as it is."
        )
    if status == "damaged":
        raise Damaged
    if status == "missing":
        return Exchange(status, None)
    _, cursor, snapshot, missed, *detail = reply
    records = [unsealed(data) for data in missed[2::3]]
    return Exchange(status, Cursor.parse(cursor), unsealed(snapshot), records, *detail)
