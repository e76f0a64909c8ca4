"""What a reader is told, and what it gives back."""

from collections.abc import Mapping, Sequence
from typing import Annotated

import msgspec

from rillfit import limits
from rillfit.design.block import Block, Kind
from rillfit.errors import InvalidInput
from rillfit.reading.known import Known

Count = Annotated[int, msgspec.Meta(ge=0, le=2**46)]
Side = Annotated[int, msgspec.Meta(ge=0, le=1)]

UNSURE = "?"  # the `decimal` of a file in which 1.234 cannot be assumed to have a decimal point


class NewUnit(InvalidInput):
    """A sample has a unit for the model to remember, which takes a request of its own."""


class Entangled(InvalidInput):
    """Rows of separate requests would settle how one another read."""

    def __init__(self) -> None:
        super().__init__("These rows must be read one by one.")


class Shape(msgspec.Struct, omit_defaults=True):
    """How a delimited file is laid out."""

    separator: Annotated[str, msgspec.Meta(pattern=r"\A[\t;,| ]\Z")]
    header_line: Count = 0  # the line that the header ends on; 0 if there is none
    head_lines: Count = 0  # all before the first row of data
    row_names: bool = False  # each row has one field more than the header, as R writes them
    measured: list[Count] = []
    decimal: Annotated[str, msgspec.Meta(pattern=r"\A[.,?]\Z")] | None = None


class Findings(msgspec.Struct, omit_defaults=True):
    """What reading a file has settled and noticed so far. It passes from piece to piece."""

    rows: Count = 0
    shape: Shape | None = None
    sides: dict[str, Side] = {}  # the reading that each column takes, by form and name
    total: float = 0.0  # of the target, which a last row may repeat
    note: str = ""  # the first line after the data; it is a faulty row if more data follow
    sentinels: list[tuple[str, float, Count]] = []  # a column, its suspect value, and how often
    units: dict[str, str] = {}  # that are new to the model
    passed_over: list[str] = []


class Reading(msgspec.Struct, frozen=True):
    learning: bool  # False for rows to predict, whose target and weight are passed over
    kinds: Mapping[str, Kind]  # the features whose type is settled
    target: str = "y"
    ignore: frozenset[str] = frozenset()
    weight: str | None = None
    keys: Sequence[str] = ()  # the columns that name a fleet's members, whose case matters
    missing_values: Sequence[float | str] = ()
    decimal: str | None = None
    date_format: str | None = None
    columns: Sequence[str] = ()  # names for a delimited file's, in place of a header
    header: int | None = None  # the line of the header, if the user states it
    unrelated: bool = False  # the rows are separate requests: none may settle how another reads
    labels: bool = False  # a row with an id is that id's label, whatever else it carries
    only_numbers: bool = False  # `kinds` holds nothing else, so a wide row need not look there
    known: Known = Known()
    units: Mapping[str, str] = {}  # of the columns whose amounts have had one
    findings: Findings | None = None  # to be filled; a lone sample is read without
    most_cells: int = limits.TABLE_CELLS
    most_ids: int = limits.IDS_PER_REQUEST

    @property
    def first_row(self) -> int:
        return self.findings.rows + 1 if self.findings else 1

    def pass_over(self, what: str) -> None:
        if self.findings is not None:
            self.findings.passed_over.append(what)


class Batch(msgspec.Struct):
    block: Block
    single: bool = False  # the request was one object, not a list or a table
    skipped: Sequence[int] = ()  # positions, from 0, of rows left out for having no target
    ids: Sequence[str] = ()  # late-label ids, one a row of the block, or none
    row_numbers: Sequence[int] = ()  # each block row's number in messages; empty for 1, 2, 3...
    own_ids: Sequence[str] = ()  # of samples that come with their features: one a row, or none
