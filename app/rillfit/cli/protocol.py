"""Uvicorn's HTTP protocol, with some changes: see each class."""

import asyncio
from functools import lru_cache
from typing import TYPE_CHECKING, Any, cast

import httptools
from uvicorn.protocols.http.httptools_impl import (
    STATUS_LINE,
    HttpToolsProtocol,
    RequestResponseCycle,
)

from rillfit import limits

if TYPE_CHECKING:  # a supervisor imports this module, and never the application
    from rillfit.api.gateway import Gateway
    from rillfit.api.messages import Answer, Call

CLOSING = b"connection", b"close"


class _HeadHolder:
    def __init__(self, transport: asyncio.Transport) -> None:
        self._transport, self._head = transport, b""
        self.is_closing = transport.is_closing

    def __getattr__(self, name: str) -> Any:
        return getattr(self._transport, name)

    def write(self, data: bytes) -> None:
        head, self._head = self._head, b""
        if not head and data[:12] == b"HTTP/1.1 200":
            self._head = data
        else:
            self._transport.writelines((head, data))

    def flush(self) -> None:
        if self._head:
            self.write(b"")

    def close(self) -> None:
        self.flush()
        self._transport.close()


class JoinedWrites(HttpToolsProtocol):
    """Sends a reply's head and body in one write: a second would add a sixth to a small request."""

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._holder = _HeadHolder(transport)
        self.transport = cast(asyncio.Transport, self._holder)

    def on_response_complete(self) -> None:
        self._holder.flush()
        super().on_response_complete()


class NoUpgrades(JoinedWrites):
    """Serves a request that offers an upgrade, such as to h2c, as if it had not.

    The parser skips the body of such a request, so it is given the request again without the offer.
    """

    def _should_upgrade(self) -> bool:
        """Keeps uvicorn from serving the request as it first came."""
        return True

    def data_received(self, data: bytes) -> None:
        self._unset_keepalive_if_required()
        while data:
            try:
                self.parser.feed_data(data)
                return
            except httptools.HttpParserUpgrade as offer:
                if self.scope["method"] == "CONNECT":  # a tunnel, whatever its headers
                    self.send_400_response("CONNECT is not served.")
                    return
                data = self._head_without_offer() + data[offer.args[0] :]
                self.parser = httptools.HttpRequestParser(self)
                self.parser.set_dangerous_leniencies(lenient_data_after_close=True)
            except httptools.HttpParserError:
                self.send_400_response("Invalid HTTP request received.")
                return

    def _head_without_offer(self) -> bytes:
        method, version = self.scope["method"].encode(), self.scope["http_version"].encode()
        fields = (b"%b: %b" % field for field in self.headers if field[0] != b"upgrade")
        return b"\r\n".join([b"%b %b HTTP/%b" % (method, self.url, version), *fields, b"", b""])


class _Cycle:
    """What uvicorn looks at in the cycle of a request, to queue others or to shut down."""

    response_started = False

    def __init__(self) -> None:
        self.response_complete = self.keep_alive = True
        self.disconnected, self.message_event = False, asyncio.Event()


class Http1(NoUpgrades):
    """Takes a small /observe or /predict straight to the gateway, as ASGI would double its cost.

    It must have come whole in one read, with no reply owed or unsent. All else is left to uvicorn.
    """

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._gateway, self._write = cast("Gateway", self.config.app), transport.write
        self._own_cycle = cast(RequestResponseCycle, _Cycle())
        self._call: Call | None = None  # while the parser is in its body
        self._is_small, self._answered_at = False, self.loop.time()
        self._idle_timer = self.loop.call_later(self.timeout_keep_alive, self._close_if_idle)

    def connection_lost(self, exc: Exception | None) -> None:
        self._idle_timer.cancel()
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        self._is_small = len(data) <= limits.SMALL_BODY_BYTES
        super().data_received(data)
        if call := self._call:  # its body is still to come
            self._call = None
            self._leave_to_uvicorn()
            if call.body:
                super().on_body(call.body)

    def on_message_begin(self) -> None:
        self.url, self.headers, self.expect_100_continue = b"", [], False

    def on_headers_complete(self) -> None:
        is_free = not (self._owes_reply() or self.flow.write_paused)
        if is_free and self._is_small and not self.parser.should_upgrade():
            url, method = httptools.parse_url(self.url), self.parser.get_method().decode()
            path, headers = url.path.decode("ascii"), dict(self.headers)
            call = self._gateway.call_of(method, path, url.query or b"", headers, self.server)
            if call.endpoint and "%" not in path and b"content-encoding" not in headers:
                self._call = call
                return
        self._leave_to_uvicorn()

    def _leave_to_uvicorn(self) -> None:
        head = self.url, self.headers, self.expect_100_continue
        super().on_message_begin()
        self.url, self.headers, self.expect_100_continue = head
        self.scope["headers"] = self.headers
        super().on_headers_complete()

    def on_body(self, body: bytes) -> None:
        if self._call:
            self._call.body += body
        else:
            super().on_body(body)

    def on_message_complete(self) -> None:
        call, self._call = self._call, None
        if not call:
            super().on_message_complete()
            return
        cycle = self.cycle = self._own_cycle
        cycle.response_complete = False
        cycle.keep_alive = (
            self.parser.should_keep_alive() and self.parser.get_http_version() != "1.0"
        )
        self._gateway.take(call, self._reply)

    def _reply(self, answer: "Answer") -> None:
        cycle, transport = self._own_cycle, self.transport
        cycle.response_complete, self._answered_at = True, self.loop.time()
        if transport.is_closing():
            return
        headers = answer.headers if cycle.keep_alive else (*answer.headers, CLOSING)
        self._write(
            _head(answer.status, *self.server_state.default_headers, *headers) + answer.body
        )
        if not cycle.keep_alive:
            transport.close()
        elif self.pipeline:
            self.on_response_complete()

    def on_response_complete(self) -> None:
        self._answered_at = self.loop.time()
        super().on_response_complete()

    def _close_if_idle(self) -> None:
        """One timer, where uvicorn sets one after each reply and none before the first."""
        rested = 0 if self._owes_reply() else self.loop.time() - self._answered_at
        if rested >= self.timeout_keep_alive:
            self.transport.close()
        else:
            left = self.timeout_keep_alive - rested
            self._idle_timer = self.loop.call_later(left, self._close_if_idle)

    def _owes_reply(self) -> bool:
        return self.cycle is not None and not self.cycle.response_complete


@lru_cache(maxsize=256)
def _head(status: int, *headers: tuple[bytes, bytes]) -> bytes:
    return b"".join([STATUS_LINE[status], *(b"%b: %b\r\n" % field for field in headers), b"\r\n"])
