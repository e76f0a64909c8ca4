"""Uvicorn's HTTP protocol, sending a reply's head and body in one write.

The second system call would be a sixth of all that a small request costs.
"""

import asyncio
from typing import Any, cast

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
    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._holder = _HeadHolder(transport)
        self.transport = cast(asyncio.Transport, self._holder)

    def on_response_complete(self) -> None:
        self._holder.flush()
        super().on_response_complete()
