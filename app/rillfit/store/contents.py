"""All that Redis holds of a model, for laying it down at once."""

from collections.abc import Sequence
from typing import NamedTuple

import msgspec

Entry = tuple[int, bytes]  # the number of a record's last sample, and the record


class Checkpoint(NamedTuple):
    """An earlier state, from which the log can be replayed."""

    n: int = 0
    position: int = 0  # the records up to it are not needed for that; 0 if it is not known
    snapshot: bytes = b""


class Revised(msgspec.Struct):
    """A refit or rebuild after `n` samples, which read the newest `rows` of them."""

    n: int
    rows: int
    revision: str


class Previous(NamedTuple):
    """The state to roll back to, and how many records come before it."""

    n: int = 0
    snapshot: bytes = b""
    records: int = 0


class Contents(msgspec.Struct):
    """All of a model with `n` samples."""

    n: int
    snapshot: bytes
    entries: Sequence[Entry] = ()
    checkpoint: Checkpoint = Checkpoint()
    revisions: Sequence[Revised] = ()
    previous: Previous = Previous()
