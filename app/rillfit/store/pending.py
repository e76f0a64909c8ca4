"""The rows of one model that wait for their labels. They are opaque bytes here.

To keep a row by its id costs Redis more than learning it costs us. So a batch is first kept in
blocks, which labels find by fingerprints of their ids and read whole. A block that does not pay
is spilled: its rows are kept by id from then on. Until then an id can have several rows, and its
label gets the newest and takes them all.
"""

import asyncio
import secrets
from collections.abc import AsyncIterator, Iterable, Mapping, Sequence
from contextlib import suppress
from itertools import compress
from typing import Any, NamedTuple

import msgspec

from rillfit import limits
from rillfit.errors import Unavailable
from rillfit.store.blocks import PRINT, decode_block, in_blocks, is_mostly_taken, matches, spans
from rillfit.store.calls import Calls, Script
from rillfit.store.keys import Keys
from rillfit.store.pipelines import Argument

STAMP_LENGTH = 12  # a row that is kept by id begins with one, which tells it from a later row
FEWEST_ROWS = 100  # to be kept in blocks; fewer would save less than the search costs
MOST_BLOCKS = 128  # more serve labels that come later, and prolong every search and an erasure
# A label may read so many rows of blocks, or fingerprints, before rows by id would cost it less.
ROWS_A_LABEL, PRINTS_A_LABEL = 16, 1000
ROWS_AT_ONCE = 5000
ID_WORK = 200  # about how many bytes Redis could move in the time that it takes for one id

REMEMBER = Script.named("pending", "remember")
REMEMBER_BLOCKS = Script.named("pending", "remember_blocks")
SPILL = Script.named("pending", "spill")
WAITING = Script.named("pending", "waiting")
WITHDRAW = Script.named("pending", "withdraw")


class Taken(msgspec.Struct):
    """Where rows were found. The append of their labels removes them, if they are still there."""

    ids: list[str] = []  # of those kept by id
    stamps: list[str] = []
    spans: list[tuple[str, int, int]] = []  # a block, and where some of its rows start and stop

    def extend(self, other: "Taken") -> None:
        self.ids += other.ids
        self.stamps += other.stamps
        self.spans += other.spans


class Found(NamedTuple):
    rows: dict[str, bytes]  # by id
    taken: Taken

    def is_among(self, changed: set[bytes]) -> bool:
        """Of these ids and blocks."""
        places = *self.taken.ids, *(block for block, _, _ in self.taken.spans)
        return not changed.isdisjoint(map(str.encode, places))


class Pending:
    def __init__(self, calls: Calls, keys: Keys, most: int) -> None:
        self._calls, self._keys, self._most = calls, keys, most

    async def remember(self, rows: Mapping[str, bytes]) -> bool:
        """False if there is no such model."""
        if len(rows) < FEWEST_ROWS:
            overdue = await self._put(REMEMBER, rows)
        else:
            blocks = [*in_blocks(rows, _stamp())]
            size = sum(map(len, blocks))
            bounds = self._cap(len(rows), size), limits.PENDING_SECONDS, MOST_BLOCKS
            overdue = await self._calls.run(
                REMEMBER_BLOCKS, self._keys, *bounds, *blocks, size=size
            )
        with suppress(Unavailable):  # the rows are kept, and the next call will do this
            await self._spill(overdue or ())
        return overdue is not None

    async def find(self, ids: Sequence[str]) -> Found:
        while True:
            found, wasteful = await self._search(ids)
            await self._spill(wasteful)
            if found and not (wasteful and found.is_among(wasteful)):
                return found

    async def spill_found(self, found: Found) -> None:
        """Before labels try again: other labels may keep moving blocks, but move no row by id."""
        await self._spill({block.encode() for block, _, _ in found.taken.spans})

    async def has_any(self) -> bool:
        ages = self._keys.block_ages, self._keys.pending_ages
        return any(await asyncio.gather(*(self._calls.call("ZCARD", key) for key in ages)))

    async def spill_all(self) -> None:
        """Before an erasure, as a block also holds the rows that labels have taken from it."""
        await self._spill(await self._calls.call("ZRANGE", self._keys.block_ages, 0, -1))

    async def pages(self) -> AsyncIterator[dict[str, bytes]]:
        """The rows kept by id. Newest first, as a removal then moves none out of the way."""
        ages = self._keys.pending_ages
        for stop in range(await self._calls.call("ZCARD", ages), 0, -ROWS_AT_ONCE):
            if ids := await self._calls.call("ZRANGE", ages, max(stop - ROWS_AT_ONCE, 0), stop - 1):
                rows = await self._calls.call("HMGET", self._keys.pending, *ids)
                pairs = zip(ids, rows, strict=True)
                yield {name.decode(): row[STAMP_LENGTH:] for name, row in pairs if row}

    async def withdraw(self, ids: Sequence[str]) -> None:
        """Of the rows kept by id."""
        for start in range(0, len(ids), ROWS_AT_ONCE):
            await self._calls.run(WITHDRAW, self._keys, *ids[start : start + ROWS_AT_ONCE])

    async def _search(self, ids: Sequence[str]) -> tuple[Found | None, set[bytes]]:
        """Also gives the blocks that do not pay, for labels such as these.

        If one goes while they are read, it gives None, and all of them: the next might go too.
        """
        arguments, size = (limits.PENDING_SECONDS, msgspec.msgpack.encode(ids)), ID_WORK * len(ids)
        by_id, blocks = await self._calls.run(WAITING, self._keys, *arguments, size=size)
        stamped = {name.decode(): row for name, row, _ in by_id}
        rows = {name: row[STAMP_LENGTH:] for name, row in stamped.items()}
        taken = Taken([*stamped], [row[:STAMP_LENGTH].decode() for row in stamped.values()])
        if not (blocks and ids):
            return Found(rows, taken), set()
        names, prints, times = zip(*blocks, strict=True)
        dated = {name.decode(): float(time) for name, _, time in by_id}
        wanted, wasteful = set(ids), {*compress(names, map(is_mostly_taken, prints))}
        if sum(map(len, prints)) > PRINT.itemsize * PRINTS_A_LABEL * len(ids):
            wasteful.add(names[-1])
        candidates = dict(matches(prints, ids))
        for index, alike in candidates.items():
            if not (data := await self._calls.call("HGET", self._keys.blocks, names[index])):
                return None, {names[each] for each in candidates}
            block, time = decode_block(data), float(times[index])
            places = [place for place in alike if block.ids[place] in wanted]
            held = {block.ids[place]: block.rows[place] for place in places}
            newer = {name: rows[name] for name in held.keys() & dated.keys() if dated[name] > time}
            rows |= held | newer
            taken.spans += [(names[index].decode(), start, stop) for start, stop in spans(places)]
            if ROWS_A_LABEL * len(places) >= len(block.ids):
                wasteful.discard(names[index])
            elif places:
                wasteful.add(names[index])
        return Found(rows, taken), wasteful

    async def _spill(self, names: Iterable[bytes]) -> None:
        for name in names:
            fields = self._keys.blocks, name + b":prints", name
            while True:  # again, if a label takes rows from it meanwhile
                prints, data = await self._calls.call("HMGET", *fields)
                rows = data and decode_block(data).waiting(prints)
                if not rows or await self._put(SPILL, rows, name, prints):
                    break

    async def _put(self, script: Script, rows: Mapping[str, bytes], *before: Argument) -> Any:
        stamp = _stamp()
        pairs = [item for name, row in rows.items() for item in (name.encode(), stamp + row)]
        size = sum(map(len, pairs))
        arguments = self._cap(len(rows), size), limits.PENDING_SECONDS, *before, *pairs
        size += ID_WORK * len(rows)
        return await self._calls.run(script, self._keys, *arguments, size=size)

    def _cap(self, count: int, size: int) -> int:
        """How many rows may be kept by id, if they are as large as these."""
        return max(min(self._most, limits.PENDING_BYTES * count // size), count)


def _stamp() -> bytes:
    return secrets.token_hex(STAMP_LENGTH // 2).encode()
