"""The records of a model's log."""

from typing import Annotated, Any, NamedTuple

import msgspec

from rillfit.arrays import Floats
from rillfit.design.block import FEW_ENOUGH, Block
from rillfit.model.model import Model


class Observation(msgspec.Struct, tag=0, array_like=True, omit_defaults=True):
    """Changes of settings, then samples. Either may be absent. Its fields are a stored format."""

    block: Block
    time: float
    changes: dict[str, Any] | None = None
    served: Floats | None = None  # a column for each late label: its Promise, then proposals
    merged: bool = False  # already learned through the Merge before it, and only retained
    ids: Annotated[list[str], FEW_ENOUGH] | None = None  # empty for a sample that has none

    @property
    def samples(self) -> int:
        return self.block.rows


class Merge(NamedTuple):
    """Another model's whole history. `samples` leaves out those that follow as records."""

    other: Model
    samples: int
    time: float
    changes: None = None


LogRecord = Observation | Merge
