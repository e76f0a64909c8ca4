"""The ways in: a request body, parsed JSON or a query string becomes a typed block.

The table readers load on first use: Polars and PyArrow are large, and many workers need neither.
"""

import re
from collections.abc import Sequence
from typing import Literal

from rillfit.errors import InvalidInput
from rillfit.reading.assembly import require_distinct
from rillfit.reading.objects.documents import document_of
from rillfit.reading.objects.records import records_batch
from rillfit.reading.quick.lifting import lifted_batch
from rillfit.reading.quick.uniform import FEWEST_BYTES, uniform_json
from rillfit.reading.reading import Batch, Reading
from rillfit.reading.values import shown

Format = Literal["json", "lines", "delimited", "columnar"]

_MEDIA_TYPES: dict[Format, re.Pattern[str]] = {
    "json": re.compile(r"|application/(x-www-form-urlencoded|(.+\+)?json)|text/(plain|json)"),
    "lines": re.compile(r"application/(x-)?(ndjson|jsonl|jsonlines)"),
    "delimited": re.compile(r"(text|application)/(x-)?(csv|tsv|tab-separated-values)"),
    "columnar": re.compile(r"application/(vnd\.apache\.|x-)?(parquet|arrow(\.stream|\.file)?)"),
}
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
    match format_of(content_type, reading):
        case "delimited":
            from rillfit.reading.tables.delimited import delimited_batch

            return delimited_batch(body, charset_of(content_type), reading)
        case "columnar":
            from rillfit.reading.tables.columnar import columnar_frame
            from rillfit.reading.tables.frames import table_batch

            return table_batch(*columnar_frame(body, reading.most_cells, reading.ignore), reading)
        case other:
            return _json_batch(body, other == "lines", reading)


def _json_batch(body: bytes, in_lines: bool, reading: Reading) -> Batch:
    for quick_reader in (uniform_json, lifted_batch) if len(body) >= FEWEST_BYTES else ():
        if batch := quick_reader(body, in_lines, reading):
            return batch
    document = document_of(body, in_lines, reading)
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


def format_of(content_type: str, reading: Reading) -> Format:
    media = content_type.partition(";")[0].strip().lower()
    found = next((name for name, pattern in _MEDIA_TYPES.items() if pattern.fullmatch(media)), None)
    if found != "delimited" and (reading.columns or reading.header):
        raise InvalidInput("columns= and header= are for CSV. Leave them out.")
    if not found:
        raise InvalidInput(
            f"The Content-Type {shown(media)} cannot be read. Use application/json,"
            " application/x-ndjson, text/csv, application/vnd.apache.parquet or"
            " application/vnd.apache.arrow.stream.",
            code="unknown_format",
        )
    return found


def charset_of(content_type: str) -> str | None:
    charset = _CHARSET.search(content_type)
    return charset[1] if charset else None
