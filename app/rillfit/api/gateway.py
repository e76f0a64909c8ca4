"""The one way in: access, limits, refusals and counts, around a handler or the router."""

import logging
import re
from contextlib import AbstractAsyncContextManager, nullcontext
from time import perf_counter

from starlette.applications import Starlette
from starlette.types import Message, Receive, Scope, Send

from rillfit import limits
from rillfit.api.access import READ_ONLY, Access
from rillfit.api.headroom import Headroom, memory_to_read
from rillfit.api.intake import Intake, Load
from rillfit.api.messages import Answer, Headers, error_answer, refusal
from rillfit.api.stalls import StallWatch
from rillfit.api.streaming import HANDLERS, Call
from rillfit.api.telemetry import count_request
from rillfit.config import Config
from rillfit.errors import Forbidden, InvalidInput, RillfitError, Unavailable

log = logging.getLogger(__name__)

STREAMING_PATH = re.compile(r"(?:/models/([^/]+))?/(observe|predict)")
IMPORT_PATH = re.compile(r"/models/[^/]+/import")
SLASH_IN_NAME = re.compile(rb"/models(/[^/]*)?%2f", re.IGNORECASE)
NO_SNIFFING = (b"x-content-type-options", b"nosniff")
FAULT = error_answer(500, "The service failed. Its log has the cause.", code="fault")


class Gateway:
    def __init__(self, router: Starlette, config: Config) -> None:
        self._router, self._access = router, Access(config)
        self._queued_requests = config.queued_requests
        self._load = Load(StallWatch(config.stall_seconds))
        self._headroom = Headroom(config.reading_memory, config.workers)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._router(scope, receive, send)
            return
        if scope["method"] == "HEAD":  # the server keeps its own scope, and leaves the body out
            scope = {**scope, "method": "GET"}
        if prefix := scope.get("root_path"):
            scope = {**scope, "path": scope["path"].removeprefix(prefix) or "/", "root_path": ""}
        started, intake = perf_counter(), Intake(receive, self._load)
        match = STREAMING_PATH.fullmatch(scope["path"])
        self._load.requests += 1
        try:
            headers: Headers = dict(scope["headers"])
            may_write = self._admit(scope, headers)
            if match and (handler := HANDLERS.get((scope["method"], match[2]))):
                posted = scope["method"] == "POST"
                body = await intake.read(headers, limits.BODY_BYTES) if posted else b""
                lanes, name = self._router.state.lanes, match[1] or "default"
                call = Call(lanes, name, scope["query_string"], headers, body, may_write)
                if len(body) <= limits.SMALL_BODY_BYTES:
                    answer = await handler(call)
                else:
                    async with self._room_for(body, headers):
                        answer = await handler(call)
            else:
                if not may_write and scope["method"] != "GET":
                    raise Forbidden(READ_ONLY)
                body = await intake.read(headers, _body_limit(scope["path"]))
                scope["state"] = {"body": body, "may_write": may_write}
                async with self._room_for(body, headers):
                    answer = await self._routed(scope, receive)
        except RillfitError as error:
            answer = refusal(error)
        except Exception:
            log.exception("A request to %r failed", scope["path"])
            answer = FAULT
        finally:
            self._load.requests -= 1
            intake.release()
        route = match[2] if match else getattr(scope.get("route"), "name", None) or "other"
        count_request(route, answer.status, perf_counter() - started)
        await send(
            {"type": "http.response.start", "status": answer.status, "headers": answer.headers}
        )
        await send({"type": "http.response.body", "body": answer.body})

    def _admit(self, scope: Scope, headers: Headers) -> bool:
        """Whether the caller may write; raises if the request is not served at all."""
        self._access.check_address(scope.get("server"))
        may_write = self._access.may_write(scope["path"], headers)
        if self._load.requests > self._queued_requests:
            raise Unavailable(
                "Too many requests are waiting. Nothing was stored; try again.", "overloaded"
            )
        if SLASH_IN_NAME.search(scope.get("raw_path") or b""):
            raise InvalidInput("A model's name cannot hold a slash. Choose another.", "bad_name")
        return may_write

    def _room_for(self, body: bytes, headers: Headers) -> AbstractAsyncContextManager[None]:
        """Small bodies never wait, so that uploads cannot starve other requests."""
        if len(body) <= limits.SMALL_BODY_BYTES:
            return nullcontext()
        return self._headroom.taken(memory_to_read(body, headers.get(b"content-type", b"")))

    async def _routed(self, scope: Scope, receive: Receive) -> Answer:
        """The response is gathered whole, so that a route that raises has sent nothing."""
        messages: list[Message] = []

        async def gather(message: Message) -> None:
            messages.append(message)

        await self._router(scope, receive, gather)
        start, *parts = messages
        body = b"".join([part.get("body", b"") for part in parts])
        return Answer(body, start["status"], [*start["headers"], NO_SNIFFING])


def _body_limit(path: str) -> int:
    if IMPORT_PATH.fullmatch(path):
        return limits.IMPORT_BYTES
    return limits.BODY_BYTES if path == "/columns" else limits.OPTIONS_BYTES
