"""One model's log and snapshots. Records and snapshots are opaque bytes here."""

import asyncio
import itertools
import secrets
import time
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from typing import Any, Literal, NamedTuple

import msgspec

from rillfit import limits
from rillfit.errors import Unavailable
from rillfit.quotas import Quotas
from rillfit.store.appends import PART, Append, Exchange, exchange_of
from rillfit.store.calls import Calls, Refused, Script
from rillfit.store.checksums import Damaged, sealed, unsealed
from rillfit.store.contents import Checkpoint, Contents, Entry, Revised
from rillfit.store.cursor import Cursor
from rillfit.store.keys import Keys
from rillfit.store.pending import Pending
from rillfit.store.pipelines import Argument
from rillfit.store.receipts import Claim, Receipt

HOLD_SECONDS = 600
LAST_POSITION = 2**53

EXCHANGE = Script.named("pending", "exchange")
CREATE = Script.named("marks", "create")
INSTALL = Script.named("marks", "install")
SNAPSHOT = Script.named("marks", "snapshot")
REWRITE = Script.named("marks", "rewrite")
HISTORY = Script.named("marks", "history")
RECEIPT = Script.named("receipt")
HOLD = Script.named("hold")
DISCARD = Script.named("discard")
PAGE = Script.named("page")
RECALL = Script.named("recall")
SUMMARY = Script.named("summary")
SUMMARISE = Script.named("summarise")
DELETE = Script.named("delete")


class Rewritten(Unavailable):
    def __init__(self) -> None:
        super().__init__("The model's samples changed while they were read. Try again.")


class Plan(msgspec.Struct):
    n: int
    checkpoint_n: int
    revisions: Sequence[Revised]
    previous_n: int
    previous_records: int


class StoredHistory(NamedTuple):
    generation: bytes
    checkpoint: bytes
    revisions: list[bytes]


class Summarised(NamedTuple):
    head: Cursor
    snapshot_bytes: int
    cursor: Cursor | None  # that the summary is as of, if there is one
    summary: bytes


class Writer:
    """Numbers one worker's appends, so that Redis can tell a call that is sent twice."""

    def __init__(self, calls: Calls, quotas: Quotas) -> None:
        self.calls, self.quotas = calls, quotas
        self.name = secrets.token_hex(6).encode()
        self.sequence = itertools.count(1)


class Log:
    __slots__ = ("_calls", "_keys", "_writer", "name")

    def __init__(self, writer: Writer, name: str) -> None:
        self._writer, self._calls, self._keys = writer, writer.calls, Keys.of(name)
        self.name = name

    async def exchange(
        self, cursor: Cursor | None, append: Append | None = None, goal: Sequence[bytes] = ()
    ) -> Exchange:
        """`goal` may hold the detail of a "behind", so that newer records do not prolong it."""
        spelled = cursor.spelled() if cursor else b""
        if append is None:
            reply = await self._calls.run(EXCHANGE, self._keys[:2], spelled, *goal)
        else:
            writer, sequence = self._writer.name, next(self._writer.sequence)
            keys = self._keys if append.claims or append.labels else self._keys[:2]
            terms = append.terms(self._writer.quotas)
            arguments = spelled, writer, sequence, terms, *append.records
            reply = await self._calls.run(EXCHANGE, keys, *arguments, size=append.size)
        if reply != 1:
            return exchange_of(reply)
        if append and cursor:
            position, n = cursor.position + len(append.records) // 2, cursor.n + append.samples
            cursor = Cursor(cursor.generation, position, n, b"%b%d" % (writer, sequence))
        return Exchange("done", cursor)

    @asynccontextmanager
    async def staged(self, records: Sequence[bytes]) -> AsyncIterator[list[bytes]]:
        """Send records ahead one by one, as a script that took them all would block Redis.

        Gives the names of these parts, to be appended in their stead.
        """
        deadline = int(time.time()) + self._writer.quotas.part_seconds
        prefix = PART + f"{deadline}:{_random_name()}".encode()
        parts = [b"%b:%d" % (prefix, number) for number in range(len(records))]
        try:
            for part, data in zip(parts, records, strict=True):
                await self._calls.call("HSET", self._keys.head, part, sealed(data), size=len(data))
            yield parts
        finally:
            with suppress(Unavailable):
                await self._calls.run(DISCARD, self._keys[:2], *parts)

    async def create(
        self, contents: Contents, over: Cursor | Literal["*"] | None, claim: Claim | None = None
    ) -> bool:
        """False if the model exists, unless it stands at `over`."""
        replaceable = over.spelled() if isinstance(over, Cursor) else over or ""
        records = [sealed(data) for _, data in contents.entries]
        return await self._lay_down(CREATE, replaceable, self._terms(claim), contents, records)

    async def rewrite(
        self, cursor: Cursor, contents: Contents, claim: Claim | None, note: str
    ) -> bool:
        """Replace all up to a cursor. False if the model has been replaced since."""
        records, terms = [data for _, data in contents.entries], self._terms(claim, note)
        if sum(map(len, records)) <= self._writer.quotas.staged_bytes:
            records = [*map(sealed, records)]
            return await self._lay_down(REWRITE, cursor.spelled(), terms, contents, records)
        async with self.staged(records) as parts:
            return await self._lay_down(REWRITE, cursor.spelled(), terms, contents, parts)

    async def _lay_down(
        self, script: Script, over: Argument, terms: bytes, contents: Contents, records: list[bytes]
    ) -> bool:
        start, previous = contents.checkpoint, contents.previous
        plan = Plan(contents.n, start.n, contents.revisions, previous.n, previous.records)
        states = [s and sealed(s) for s in (contents.snapshot, start.snapshot, previous.snapshot)]
        entries: list[Argument] = []
        for (end, _), record in zip(contents.entries, records, strict=True):
            entries += end, record
        arguments = over, _random_name(), terms, *states, msgspec.msgpack.encode(plan), *entries
        size = sum(map(len, [*states, *records]))
        return _succeeded(await self._calls.run(script, self._keys, *arguments, size=size))

    async def install(
        self,
        cursor: Cursor,
        snapshot: bytes,
        previous: bytes = b"",
        claim: Claim | None = None,
        revised: Revised | None = None,
    ) -> bool:
        """False if the model has been replaced since `cursor`, or the log after it is not whole.

        `previous` is the state to roll back to; without one, this is the rollback. Unless
        `revised` says how to make the state again, the samples so far cannot be amended.
        """
        arguments = (
            cursor.spelled(),
            _random_name(),
            sealed(snapshot),
            previous and sealed(previous),
            self._terms(claim),
            msgspec.msgpack.encode(revised) if revised else b"",
        )
        size = len(snapshot) + len(previous)
        return bool(await self._calls.run(INSTALL, self._keys, *arguments, size=size))

    async def save(
        self,
        cursor: Cursor,
        snapshot: bytes,
        retain: int,
        reach: int,
        frees: bool,
        checkpoint: Checkpoint | None = None,
    ) -> int:
        """Store a snapshot and trim. A rollback can hold up to `reach` samples back.

        Gives the count of samples from which another snapshot would let more go, or else 0.
        """
        offered = (*checkpoint[:2], sealed(checkpoint.snapshot)) if checkpoint else ()
        arguments = cursor.spelled(), snapshot and sealed(snapshot), retain, reach, int(frees)
        size = len(snapshot) * (2 if checkpoint else 1)
        return int(await self._calls.run(SNAPSHOT, self._keys[:2], *arguments, *offered, size=size))

    async def history(self) -> StoredHistory | None:
        if not (reply := await self._calls.run(HISTORY, self._keys[:2])):
            return None
        cursor, checkpoint, *revisions = reply
        return StoredHistory(Cursor.parse(cursor).generation, unsealed(checkpoint), revisions)

    async def summary(self) -> Summarised | None:
        """None if there is no model that this version can read."""
        if not (reply := await self._calls.run(SUMMARY, self._keys[:2])):
            return None
        head, size, cursor, summary = reply
        return Summarised(Cursor.parse(head), size, cursor and Cursor.parse(cursor), summary or b"")

    async def summarise(self, cursor: Cursor, summary: bytes) -> None:
        await self._calls.run(SUMMARISE, self._keys[:2], cursor.spelled(), summary)

    @asynccontextmanager
    async def held(self) -> AsyncIterator[None]:
        """Put off trimming. A hold that is not released lapses."""
        field, holding = f"hold:{_random_name()}", False
        with suppress(Refused):  # a Redis that takes no writes trims nothing
            holding = await self._calls.run(HOLD, self._keys[:2], field, HOLD_SECONDS)
        try:
            yield
        finally:
            if holding:
                with suppress(Unavailable):
                    await self._calls.call("HDEL", self._keys.head, field)

    async def can_roll_back(self) -> bool:
        return bool(await self._calls.call("HEXISTS", self._keys.head, "previous"))

    async def previous(self) -> tuple[Cursor, bytes] | None:
        """The state before the last refit or rebuild."""
        fields = "previous_cursor", "previous"
        cursor, snapshot = await self._calls.call("HMGET", self._keys.head, *fields)
        return (Cursor.parse(cursor), unsealed(snapshot)) if cursor else None

    async def pages(
        self, n: int, position: int, until: Cursor, enough: int = LAST_POSITION
    ) -> AsyncIterator[list[Entry]]:
        """The records after sample `n` and `position`, up to a cursor or the sample `enough`."""
        last = f"{until.n}-{until.position}"
        while (n, position) < (until.n, until.position) and n < enough:
            if not (page := await self._page(n, position, last, enough)):
                return
            entries = await self._with_parts(list(zip(page[::3], page[2::3], strict=True)))
            if len(entries) < len(page) // 3:  # trimmed, unless this finds it rewritten
                await self._page(until.n, until.position, last, enough)
            yield entries
            n, position = page[-3:-1]

    async def _page(self, n: int, position: int, last: str, enough: int) -> list[Any]:
        page: list[Any] | int | None = await self._calls.run(
            PAGE, self._keys[:2], n, position, last, enough
        )
        if page is None:
            raise Damaged
        if isinstance(page, int):
            raise Rewritten
        return page

    async def _with_parts(self, entries: list[Entry]) -> list[Entry]:
        """Leaves out a record that has just been trimmed."""
        parts = [data for _, data in entries if data.startswith(PART)]
        fetches = (self._calls.call("HGET", self._keys.head, part) for part in parts)
        fetched = dict(zip(parts, await asyncio.gather(*fetches), strict=True))
        return [(n, unsealed(found)) for n, data in entries if (found := fetched.get(data, data))]

    async def entries(self, first: int, last: int, until: Cursor) -> list[Entry]:
        """The records that still hold any of the samples `first` to `last`."""
        pages = self.pages(max(first - 1, 0), LAST_POSITION, until, last)
        return [entry async for page in pages for entry in page]

    @property
    def pending(self) -> Pending:
        return Pending(self._calls, self._keys, self._writer.quotas.pending_ids)

    async def receipt(self, key: str) -> Receipt | None:
        seconds = limits.IDEMPOTENCY_SECONDS
        return Receipt.parse(await self._calls.run(RECALL, self._keys, key, seconds))

    async def acknowledge(self, claim: Claim | None, note: str, n: int = 0) -> bool:
        """Leave a receipt for a write that stored nothing; false if it has one."""
        terms = self._terms(claim, note, n)
        return not claim or bool(await self._calls.run(RECEIPT, self._keys, terms))

    async def exists(self) -> bool:
        return bool(await self._calls.call("HEXISTS", self._keys.head, "cursor"))

    async def delete(self, claim: Claim | None = None) -> bool:
        return _succeeded(await self._calls.run(DELETE, self._keys, self._terms(claim)))

    def _terms(self, claim: Claim | None, note: str = "", n: int = 0) -> bytes:
        """A write is refused if its claim has a receipt, and otherwise leaves one."""
        bounds = self._writer.quotas.idempotency_keys, limits.IDEMPOTENCY_SECONDS
        ending = f":{n}{Receipt.ending(0, note)}"
        return msgspec.msgpack.encode([*claim, *bounds, ending]) if claim else b""


def _random_name() -> str:
    return secrets.token_hex(8)


def _succeeded(reply: int | list[Any]) -> bool:
    return bool(reply if isinstance(reply, int) else exchange_of(reply))
