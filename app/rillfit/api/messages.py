"""Requests and responses, as thin as the busiest routes need them."""

import asyncio
import gzip
import hashlib
import io
import zlib
from collections.abc import Sequence
from typing import Any
from urllib.parse import parse_qsl

import msgspec
import numpy as np
from starlette.responses import Response
from starlette.types import Receive

from rillfit import errors, limits
from rillfit.errors import InvalidInput, RillfitError, TooLarge
from rillfit.service.replica import computed
from rillfit.store.log import Claim

Headers = dict[bytes, bytes]
HeaderList = Sequence[tuple[bytes, bytes]]

STATUS = {
    errors.Unauthorized: 401,
    errors.Forbidden: 403,
    errors.NotFound: 404,
    errors.Conflict: 409,
    errors.TooLarge: 413,
    errors.InvalidInput: 422,
    errors.Unavailable: 503,
}
ERROR_HEADERS = {401: [(b"www-authenticate", b"Bearer")], 503: [(b"retry-after", b"1")]}


class Answer(msgspec.Struct, gc=False):
    body: bytes
    status: int = 200
    headers: HeaderList = ()


def _as_list(array: np.ndarray[Any, Any] | np.generic) -> object:
    return array.tolist()


to_json = msgspec.json.Encoder(enc_hook=_as_list).encode


def refusal(error: RillfitError) -> Answer:
    status = next(code for kind, code in STATUS.items() if isinstance(error, kind))
    detail = str(error).encode(errors="backslashreplace").decode()
    return Answer(to_json({"detail": detail}), status, ERROR_HEADERS.get(status, ()))


def json_response(content: object) -> Response:
    """A number that is not finite goes out as null."""
    return Response(to_json(content), media_type="application/json")


def query_pairs(query: bytes) -> list[tuple[str, str]]:
    try:
        return parse_qsl(query.decode(), keep_blank_values=True, errors="strict")
    except UnicodeError:
        raise InvalidInput("The query string is not UTF-8. Percent-encode it as UTF-8.") from None


async def claim_of(headers: Headers, query: bytes, body: bytes) -> Claim | None:
    key = headers.get(b"idempotency-key")
    if key is None:
        return None
    if not 0 < len(key) <= limits.NAME_LENGTH:
        raise InvalidInput(f"An Idempotency-Key has 1 to {limits.NAME_LENGTH} characters.")
    digest = hashlib.sha256(query + b"\n")
    await computed(len(body) * 1e-9, digest.update, body)
    return Claim(key.decode("latin-1"), digest.hexdigest()[:16])


class Intake:
    """Reads bodies, within a bound on all that a worker holds at once."""

    __slots__ = ("held",)
    total = 0

    def __init__(self) -> None:
        self.held = 0

    async def read(self, receive: Receive, headers: Headers, limit: int) -> bytes:
        if int(headers.get(b"content-length", 0)) > limit:
            raise _too_large(limit)
        chunks: list[bytes] = []
        while True:
            message = await receive()
            if message["type"] == "http.disconnect":
                raise InvalidInput("The body was cut short. Send it again.")
            chunks.append(message.get("body", b""))
            self._hold(len(chunks[-1]))
            if self.held > limit:
                raise _too_large(limit)
            if not message.get("more_body"):
                break
        body = (
            chunks[0] if len(chunks) == 1 else await computed(self.held * 5e-10, b"".join, chunks)
        )
        encoding = headers.get(b"content-encoding", b"identity")
        if encoding != b"identity":
            body = await asyncio.to_thread(_inflated, body, encoding.lower(), limit)
            self._hold(len(body))
        return body

    def release(self) -> None:
        Intake.total -= self.held

    def _hold(self, size: int) -> None:
        self.held += size
        Intake.total += size
        # Small requests pass, so that uploads cannot starve predictions.
        if Intake.total > limits.QUEUED_BYTES and self.held > limits.SMALL_BODY_BYTES:
            raise errors.Unavailable("Too many uploads are waiting. Nothing was stored; try again.")


def _inflated(body: bytes, encoding: bytes, limit: int) -> bytes:
    if encoding != b"gzip":
        raise InvalidInput("Content-Encoding may be gzip, or else left out.")
    try:
        with gzip.GzipFile(fileobj=io.BytesIO(body)) as file:
            inflated = file.read(limit + 1)
    except (OSError, EOFError, zlib.error):
        raise InvalidInput("The body is not whole gzip data. Send it again.") from None
    if len(inflated) > limit:
        raise _too_large(limit)
    return inflated


def _too_large(limit: int) -> TooLarge:
    return TooLarge(
        f"The body is over {limit // limits.MIB} MiB, once decompressed. Send it in pieces, as"
        " `rillfit feed` does."
    )
