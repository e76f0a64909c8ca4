"""Reading a request's body, within its own limit and a bound on all that a worker holds."""

import asyncio
import gzip
import io
import zlib
from dataclasses import dataclass

from starlette.types import Receive

from rillfit import limits
from rillfit.api.messages import Headers
from rillfit.api.stalls import Stalled, StallWatch
from rillfit.errors import InvalidInput, TooLarge, Unavailable

INFLATED_AT_ONCE = 4 * limits.MIB


@dataclass(slots=True)
class Load:
    """What a worker holds: its open requests, and the bytes of their bodies."""

    stalls: StallWatch
    requests: int = 0
    size: int = 0


class Intake:
    __slots__ = ("_held", "_load", "_receive")

    def __init__(self, receive: Receive, load: Load) -> None:
        self._receive, self._load, self._held = receive, load, 0

    async def read(self, headers: Headers, limit: int) -> bytes:
        announced = int(headers.get(b"content-length", 0))
        if announced > limit:
            raise _too_large(limit)
        body = await self._received(limit)
        # Some servers drop the body of a request that offers an upgrade. It is not an empty one.
        dropped = not self._held and b"upgrade" in headers and b"transfer-encoding" in headers
        if dropped or self._held < announced:
            raise InvalidInput(
                "The request announced a body that did not arrive whole. Send it again, as"
                " HTTP/1.1 with no Upgrade header.",
                "cut_short",
            )
        if b"content-encoding" in headers:
            return await self._decoded(body, headers[b"content-encoding"].lower(), limit)
        return body

    def release(self) -> None:
        self._load.size -= self._held
        self._held = 0

    async def _received(self, limit: int) -> bytes:
        body = io.BytesIO()  # it grows in place, and hands over its bytes without a copy
        stalls, reader = self._load.stalls, asyncio.current_task()
        assert reader
        stalls.begin(reader)
        try:
            while True:
                message = await self._receive()
                if message["type"] == "http.disconnect":
                    raise InvalidInput("The body was cut short. Send it again.", "cut_short")
                size = body.write(self._hold(message.get("body", b""), limit))
                if not message.get("more_body"):
                    return body.getvalue()
                stalls.credit(reader, size)
        except asyncio.CancelledError:
            if stalls.has_cancelled(reader) and not reader.uncancel():
                raise Stalled from None
            raise
        finally:
            stalls.end(reader)

    def _hold(self, chunk: bytes, limit: int) -> bytes:
        self._held += len(chunk)
        self._load.size += len(chunk)
        if self._held > limit:
            raise _too_large(limit)
        # Small requests pass, so that uploads cannot starve predictions.
        if self._load.size > limits.QUEUED_BYTES and self._held > limits.SMALL_BODY_BYTES:
            raise Unavailable(
                "Too many uploads are waiting. Nothing was stored; try again.", "overloaded"
            )
        return chunk

    async def _decoded(self, body: bytes, encoding: bytes, limit: int) -> bytes:
        if encoding == b"identity":
            return body
        if encoding != b"gzip":
            raise InvalidInput("Content-Encoding may be gzip, or else left out.", "unknown_format")
        self.release()  # from here on, the inflated size is what counts
        inflated = io.BytesIO()
        try:
            with gzip.GzipFile(fileobj=io.BytesIO(body)) as file:
                while chunk := await asyncio.to_thread(file.read, INFLATED_AT_ONCE):
                    inflated.write(self._hold(chunk, limit))
        except (OSError, EOFError, zlib.error):
            raise InvalidInput(
                "The body is not whole gzip data. Send it again.", "bad_file"
            ) from None
        return inflated.getvalue()


def _too_large(limit: int) -> TooLarge:
    return TooLarge(
        f"This route takes a body of at most {limit // limits.MIB} MiB, once decompressed."
        " Send less; samples can go to /observe in pieces, as `rillfit feed` sends them.",
        limit=limit,
    )
