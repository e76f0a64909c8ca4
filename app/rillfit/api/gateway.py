"""The one way in: access, limits, refusals and counts, then a handler or the router."""

import logging
import re
from time import perf_counter

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from rillfit import limits
from rillfit.api.access import Access
from rillfit.api.messages import Answer, Headers, Intake, refusal, to_json
from rillfit.api.streaming import HANDLERS, READ_ONLY, Call
from rillfit.api.telemetry import count_request
from rillfit.errors import Forbidden, InvalidInput, RillfitError, Unavailable

log = logging.getLogger(__name__)

STREAMING_PATH = re.compile(r"(?:/models/([^/]+))?/(observe|predict)")
JSON = (b"content-type", b"application/json")
NO_SNIFFING = (b"x-content-type-options", b"nosniff")
FAULT = Answer(to_json({"detail": "The service failed. Its log has the cause."}), 500)


class Gateway:
    def __init__(self, router: ASGIApp, access: Access) -> None:
        self._router, self._access = router, access
        self._open = 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._router(scope, receive, send)
            return
        started, intake, path = perf_counter(), Intake(), scope["path"]
        match = STREAMING_PATH.fullmatch(path)
        route = match[2] if match else "other"
        self._open += 1
        try:
            headers: Headers = dict(scope["headers"])
            may_write = self._access.may_write(path, headers)
            if self._open > limits.QUEUED_REQUESTS:
                raise Unavailable("Too many requests are waiting. Nothing was stored; try again.")
            if b"%2f" in scope["raw_path"].lower():
                raise InvalidInput("A model's name cannot hold a slash. Choose another.")
            if not match:
                await self._route(scope, receive, send, headers, intake, may_write, started)
                return
            if handler := HANDLERS.get((scope["method"], route)):
                posted = scope["method"] == "POST"
                body = await intake.read(receive, headers, limits.BODY_BYTES) if posted else b""
                lanes, name = scope["state"]["lanes"], match[1] or "default"
                answer = await handler(
                    Call(lanes, name, scope["query_string"], headers, body, may_write)
                )
            else:
                answer = _wrong_method(route)
        except RillfitError as error:
            answer = refusal(error)
        except Exception:
            log.exception("A request to %r failed", path)
            answer = FAULT
        finally:
            self._open -= 1
            intake.release()
        count_request(route, answer.status, perf_counter() - started)
        length = (b"content-length", b"%d" % len(answer.body))
        await send(
            {
                "type": "http.response.start",
                "status": answer.status,
                "headers": (JSON, length, *answer.headers),
            }
        )
        await send({"type": "http.response.body", "body": answer.body})

    async def _route(
        self,
        scope: Scope,
        receive: Receive,
        send: Send,
        headers: Headers,
        intake: Intake,
        may_write: bool,
        started: float,
    ) -> None:
        """Routes find the body in their state."""
        path = scope["path"]
        action = path.rpartition("/")[2] if path.count("/") != 2 else ""
        if not may_write and (scope["method"] not in ("GET", "HEAD") or action == "export"):
            raise Forbidden(READ_ONLY)
        limit = {"import": limits.IMPORT_BYTES, "columns": limits.BODY_BYTES}.get(
            action, limits.OPTIONS_BYTES
        )
        scope["state"] |= {
            "body": await intake.read(receive, headers, limit),
            "may_write": may_write,
        }

        async def counted(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], NO_SNIFFING]
                name = scope["route"].name if "route" in scope else "other"
                count_request(name, message["status"], perf_counter() - started)
            await send(message)

        await self._router(scope, receive, counted)


def _wrong_method(route: str) -> Answer:
    methods = ", ".join(method for method, handled in HANDLERS if handled == route)
    detail = f"/{route} takes only {methods}."
    return Answer(to_json({"detail": detail}), 405, [(b"allow", methods.encode())])
