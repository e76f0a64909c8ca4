"""What a reader is told, and what it gives back."""

from collections.abc import Mapping, Sequence

import msgspec

from rillfit import limits
from rillfit.design.block import Block, Kind
from rillfit.reading.known import Known

UNSURE = "?"  # the `decimal` of a file in which 1.234 cannot be assumed to have a decimal point


class Reading(msgspec.Struct, frozen=True):
    learning: bool  # False for rows to predict, whose target and weight are passed over
    kinds: Mapping[str, Kind]  # the features whose type is settled
    target: str = "y"
    ignore: frozenset[str] = frozenset()
    weight: str | None = None
    missing_values: Sequence[float | str] = ()
    decimal: str | None = None
    date_format: str | None = None
    unrelated: bool = False  # the rows are separate requests: none may settle how another reads
    only_numbers: bool = False  # `kinds` holds nothing else, so a wide row need not look there
    known: Known = Known()
    units: Mapping[str, str] = {}  # of the columns whose amounts have had one
    most_cells: int = limits.TABLE_CELLS
    most_ids: int = limits.IDS_PER_REQUEST


class Batch(msgspec.Struct):
    block: Block
    single: bool = False  # the request was one object, not a list or a table
    skipped: Sequence[int] = ()  # positions, from 0, of rows left out for having no target
    ids: Sequence[str] = ()  # late-label ids, one a row of the block, or none
    row_numbers: Sequence[int] = ()  # each block row's number in messages; empty for 1, 2, 3...
