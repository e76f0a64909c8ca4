"""The records of a model's log."""

from collections.abc import Callable
from typing import Any

import msgspec

from rillfit.arrays import Floats
from rillfit.design.block import Block
from rillfit.formats.codec import decoder


class Samples(msgspec.Struct, tag=0, array_like=True, omit_defaults=True):
    block: Block
    time: float
    remembered: dict[str, Any] | None = None  # settings that came with the request
    served: Floats | None = None  # for late labels: the predictions given, and their spreads
    merged: bool = False  # already learned through the Merge before it, and only retained

    @property
    def count(self) -> int:
        return self.block.rows


class Merge(msgspec.Struct, tag=1, array_like=True):
    """Another model's whole history. `count` leaves out its samples that follow as records."""

    snapshot: bytes
    count: int
    time: float


Record = Samples | Merge
decode_record: Callable[[bytes], Record] = decoder(Record).decode
