"""Uvicorn's HTTP protocol, with two changes: see each class."""

import asyncio
from typing import Any, cast

import httptools
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol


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


class Http1(JoinedWrites):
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
