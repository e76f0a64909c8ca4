"""Routes that list, configure, show, move and delete models."""

import asyncio
from functools import partial
from typing import Annotated, Any
from urllib.parse import quote

from fastapi import APIRouter, Query, Request, Response
from pydantic import BaseModel, Field, TypeAdapter, create_model, field_validator

from rillfit.api import examples, schemas
from rillfit.api.access import READ_ONLY
from rillfit.api.messages import claim_of
from rillfit.api.openapi import replies, takes
from rillfit.api.queries import (
    ImportOptions,
    ListOptions,
    NoOptions,
    PlotOptions,
    SampleOptions,
    Top,
)
from rillfit.api.routing import (
    MAY_BE_EMPTY,
    IdempotencyKey,
    Key,
    Keyed,
    Models,
    Name,
    Route,
    json_body,
)
from rillfit.api.spreadsheet import samples_csv
from rillfit.errors import Forbidden, InvalidInput
from rillfit.model.settings import Settings
from rillfit.model.validation import from_json
from rillfit.reports.description import Description
from rillfit.reports.replies import Features, ModelPage, Plot, SamplePage
from rillfit.service import configuring, transferring, viewing


class WithSource(BaseModel, extra="forbid"):
    source: str | None = Field(None, alias="from", description="Replay that model's samples.")
    forget_older: bool = Field(False, description="Go on without samples that cannot be carried.")

    @field_validator("source", mode="before")
    @classmethod
    def _is_text(cls, source: object) -> object:
        if not isinstance(source, str | None):
            raise ValueError("give the name of a model, as text.")
        return source


# Only the fields: whether settings suit one another is known once they join the model's own.
_fields: dict[str, Any] = {key: (f.annotation, f) for key, f in Settings.model_fields.items()}
SettingsChange = create_model("SettingsChange", __base__=WithSource, **_fields)
SETTINGS_BODY = json_body(SettingsChange, partial(from_json, TypeAdapter(SettingsChange)))

router = APIRouter(prefix="/models", tags=["models"], route_class=Route)


@router.get("", responses=replies(examples.MODELS))
async def list_models(models: Models, query: Annotated[ListOptions, Query()]) -> ModelPage:
    return await viewing.list_models(
        models, query.search, query.offset, query.limit, query.sort, query.status
    )


@router.put("/{name}", responses=replies(examples.MODEL), openapi_extra=takes(examples.SETTINGS))
async def put_model(
    models: Models,
    name: Name,
    query: Top,
    key: Keyed,
    change: Annotated[WithSource, SETTINGS_BODY, MAY_BE_EMPTY],
) -> Description:
    """Create a model, or change the settings that are named. `from` rebuilds it."""
    named = change.model_dump(mode="json", exclude_unset=True, exclude={*WithSource.model_fields})
    if change.source is None:
        key.repeated = await configuring.configure(models, name, named, key.claim)
        return await viewing.describe(models, name, query.top)
    replayed = await configuring.rebuild(
        models, name, change.source, named, change.forget_older, key.claim
    )
    key.repeated = replayed is None
    description = await viewing.describe(models, name, query.top)
    if replayed is not None:
        description.replayed = replayed
    return description


@router.get("/{name}", responses=replies(examples.MODEL))
async def get_model(models: Models, name: Name, query: Top) -> Description:
    return await viewing.describe(models, name, query.top)


@router.delete("/{name}", responses=replies({"deleted": "houses"}))
async def delete_model(models: Models, name: Name, key: Keyed, _: NoOptions) -> schemas.Deleted:
    key.repeated = await models.delete(name, key.claim)
    return {"deleted": name}


@router.get("/{name}/metrics", response_model=schemas.Metrics, responses=replies(examples.METRICS))
async def get_metrics(models: Models, name: Name, _: NoOptions) -> object:
    """Accuracy over predictions made before learning, its history, and events."""
    return await viewing.metrics(models, name)


@router.get("/{name}/features", responses=replies(examples.FEATURES))
async def get_features(models: Models, name: Name, _: NoOptions) -> Features:
    """The names of its features and of their levels."""
    return await viewing.features(models, name)


@router.get(
    "/{name}/samples",
    response_model=SamplePage,
    responses=replies(examples.SAMPLES, {"text/csv": examples.CSV}),
)
async def get_samples(
    request: Request, models: Models, name: Name, query: Annotated[SampleOptions, Query()]
) -> SamplePage | Response:
    """Retained samples, oldest first. `Accept: text/csv` also gives CSV."""
    page = await viewing.samples(models, name, query.offset, query.limit)
    accepts_csv = "text/csv" in request.headers.get("accept", "")
    if query.format == "csv" or (not query.format and accepts_csv):
        text = await asyncio.to_thread(samples_csv, page.samples)
        headers = _download(f"{name}.csv") | {"x-total-count": str(page.total)}
        return Response(text, 200, headers, "text/csv")
    return page


@router.get("/{name}/plot", responses=replies(examples.PLOT))
async def get_plot(models: Models, name: Name, query: Annotated[PlotOptions, Query()]) -> Plot:
    """The newest samples and the fit, along one feature."""
    return await viewing.plot(models, name, query.feature or None)


@router.get("/{name}/export", response_class=Response, responses=replies(files=examples.EXPORT))
async def export_model(request: Request, models: Models, name: Name, _: NoOptions) -> Response:
    """The model and its retained samples, as one file."""
    if not request.state.may_write:
        raise Forbidden(READ_ONLY)
    file = await transferring.export(models, name)
    return Response(file, 200, _download(f"{name}.rillfit"), "application/octet-stream")


@router.post(
    "/{name}/import", responses=replies(examples.MODEL), openapi_extra=takes(files=examples.EXPORT)
)
async def import_model(
    request: Request,
    models: Models,
    name: Name,
    query: Annotated[ImportOptions, Query()],
    _: IdempotencyKey = None,
) -> Description:
    """Restore a model from an export file, or merge the file's history into it."""
    file = await request.body()
    if query.merge and query.replace:
        raise InvalidInput("An import either merges or replaces. Give one of the two.")
    # Not `Keyed`: the receipt of a merge in format 1 has a digest of this word, not of the URL.
    call = b"merge" if query.merge else b"replace" if query.replace else b"import"
    key = request.state.key = Key(await claim_of(dict(request.headers.raw), call, file))
    if query.merge:
        key.repeated = await transferring.merge(models, name, file, key.claim)
    else:
        key.repeated = await transferring.restore(models, name, file, query.replace, key.claim)
    return await viewing.describe(models, name, query.top)


def _download(file_name: str) -> dict[str, str]:
    return {"content-disposition": f"attachment; filename*=UTF-8''{quote(file_name, safe='')}"}
