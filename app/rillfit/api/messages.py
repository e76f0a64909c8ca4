"""Requests and responses, as thin as the busiest routes need them."""

import hashlib
from collections.abc import Awaitable, Callable, Sequence
from typing import Any

import msgspec
import numpy as np

from rillfit import errors, limits
from rillfit.api.stalls import Stalled
from rillfit.errors import InvalidInput, RillfitError
from rillfit.service.futures import FutureLike
from rillfit.service.lanes import Lanes
from rillfit.service.offloading import computed
from rillfit.store.receipts import Claim

Address = tuple[str, int | None] | None
Headers = dict[bytes, bytes]
HeaderList = Sequence[tuple[bytes, bytes]]

STATUS = {
    errors.Unauthorized: 401,
    errors.Forbidden: 403,
    errors.NotFound: 404,
    Stalled: 408,
    errors.Conflict: 409,
    errors.TooLarge: 413,
    errors.InvalidInput: 422,
    errors.Unavailable: 503,
}
JSON = (b"content-type", b"application/json")
REPEATED = [(b"idempotent-replayed", b"true")]
ERROR_HEADERS = {
    401: [(b"www-authenticate", b"Bearer")],
    408: [(b"connection", b"close")],
    503: [(b"retry-after", b"1")],
}


class Answer(msgspec.Struct, gc=False):
    body: bytes
    status: int
    headers: HeaderList


class Endpoint(msgspec.Struct):
    """A route in front of the router: the way of a lone row, if it is one, and the general way."""

    queue: Callable[["Call", Lanes, FutureLike], bool]
    serve: Callable[["Call", Lanes], Awaitable[Answer]]


class Call(msgspec.Struct, gc=False):
    """A request. The gateway fills in what has a default."""

    path: str
    query: bytes
    headers: Headers
    server: Address  # where it came in
    arrived: float
    route: str = "other"  # as it is counted
    endpoint: Endpoint | None = None
    name: str = ""  # of the model, if it has an endpoint
    may_write: bool = False
    body: bytes = b""


def _as_list(array: np.ndarray[Any, Any] | np.generic) -> object:
    return array.tolist()


to_json = msgspec.json.Encoder(enc_hook=_as_list).encode


def json_answer(body: bytes, status: int = 200, headers: HeaderList = ()) -> Answer:
    return Answer(body, status, (JSON, (b"content-length", b"%d" % len(body)), *headers))


def error_answer(status: int, detail: str, headers: HeaderList = (), **fields: object) -> Answer:
    reply = {name: _encodable(value) for name, value in {"detail": detail, **fields}.items()}
    return json_answer(to_json(reply), status, headers)


def _encodable(value: object) -> object:
    return value.encode(errors="backslashreplace").decode() if isinstance(value, str) else value


def refusal(error: RillfitError) -> Answer:
    status = next(code for kind, code in STATUS.items() if isinstance(error, kind))
    return error_answer(
        status, str(error), ERROR_HEADERS.get(status, ()), code=error.code, **error.fields
    )


async def claim_of(headers: Headers, query: bytes, body: bytes) -> Claim | None:
    if b"idempotency-key" not in headers:
        return None
    return await computed((len(body),), small_claim, headers, query, body)


def small_claim(headers: Headers, query: bytes, body: bytes) -> Claim | None:
    key = headers.get(b"idempotency-key")
    if key is None:
        return None
    if not 0 < len(key) <= limits.NAME_LENGTH:
        raise InvalidInput(
            f"An Idempotency-Key has 1 to {limits.NAME_LENGTH} characters.", "bad_key"
        )
    digest = hashlib.sha256(query + b"\n")
    digest.update(body)
    return Claim(key.decode("latin-1"), digest.hexdigest()[:16])
