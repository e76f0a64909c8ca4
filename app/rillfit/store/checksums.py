"""A checksum around each record and snapshot. Redis keeps none in its append-only file."""

import zlib

from rillfit.errors import Conflict

MARK = b"\xc1"  # MessagePack never uses it, so what format 1 stored without a checksum stands out
HEADER_BYTES = len(MARK) + 4


class Damaged(Conflict):
    def __init__(self) -> None:
        super().__init__(
            "The model's log in Redis is not what was written: it has lost records, or some have"
            " changed. Restore Redis from a backup, or delete the model and import an export of it."
        )


def sealed(data: bytes) -> bytes:
    return b"".join((MARK, zlib.crc32(data).to_bytes(4), data))


def unsealed(stored: bytes) -> bytes:
    if not stored.startswith(MARK):
        return stored
    data = stored[HEADER_BYTES:]
    if zlib.crc32(data).to_bytes(4) != stored[len(MARK) : HEADER_BYTES]:
        raise Damaged
    return data
