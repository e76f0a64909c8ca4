"""The one way in: access, limits, refusals and counts, around a handler or the router."""

import asyncio
import logging
import re
from collections.abc import Awaitable, Callable
from contextlib import AbstractAsyncContextManager, nullcontext, suppress
from functools import cached_property, partial
from time import monotonic
from typing import Any, cast

import msgspec
from starlette.applications import Starlette
from starlette.types import Message, Receive, Scope, Send

from rillfit import limits
from rillfit.api.access import READ_ONLY, Access
from rillfit.api.headroom import Headroom, memory_to_read
from rillfit.api.intake import Intake, Load
from rillfit.api.lone import row_answer
from rillfit.api.messages import Address, Answer, Call, Headers, error_answer, refusal
from rillfit.api.stalls import StallWatch
from rillfit.api.streaming import ENDPOINTS
from rillfit.api.telemetry import TALLY
from rillfit.config import Config
from rillfit.errors import Forbidden, InvalidInput, RillfitError, Unavailable
from rillfit.reading.reading import NewUnit
from rillfit.service.lanes import Lanes

log = logging.getLogger(__name__)

STREAMING_PATH = re.compile(r"(?:/models/([^/]+))?/(observe|predict)")
IMPORT_PATH = re.compile(r"/models/[^/]+/import")
SLASH_IN_NAME = re.compile(rb"/models(/[^/]*)?%2f", re.IGNORECASE)
NO_SNIFFING = (b"x-content-type-options", b"nosniff")
FAULT = error_answer(500, "The service failed. Its log has the cause.", code="fault")

Replier = Callable[[Answer], None]


class _Row(msgspec.Struct, gc=False):
    """Stands in for the future of a lone row, and replies as soon as its lane settles it."""

    conclude: Callable[[Call, Replier, Any], None]
    call: Call
    reply: Replier
    settled: bool = False

    def done(self) -> bool:
        return self.settled

    def set_result(self, outcome: object) -> None:
        self.settled = True
        self.conclude(self.call, self.reply, outcome)

    set_exception = set_result


class Gateway:
    """An ASGI application. A server may instead pass a small, whole request to `take`."""

    def __init__(self, router: Starlette, config: Config) -> None:
        self._router, self._access = router, Access(config)
        self._queued_requests = config.queued_requests
        self._load = Load(StallWatch(config.stall_seconds))
        self._headroom = Headroom(config.reading_memory, config.workers)
        self._tasks: set[asyncio.Task[None]] = set()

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
        answer = await self._answer(call, partial(self._read_and_serve, scope, receive))
        await send(
            {"type": "http.response.start", "status": answer.status, "headers": answer.headers}
        )
        await send({"type": "http.response.body", "body": answer.body})

    @staticmethod
    def call_of(method: str, path: str, query: bytes, headers: Headers, server: Address) -> Call:
        """It has an endpoint if it is served in front of the router."""
        call = Call(path, query, headers, server, monotonic())
        if match := STREAMING_PATH.fullmatch(path):
            call.name, call.route = match.groups("default")
            call.endpoint = ENDPOINTS.get((method, call.route))
        return call

    def take(self, call: Call, reply: Replier) -> None:
        """Serve a call with an endpoint and its body. A lone row is spared a task and a future."""
        assert call.endpoint
        try:
            self._admit(call)
            queued = call.endpoint.queue(call, self._lanes, _Row(self._reply_to_row, call, reply))
        except Exception:  # nothing was queued, and the task will meet the same
            queued = False
        if queued:
            self._load.requests += 1
        else:
            self._reply_by_task(call, reply)

    def _reply_to_row(self, call: Call, reply: Replier, outcome: Any) -> None:
        self._load.requests -= 1
        try:
            if isinstance(outcome, Exception):
                raise outcome
            answer = row_answer(outcome)
        except NewUnit:
            self._reply_by_task(call, reply)
            return
        except Exception as error:
            answer = _failure(call, error)
        reply(self._counted(call, answer))

    def _reply_by_task(self, call: Call, reply: Replier) -> None:
        async def answer() -> None:
            reply(await self._answer(call, self._streamed))

        self._tasks.add(task := asyncio.create_task(answer()))
        task.add_done_callback(self._tasks.discard)

    async def _answer(self, call: Call, serve: Callable[[Call], Awaitable[Answer]]) -> Answer:
        try:
            self._admit(call)
            self._load.requests += 1
            try:
                answer = await serve(call)
            finally:
                self._load.requests -= 1
        except Exception as error:
            answer = _failure(call, error)
        return self._counted(call, answer)

    def _admit(self, call: Call) -> None:
        self._access.check_address(call.server)
        call.may_write = self._access.may_write(call.path, call.headers)
        if self._load.requests >= self._queued_requests:
            raise Unavailable(
                "Too many requests are waiting. Nothing was stored; try again.", "overloaded"
            )

    def _counted(self, call: Call, answer: Answer) -> Answer:
        TALLY.count(call.route, answer.status, monotonic() - call.arrived, not self._load.requests)
        return answer

    @cached_property
    def _lanes(self) -> Lanes:
        return cast(Lanes, self._router.state.lanes)

    async def _read_and_serve(self, scope: Scope, receive: Receive, call: Call) -> Answer:
        if SLASH_IN_NAME.search(scope.get("raw_path") or b""):
            raise InvalidInput("A model's name cannot hold a slash. Choose another.", "bad_name")
        only_looks = scope["method"] == "GET"
        if not (call.may_write or only_looks or call.endpoint):
            raise Forbidden(READ_ONLY)
        intake = Intake(receive, self._load)
        try:
            if not (only_looks and call.endpoint):
                call.body = await intake.read(call.headers, _body_limit(call))
            async with self._room_for(call):
                if call.endpoint:
                    return await self._streamed(call)
                return await self._routed(call, scope, receive)
        finally:
            intake.release()

    def _room_for(self, call: Call) -> AbstractAsyncContextManager[None]:
        """Small bodies never wait, so that uploads cannot starve other requests."""
        if len(call.body) <= limits.SMALL_BODY_BYTES:
            return nullcontext()
        content_type = call.headers.get(b"content-type", b"")
        return self._headroom.taken(memory_to_read(call.body, content_type))

    async def _streamed(self, call: Call) -> Answer:
        assert call.endpoint
        future: asyncio.Future[Any] = asyncio.Future()
        if call.endpoint.queue(call, self._lanes, future):
            with suppress(NewUnit):  # the general way can change the settings too
                return row_answer(await future)
        return await call.endpoint.serve(call, self._lanes)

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


def _failure(call: Call, error: Exception) -> Answer:
    if isinstance(error, RillfitError):
        return refusal(error)
    log.error("A request to %r failed", call.path, exc_info=error)
    return FAULT


def _body_limit(call: Call) -> int:
    if call.endpoint or call.path == "/columns":
        return limits.BODY_BYTES
    return limits.IMPORT_BYTES if IMPORT_PATH.fullmatch(call.path) else limits.OPTIONS_BYTES
