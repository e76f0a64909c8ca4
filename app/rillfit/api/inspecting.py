"""Routes for a program that uploads: how a file would be read, and whether a write arrived."""

import asyncio
from collections import Counter
from typing import Annotated, NotRequired

from fastapi import APIRouter, Query, Request
from pydantic import Field
from typing_extensions import TypedDict

from rillfit import limits
from rillfit.api import examples
from rillfit.api.openapi import replies, takes
from rillfit.api.queries import FileOptions, RouteOptions
from rillfit.api.routing import Models, Name, Route
from rillfit.errors import NotFound
from rillfit.reading.preview import Details, read_columns
from rillfit.reading.reading import Findings, Reading
from rillfit.reading.sentinels import MOST

router = APIRouter(route_class=Route)


class ColumnOptions(FileOptions):
    details: bool = Field(False, description="Add each column's type and first values.")


class ReceiptOptions(RouteOptions):
    key: str = Field(min_length=1, max_length=limits.NAME_LENGTH, examples=["ride-7"])


class Sentinel(TypedDict):
    column: str
    value: float
    count: int


class Columns(TypedDict):
    columns: list[str]
    sentinels: NotRequired[list[Sentinel]]
    passed_over: NotRequired[list[str]]
    details: NotRequired[dict[str, Details]]


class Receipt(TypedDict):
    n: int
    samples: int


@router.post(
    "/columns",
    tags=["service"],
    responses=replies(examples.COLUMNS),
    openapi_extra=takes(files=examples.TABLES),
)
async def columns(request: Request, options: Annotated[ColumnOptions, Query()]) -> Columns:
    """A table's column names and suspected sentinels, as /observe finds them. Nothing is stored."""
    content_type = request.headers.get("content-type", "")
    return await asyncio.to_thread(_columns, await request.body(), content_type, options)


def _columns(body: bytes, content_type: str, options: ColumnOptions) -> Columns:
    findings = Findings()
    reading = Reading(
        learning=False,
        kinds={},
        target=options.target or "y",
        decimal=options.decimal,
        date_format=options.date_format,
        columns=options.names(),
        header=options.header,
        findings=findings,
    )
    found = read_columns(body, content_type, reading)
    reply: Columns = {"columns": list(found)}
    sentinels = [sentinel for preview in found.values() for sentinel in preview.sentinels]
    for name, value, count in sentinels:
        reply.setdefault("sentinels", []).append({"column": name, "value": value, "count": count})
    if findings.passed_over:
        reply["passed_over"] = findings.passed_over
    if options.details:
        counts = Counter(value for _, value, _ in sentinels)
        suspects = [value for value, _ in counts.most_common(MOST)]
        reply["details"] = {name: preview.details(suspects) for name, preview in found.items()}
    return reply


@router.get("/models/{name}/receipt", tags=["models"], responses=replies({"n": 7, "samples": 2}))
async def receipt(models: Models, name: Name, query: Annotated[ReceiptOptions, Query()]) -> Receipt:
    """Whether the write under an Idempotency-Key was stored. Its `samples` end at `n`."""
    as_header = query.key.encode().decode("latin-1")
    found = await models.log(name).receipt(as_header)
    if not found:
        raise NotFound("The model has stored no write under this key in a day.", "no_receipt")
    return {"n": found.n, "samples": found.samples}
