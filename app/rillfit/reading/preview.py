"""How the columns of a file would be read, for a person to check before anything is learned."""

from collections.abc import Callable, Collection, Sequence
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from typing_extensions import TypedDict

from rillfit.design.block import Kind
from rillfit.errors import InvalidInput, TooLarge
from rillfit.reading.assembly import dense_block, require_width
from rillfit.reading.columns.cells import Cells, Column
from rillfit.reading.columns.rule import read_column
from rillfit.reading.names import flattened
from rillfit.reading.objects.documents import document_of
from rillfit.reading.readers import charset_of, format_of
from rillfit.reading.reading import Reading
from rillfit.reading.sentinels import Sentinel, is_apart, suspected
from rillfit.reading.values import level_text, shown, tidy

if TYPE_CHECKING:
    from polars import DataFrame

EXAMPLES, EXAMPLE_ROWS, EXAMPLE_LENGTH = 3, 200, 40


class Details(TypedDict):
    type: str | None  # None if it has no value, or cannot be read as it is
    examples: list[str]
    rows: int
    missing: int
    levels: int
    ordinary: list[float]  # values that are suspected in other columns, and belong in this one


class Preview(NamedTuple):
    first_cells: Sequence[object]
    column: Column | None  # None if it cannot be read
    sentinels: list[Sentinel]

    def details(self, suspects: Collection[float]) -> Details:
        column = self.column or Column(None, [])
        values = np.asarray(column.values, float)
        texts = (_example(cell) for cell in self.first_cells if cell is not None)
        own = {value for _, value, _ in self.sentinels}
        others = sorted(set(suspects) - own) if column.kind is Kind.NUMBER else []
        return {
            "type": None if column.kind is None else column.kind.name.lower(),
            "examples": [*dict.fromkeys(filter(None, texts))][:EXAMPLES],
            "rows": len(values),
            "missing": int(np.isnan(values).sum()),
            "levels": len(column.levels),
            "ordinary": [
                value
                for value in others
                if value in values and (value == 0 or not is_apart(value, values))
            ],
        }


def read_columns(body: bytes, content_type: str, reading: Reading) -> dict[str, Preview]:
    """Of a table or of JSON rows."""
    kind = format_of(content_type, reading)
    if kind in ("json", "lines"):
        return _json_columns(document_of(body, kind == "lines", reading), reading)
    if kind == "columnar":
        from rillfit.reading.tables.columnar import columnar_frame

        return _table_columns(*columnar_frame(body, reading.most_cells, reading.ignore), reading)
    from rillfit.reading.tables.delimited import delimited_frame, delimited_names

    try:
        table = delimited_frame(body, charset_of(content_type), reading)
    except (InvalidInput, TooLarge):
        # The top of a file may be cut anywhere, and still shows the names.
        names = delimited_names(body, charset_of(content_type), reading)
        return {tidy(name): Preview((), None, []) for name in names if name}
    return _table_columns(*table)


def _table_columns(header: list[str], frame: "DataFrame", reading: Reading) -> dict[str, Preview]:
    from rillfit.reading.tables.frames import first_cells, named_columns
    from rillfit.reading.tables.series import typed_column

    return {
        name: _preview(
            name,
            first_cells(series, EXAMPLE_ROWS),
            partial(typed_column, series, range(len(series)), None, reading),
        )
        for name, series in named_columns(header, frame, reading).items()
    }


def _json_columns(document: object, reading: Reading) -> dict[str, Preview]:
    cells: dict[str, list[object]] = {}
    for row, record in enumerate(document if isinstance(document, list) else [document], 1):
        if type(record) is dict:
            flat = flattened(record, row, {"x"})
            if type(flat.get("x")) is dict:
                flat = flat["x"] | {key: cell for key, cell in flat.items() if key != "x"}
            for key, cell in flat.items():
                cells.setdefault(tidy(key), []).append(cell)
    require_width(len(cells))
    return {
        name: _preview(
            name,
            raw[:EXAMPLE_ROWS],
            partial(read_column, Cells(name, raw, range(len(raw))), None, reading),
        )
        for name, raw in cells.items()
        if name
    }


def _preview(name: str, first_cells: Sequence[object], read: Callable[[], Column]) -> Preview:
    """A column that cannot be read may yet be ignored, so it is not refused here."""
    try:
        column = read()
    except InvalidInput:
        return Preview(first_cells, None, [])
    block = dense_block({name: column}, len(column.values))
    return Preview(first_cells, column, suspected(block, ""))


def _example(cell: object) -> str:
    if isinstance(cell, dict | list):
        return shown(cell)
    return (cell.strip() if isinstance(cell, str) else level_text(cell))[:EXAMPLE_LENGTH]
