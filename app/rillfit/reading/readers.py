"""The ways in: a request body, parsed JSON or a query string becomes a typed block.

The table readers load on first use: Polars and PyArrow are large, and many workers need neither.
"""

import re
from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

from rillfit.errors import InvalidInput
from rillfit.reading.assembly import require_distinct
from rillfit.reading.documents import parse_json, parse_json_lines
from rillfit.reading.lifting import lifted_batch
from rillfit.reading.reading import Batch, Reading
from rillfit.reading.records import records_batch
from rillfit.reading.uniform import FEWEST_BYTES, uniform_json
from rillfit.reading.values import shown

if TYPE_CHECKING:
    from polars import DataFrame

__all__ = ["parse_json", "read_body", "read_query", "read_records"]

_JSON = re.compile(r"|application/(x-www-form-urlencoded|(.+\+)?json)|text/(plain|json)")
_JSON_LINES = re.compile(r"application/(x-)?(ndjson|jsonl|jsonlines)")
DELIMITED = re.compile(r"(text|application)/(x-)?(csv|tsv|tab-separated-values)")
_COLUMNAR = re.compile(r"application/(vnd\.apache\.|x-)?(parquet|arrow(\.stream|\.file)?)")
_CHARSET = re.compile(r';\s*charset\s*=\s*"?([^\s";]+)', re.IGNORECASE)
_LOST_PLUS = re.compile(r"(\d{4}-\d\d-\d\d[T ]\d\d:[\d:.]+) (\d\d(?::?\d\d)?)")


def read_records(records: Sequence[object], reading: Reading) -> Batch:
    """Read parsed samples. A lone one must have its target; among several it is skipped."""
    batch = records_batch(records, reading)
    if batch.skipped and len(records) == 1:
        raise InvalidInput(
            f"Row 1: the target {shown(reading.target)} is missing. Give it a number, or"
            " leave the sample out.",
            code="bad_row",
            row=1,
        )
    return batch


def read_body(body: bytes, content_type: str, reading: Reading) -> Batch:
    media, charset = media_type(content_type)
    if DELIMITED.fullmatch(media):
        from rillfit.reading.delimited import delimited_batch

        return delimited_batch(body, charset, reading)
    if table := table_of(body, media, charset, reading):
        from rillfit.reading.tables import table_batch

        return table_batch(*table)
    parse = partial(document_of, media=media, reading=reading)
    in_lines = bool(_JSON_LINES.fullmatch(media))
    may_be_quick = len(body) >= FEWEST_BYTES and (in_lines or _JSON.fullmatch(media))
    if may_be_quick and (
        batch := uniform_json(body, in_lines, reading) or lifted_batch(body, parse, reading)
    ):
        return batch
    document = parse(body)
    if not isinstance(document, list):
        batch = read_records([document], reading)
        batch.single = True
        return batch
    batch = records_batch(document, reading)
    while document:  # freeing a long list at once would stall other threads
        del document[-1000:]
    return batch


def read_query(pairs: Sequence[tuple[str, str]], reading: Reading) -> dict[str, object]:
    """The record that the feature pairs of a query string stand for."""
    x = dict(pairs)
    if len(x) < len(pairs):
        require_distinct([name for name, _ in pairs])
    if " " in "".join(x.values()):  # an unescaped + arrives as a space
        for name, text in pairs:
            if match := _LOST_PLUS.fullmatch(text):
                x[name] = "+".join(match.groups())
    if "x" in x and "x0" in reading.kinds and "x" not in reading.kinds:
        listed = [(f"x{index}", text) for index, text in enumerate(x.pop("x").split(","))]
        return read_query([*x.items(), *listed], reading)
    return {"x": x}


def table_of(
    body: bytes, media: str, charset: str | None, reading: Reading
) -> "tuple[list[str], DataFrame, Reading] | None":
    if DELIMITED.fullmatch(media):
        from rillfit.reading.delimited import delimited_frame

        return delimited_frame(body, charset, reading)
    if reading.columns or reading.header:
        raise InvalidInput("columns= and header= are for CSV. Leave them out.")
    if _COLUMNAR.fullmatch(media):
        from rillfit.reading.columnar import columnar_frame

        return *columnar_frame(body, reading.most_cells, reading.ignore), reading
    return None


def media_type(content_type: str) -> tuple[str, str | None]:
    charset = _CHARSET.search(content_type)
    return content_type.partition(";")[0].strip().lower(), charset[1] if charset else None


def document_of(body: bytes, media: str, reading: Reading) -> object:
    if _JSON.fullmatch(media):
        return parse_json(body, reading.most_cells)
    if _JSON_LINES.fullmatch(media):
        return parse_json_lines(body, reading.most_cells, reading.first_row)
    raise InvalidInput(
        f"The Content-Type {shown(media)} cannot be read. Use application/json,"
        " application/x-ndjson, text/csv, application/vnd.apache.parquet or"
        " application/vnd.apache.arrow.stream.",
        code="unknown_format",
    )
