"""Routes that correct and erase samples."""

from functools import partial
from typing import Annotated, Any, Self

from fastapi import APIRouter
from pydantic import BaseModel, Field, PlainValidator, TypeAdapter, model_validator
from typing_extensions import TypedDict

from rillfit.api.openapi import replies, takes
from rillfit.api.queries import NoOptions
from rillfit.api.routing import (
    MAY_BE_EMPTY,
    Keyed,
    Models,
    NameOrDefault,
    Route,
    for_each_model,
    json_body,
)
from rillfit.errors import InvalidInput
from rillfit.model import choosing
from rillfit.model.matching import matching
from rillfit.model.validation import from_json
from rillfit.reading.objects.documents import parse_json
from rillfit.service import amending

Number = Annotated[int, Field(ge=1, le=2**53)]
Id = str | int
Cell = float | int | str | bool | None
Cells = Annotated[list[Cell], Field(min_length=1)]


class Correction(BaseModel, extra="forbid"):
    """A sample, by `n` or by `id`, and what it should have been."""

    n: Number | None = None
    id: Id | None = None
    x: dict[str, Any] | list[Any] | float = Field({}, description="All of its features.")
    y: float | str | bool = 0.0
    weight: float | str = 1.0

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        if (self.n is None) == (self.id is None):
            raise ValueError('name the sample by either "n" or "id"')
        if not self.model_fields_set - {"n", "id"}:
            raise ValueError('give the right "y", "x" or "weight"')
        return self

    def chosen(self) -> choosing.Correction:
        changes = self.model_dump(exclude_unset=True, exclude={"n", "id"})
        return choosing.Correction(self.n, None if self.id is None else _text(self.id), changes)


class Span(BaseModel, extra="forbid"):
    """Both ends are included."""

    first: Number = Field(alias="from")
    last: Number = Field(alias="to")

    @model_validator(mode="after")
    def _is_in_order(self) -> Self:
        if self.first > self.last:
            raise ValueError('"from" must not be above "to"')
        return self


class Forgetting(BaseModel, extra="forbid"):
    """One of the three."""

    n: list[Number | Span] | Number | Span | None = None
    id: list[Id] | Id | None = None
    where: dict[str, Cell | Cells] | None = Field(
        None, min_length=1, description="A value, or any of a list, for each of these columns."
    )

    @model_validator(mode="after")
    def _has_one_way(self) -> Self:
        if [self.n, self.id, self.where].count(None) != 2:
            raise ValueError('choose the samples by one of "n", "id" and "where"')
        return self


class Corrected(TypedDict):
    corrected: int
    n: int


class Forgotten(TypedDict):
    removed: int
    pending: Annotated[int, Field(description="Rows removed that were waiting for their labels.")]
    unexamined: Annotated[int, Field(description="Samples too old for `where` to look at.")]
    n: int


_correction = TypeAdapter(Correction)


def _corrections(body: bytes) -> list[choosing.Correction]:
    document = parse_json(body) if body.strip() else []
    corrections = []
    for row, item in enumerate(_listed(document), 1):
        try:
            if not isinstance(item, dict):
                raise InvalidInput('it must be an object, such as {"n": 17, "y": 150}')
            corrections.append(from_json(_correction, item).chosen())
        except InvalidInput as fault:
            raise InvalidInput(f"Correction {row}: {fault}", code="bad_row", row=row) from None
    if not corrections:
        raise InvalidInput('Send a correction, such as {"n": 17, "y": 150}, or a list of them.')
    return corrections


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _text(label: Id) -> str:
    return str(label).strip()


CORRECTIONS = PlainValidator(_corrections, json_schema_input_type=Correction | list[Correction])
FORGETTING = json_body(Forgetting, partial(from_json, TypeAdapter(Forgetting)))

routes = APIRouter(tags=["corrections"], route_class=Route)


@routes.post(
    "/correct",
    response_model=Corrected,
    responses=replies({"corrected": 1, "n": 500}),
    openapi_extra=takes({"n": 1, "y": 150}),
)
async def correct(
    models: Models,
    name: NameOrDefault,
    key: Keyed,
    corrections: Annotated[Any, CORRECTIONS, MAY_BE_EMPTY],
    _: NoOptions,
) -> object:
    """Make the model what it would be if these samples had been sent so."""
    reply, key.repeated = await amending.correct(models, name, key.claim, corrections)
    return reply


@routes.post(
    "/forget",
    response_model=Forgotten,
    responses=replies({"removed": 1, "pending": 0, "unexamined": 0, "n": 499}),
    openapi_extra=takes({"n": [2]}),
)
async def forget(
    models: Models,
    name: NameOrDefault,
    key: Keyed,
    chosen: Annotated[Forgetting, FORGETTING, MAY_BE_EMPTY],
    _: NoOptions,
) -> object:
    """Make the model what it would be if these samples had never been sent, and erase them."""
    if chosen.where:
        test = matching({column: _listed(v) for column, v in chosen.where.items()})
        forgetting = amending.erase(models, name, key.claim, test)
    elif chosen.id is not None:
        forgetting = amending.forget_ids(models, name, key.claim, [*map(_text, _listed(chosen.id))])
    else:
        spans = [(n.first, n.last) if isinstance(n, Span) else (n, n) for n in _listed(chosen.n)]
        forgetting = amending.forget(models, name, key.claim, spans)
    reply, key.repeated = await forgetting
    return reply


router = for_each_model(routes)
