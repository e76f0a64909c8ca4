"""Routes that list, configure, show, move and delete models."""

import asyncio
from typing import Annotated, Literal
from urllib.parse import quote

from fastapi import APIRouter, Path, Query, Request, Response

from rillfit.api import examples, schemas
from rillfit.api.access import READ_ONLY
from rillfit.api.messages import claim_of, json_response
from rillfit.api.openapi import IDEMPOTENCY_KEY, files, json_body, json_reply, operation
from rillfit.api.spreadsheet import samples_csv
from rillfit.errors import Forbidden, InvalidInput
from rillfit.reports.replies import Description, ModelPage, Plot, SamplePage
from rillfit.service import configuring, transferring, viewing

Name = Annotated[str, Path(examples=["houses"])]
Top = Annotated[
    int | None, Query(ge=1, le=10**9, description="Only this many of the weightiest columns.")
]
Offset = Annotated[int, Query(ge=0, le=10**12)]

DESCRIBED = json_reply(Description, example=examples.MODEL)
EXPORT = files({"application/octet-stream": "(an export file)"})
SETTINGS = json_body(schemas.SettingsBody, examples.SETTINGS)

router = APIRouter(prefix="/models", tags=["models"])


@router.get("", openapi_extra=operation(json_reply(ModelPage, example=examples.MODELS)))
async def list_models(
    request: Request,
    search: Annotated[str, Query(description="Part of the name, in any letter case.")] = "",
    offset: Offset = 0,
    limit: Annotated[int, Query(ge=1, le=1000)] = 50,
) -> Response:
    return json_response(await viewing.list_models(request.state.lanes, search, offset, limit))


@router.put("/{name}", openapi_extra=operation(DESCRIBED, SETTINGS))
async def put_model(request: Request, name: Name, top: Top = None) -> Response:
    """Create a model, or change the settings that are named. `from` rebuilds it."""
    lanes, changes = request.state.lanes, schemas.json_object(request.state.body)
    source = changes.pop("from", None)
    if source is None:
        await configuring.configure(lanes, name, changes)
        return json_response(await viewing.describe(lanes, name, top))
    if not isinstance(source, str):
        raise InvalidInput("from: give the name of a model, as text.")
    replayed = await configuring.rebuild(lanes, name, source, changes)
    description = await viewing.describe(lanes, name, top)
    description.replayed = replayed
    return json_response(description)


@router.get("/{name}", openapi_extra=operation(DESCRIBED))
async def get_model(request: Request, name: Name, top: Top = None) -> Response:
    return json_response(await viewing.describe(request.state.lanes, name, top))


@router.delete(
    "/{name}", openapi_extra=operation(json_reply(schemas.Deleted, example={"deleted": "houses"}))
)
async def delete_model(request: Request, name: Name) -> Response:
    await request.state.lanes.delete(name)
    return json_response({"deleted": name})


@router.get(
    "/{name}/metrics",
    openapi_extra=operation(json_reply(schemas.Metrics, example=examples.METRICS)),
)
async def get_metrics(request: Request, name: Name) -> Response:
    """Accuracy over predictions made before learning, its history, and events."""
    return json_response(await viewing.metrics(request.state.lanes, name))


@router.get(
    "/{name}/samples",
    openapi_extra=operation(
        json_reply(SamplePage, example=examples.SAMPLES) | files({"text/csv": examples.CSV})
    ),
)
async def get_samples(
    request: Request,
    name: Name,
    offset: Offset = 0,
    limit: Annotated[int, Query(ge=1, le=100_000)] = 1000,
    format: Literal["json", "csv"] | None = None,
) -> Response:
    """Retained samples, oldest first. `Accept: text/csv` also gives CSV."""
    page = await viewing.samples(request.state.lanes, name, offset, limit)
    if format == "csv" or (not format and "text/csv" in request.headers.get("accept", "")):
        headers = _download(f"{name}.csv") | {"x-total-count": str(page.total)}
        return Response(
            await asyncio.to_thread(samples_csv, page.samples), 200, headers, "text/csv"
        )
    return json_response(page)


@router.get("/{name}/plot", openapi_extra=operation(json_reply(Plot, example=examples.PLOT)))
async def get_plot(request: Request, name: Name, feature: str | None = None) -> Response:
    """The newest samples and the fit, along one feature."""
    return json_response(await viewing.plot(request.state.lanes, name, feature or None))


@router.get("/{name}/export", openapi_extra=operation(EXPORT))
async def export_model(request: Request, name: Name) -> Response:
    """The model and its retained samples, as one file."""
    if not request.state.may_write:
        raise Forbidden(READ_ONLY)
    file = await transferring.export(request.state.lanes, name)
    return Response(file, 200, _download(f"{name}.rillfit"), "application/octet-stream")


@router.post(
    "/{name}/import", openapi_extra=operation(DESCRIBED, EXPORT, parameters=[IDEMPOTENCY_KEY])
)
async def import_model(
    request: Request,
    name: Name,
    merge: Annotated[bool, Query(description="Add the file's history to the model's.")] = False,
    replace: Annotated[bool, Query(description="Overwrite a model that has samples.")] = False,
    top: Top = None,
) -> Response:
    """Restore a model from an export file, or merge the file's history into it."""
    lanes, file = request.state.lanes, request.state.body
    if merge and replace:
        raise InvalidInput("An import either merges or replaces. Give one of the two.")
    if merge:
        claim = await claim_of(dict(request.headers.raw), b"merge", file)
        await transferring.merge(lanes, name, file, claim)
    else:
        await transferring.restore(lanes, name, file, replace)
    return json_response(await viewing.describe(lanes, name, top))


def _download(file_name: str) -> dict[str, str]:
    return {"content-disposition": f"attachment; filename*=UTF-8''{quote(file_name, safe='')}"}
