"""Blocks of pending rows, and the fingerprints by which ids are found in them."""

import zlib
from collections.abc import Iterator, Mapping, Sequence
from itertools import compress

import msgspec
import numpy as np
from numpy.typing import NDArray

from rillfit import limits

# A larger block takes fewer round trips for its rows, and stalls Redis longer when it is spilled.
MOST_ROWS, MOST_BYTES = 1000, limits.MIB // 2
LEAST_WAITING = 0.25  # of a block's rows. More frees memory sooner, and spills more rows.
PRINT = np.dtype("<u4")


class RowBlock(msgspec.Struct, array_like=True):
    ids: list[str]
    rows: list[bytes]

    def waiting(self, prints: bytes) -> dict[str, bytes]:
        """The rows that no label has taken."""
        pairs = zip(self.ids, self.rows, strict=True)
        return dict(compress(pairs, np.frombuffer(prints, PRINT).tolist()))


decode_block = msgspec.msgpack.Decoder(RowBlock).decode


def in_blocks(rows: Mapping[str, bytes], stamp: bytes) -> Iterator[bytes]:
    """Each block's name, fingerprints and contents."""
    ids, data = [*rows], [*rows.values()]
    step = min(max(MOST_BYTES * len(data) // sum(map(len, data)), 1), MOST_ROWS)
    for start in range(0, len(ids), step):
        block = RowBlock(ids[start : start + step], data[start : start + step])
        yield b"%b:%06d" % (stamp, start)
        yield _prints(block.ids).tobytes()
        yield msgspec.msgpack.encode(block)


def matches(blocks: Sequence[bytes], ids: Sequence[str]) -> Iterator[tuple[int, list[int]]]:
    """Of these blocks' fingerprints, the index of each that may have such ids, and their places."""
    prints, wanted = np.frombuffer(b"".join(blocks), PRINT), np.sort(_prints(ids))
    sieve = np.zeros(1 << 16, bool)  # few pass it, and only those are looked up
    sieve[wanted >> 16] = True
    places = np.flatnonzero(sieve.take(prints >> 16))
    sifted = prints[places]
    places = places[wanted.take(np.searchsorted(wanted, sifted), mode="clip") == sifted]
    starts = np.cumsum([0, *map(len, blocks)]) // PRINT.itemsize
    bounds = np.searchsorted(places, starts)
    for index in np.flatnonzero(np.diff(bounds)).tolist():
        yield index, (places[bounds[index] : bounds[index + 1]] - starts[index]).tolist()


def is_mostly_taken(prints: bytes) -> bool:
    """A few rows whose labels never come must not hold on to all the others."""
    each = np.frombuffer(prints, PRINT)
    return bool(np.count_nonzero(each) < LEAST_WAITING * len(each))


def spans(places: list[int]) -> list[list[int]]:
    """Where each run of neighbours starts and stops."""
    marks = np.zeros(max(places, default=0) + 3, bool)
    marks[1:][places] = True
    edges: list[list[int]] = np.flatnonzero(np.diff(marks)).reshape(-1, 2).tolist()
    return edges


def _prints(ids: Sequence[str]) -> NDArray[np.uint32]:
    """They are odd, so that four bytes of zeros can only be a row that has been taken."""
    return np.fromiter(map(zlib.crc32, map(str.encode, ids)), PRINT, len(ids)) | np.uint32(1)
