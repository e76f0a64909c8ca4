"""How a FastAPI route gets its models, its model's name and its body, and sends its reply."""

from collections.abc import Awaitable, Callable, Coroutine
from dataclasses import dataclass
from functools import wraps
from typing import Annotated, Any

from fastapi import APIRouter, Body, Depends, Header, Path, Request, Response
from fastapi.routing import APIRoute
from pydantic import PlainValidator

from rillfit.api.messages import REPEATED, claim_of, to_json
from rillfit.errors import InvalidInput
from rillfit.reading.objects.documents import parse_json
from rillfit.service.lanes import Lanes
from rillfit.store.receipts import Claim

Name = Annotated[str, Path(examples=["houses"])]
IdempotencyKey = Annotated[
    str | None, Header(alias="Idempotency-Key", description="A repeat under it changes nothing.")
]
MAY_BE_EMPTY = Body(default_factory=bytes, validate_default=True)


class _ReadRequest(Request):
    """The gateway has read the body. It stays bytes whatever the Content-Type, as curl's lies."""

    async def body(self) -> bytes:
        return bytes(self.state.body)

    json = body


class Route(APIRoute):
    """Replies are encoded by msgspec, which is quicker on large ones, and sends NaN as null."""

    def __init__(self, path: str, endpoint: Callable[..., Awaitable[Any]], **options: Any) -> None:
        @wraps(endpoint)
        async def encoded(**arguments: object) -> Response:
            reply = await endpoint(**arguments)
            if isinstance(reply, Response):
                return reply
            return Response(to_json(reply), media_type="application/json")

        super().__init__(path, encoded, **options)

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def handle_read(request: Request) -> Response:
            response = await handle(_ReadRequest(request.scope, request.receive))
            if (key := getattr(request.state, "key", None)) and key.repeated:
                response.raw_headers += REPEATED
            return response

        return handle_read


def json_body(kind: object, validate: Callable[[dict[str, Any]], object]) -> PlainValidator:
    """Annotates a body. FastAPI's own validation would take `true` for 1."""

    def parse(body: bytes) -> object:
        document = parse_json(body) if body.strip() else {}
        if not isinstance(document, dict):
            raise InvalidInput("The body must be a JSON object, or empty.")
        return validate(document)

    return PlainValidator(parse, json_schema_input_type=kind)


@dataclass
class Key:
    """A write's idempotency key. The route says whether it proved to be a repeat."""

    claim: Claim | None
    repeated: bool = False


async def _key(request: Request, _: IdempotencyKey = None) -> object:
    call = f"{request.method} {request.url.path.rpartition('/')[2]}?{request.url.query}".encode()
    request.state.key = Key(await claim_of(dict(request.headers.raw), call, await request.body()))
    return request.state.key


async def _lanes(request: Request) -> object:
    return request.app.state.lanes


async def _name_or_default(request: Request) -> object:
    return request.path_params.get("name", "default")


async def _name_in_path(name: Name) -> None:
    """Declares the parameter, which the same routes lack at the root."""


Models = Annotated[Lanes, Depends(_lanes)]
Keyed = Annotated[Key, Depends(_key)]
NameOrDefault = Annotated[str, Depends(_name_or_default)]


def for_each_model(routes: APIRouter) -> APIRouter:
    """The routes under /models/{name}, and at the root for the model `default`."""
    both = APIRouter()
    both.include_router(routes)
    both.include_router(routes, prefix="/models/{name}", dependencies=[Depends(_name_in_path)])
    return both
