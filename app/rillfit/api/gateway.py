"""The one way in: access, limits, refusals and counts, around a handler or the router."""

import logging
import re
from contextlib import AbstractAsyncContextManager, nullcontext
from functools import cached_property, partial
from time import monotonic
from typing import cast

from starlette.applications import Starlette
from starlette.types import Message, Receive, Scope, Send

from rillfit import limits
from rillfit.api.access import READ_ONLY, Access
from rillfit.api.headroom import Headroom, memory_to_read
from rillfit.api.intake import Intake, Load
from rillfit.api.messages import Address, Answer, Call, Handler, Headers, error_answer, refusal
from rillfit.api.stalls import StallWatch
from rillfit.api.streaming import HANDLERS
from rillfit.api.telemetry import TALLY
from rillfit.config import Config
from rillfit.errors import Forbidden, InvalidInput, RillfitError, Unavailable
from rillfit.service.lanes import Lanes

log = logging.getLogger(__name__)

STREAMING_PATH = re.compile(r"(?:/models/([^/]+))?/(observe|predict)")
IMPORT_PATH = re.compile(r"/models/[^/]+/import")
SLASH_IN_NAME = re.compile(rb"/models(/[^/]*)?%2f", re.IGNORECASE)
NO_SNIFFING = (b"x-content-type-options", b"nosniff")
FAULT = error_answer(500, "The service failed. Its log has the cause.", code="fault")


class Gateway:
    """An ASGI application. A server that holds a whole request may call `answer` instead."""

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
        target = scope["method"], scope["path"], scope["query_string"]
        call = self.call_of(*target, dict(scope["headers"]), scope.get("server"))
        answer = await self.answer(call, partial(self._read_and_handle, scope, receive))
        await send(
            {"type": "http.response.start", "status": answer.status, "headers": answer.headers}
        )
        await send({"type": "http.response.body", "body": answer.body})

    @staticmethod
    def call_of(method: str, path: str, query: bytes, headers: Headers, server: Address) -> Call:
        """It has a handler if it is served in front of the router."""
        call = Call(path, query, headers, server, monotonic())
        if match := STREAMING_PATH.fullmatch(path):
            call.name, call.route = match.groups("default")
            call.handler = HANDLERS.get((method, call.route))
        return call

    async def answer(self, call: Call, handler: Handler) -> Answer:
        load = self._load
        load.requests += 1
        try:
            self._access.check_address(call.server)
            call.may_write = self._access.may_write(call.path, call.headers)
            if load.requests > self._queued_requests:
                raise Unavailable(
                    "Too many requests are waiting. Nothing was stored; try again.", "overloaded"
                )
            answer = await handler(call, self._lanes)
        except RillfitError as error:
            answer = refusal(error)
        except Exception:
            log.exception("A request to %r failed", call.path)
            answer = FAULT
        finally:
            load.requests -= 1
        TALLY.count(call.route, answer.status, monotonic() - call.arrived, not load.requests)
        return answer

    @cached_property
    def _lanes(self) -> Lanes:
        return cast(Lanes, self._router.state.lanes)

    async def _read_and_handle(
        self, scope: Scope, receive: Receive, call: Call, lanes: Lanes
    ) -> Answer:
        if SLASH_IN_NAME.search(scope.get("raw_path") or b""):
            raise InvalidInput("A model's name cannot hold a slash. Choose another.", "bad_name")
        only_looks = scope["method"] == "GET"
        if not (call.may_write or only_looks or call.handler):
            raise Forbidden(READ_ONLY)
        intake = Intake(receive, self._load)
        try:
            if not (only_looks and call.handler):
                call.body = await intake.read(call.headers, _body_limit(call))
            async with self._room_for(call):
                if call.handler:
                    return await call.handler(call, lanes)
                return await self._routed(call, scope, receive)
        finally:
            intake.release()

    def _room_for(self, call: Call) -> AbstractAsyncContextManager[None]:
        """Small bodies never wait, so that uploads cannot starve other requests."""
        if len(call.body) <= limits.SMALL_BODY_BYTES:
            return nullcontext()
        content_type = call.headers.get(b"content-type", b"")
        return self._headroom.taken(memory_to_read(call.body, content_type))

    async def _routed(self, call: Call, scope: Scope, receive: Receive) -> Answer:
        """The response is gathered whole, so that a route that raises has sent nothing."""
        messages: list[Message] = []

        async def gather(message: Message) -> None:
            messages.append(message)

        scope["state"] = {"body": call.body, "may_write": call.may_write}
        try:
            await self._router(scope, receive, gather)
        finally:
            call.route = getattr(scope.get("route"), "name", None) or call.route
        start, *parts = messages
        body = b"".join([part.get("body", b"") for part in parts])
        return Answer(body, start["status"], [*start["headers"], NO_SNIFFING])


def _body_limit(call: Call) -> int:
    if call.handler or call.path == "/columns":
        return limits.BODY_BYTES
    return limits.IMPORT_BYTES if IMPORT_PATH.fullmatch(call.path) else limits.OPTIONS_BYTES
