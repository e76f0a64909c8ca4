"""A TCP proxy between two processes on loopback, which can lose a chosen reply."""

import contextlib
import queue
import socket
import threading
from collections.abc import Callable
from typing import NamedTuple

CHUNK_BYTES = 1 << 16


class Trap(NamedTuple):
    marker: bytes
    action: Callable[[int], None]
    early: bool
    before: Callable[[], None]
    sprung: threading.Event


class Proxy:
    def __init__(self, target_port):
        self.point_at(target_port)
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]
        self._trap, self._lock = None, threading.Lock()
        self.unmute()

    def __enter__(self):
        threading.Thread(target=self._accept, daemon=True).start()
        return self

    def __exit__(self, *_):
        _cut(self._listener)
        self._listener.close()

    def point_at(self, port):
        """Open connections stay where they are, as when a name moves in the DNS."""
        self._target = ("127.0.0.1", port)

    def mute(self):
        """No connection that is open, or opens before `unmute`, passes another reply."""
        self._muted.set()

    def unmute(self):
        self._muted = threading.Event()

    def lose_reply(self, marker, action=lambda port: None, early=False, before=lambda: None):
        """Pass on the next request that holds `marker`, then cut its connection.

        `action` gets the caller's port, once the reply has come or, if `early`, at once.
        Returns an event that is set after that. `before` runs before the request is passed on.
        """
        self._trap = trap = Trap(marker, action, early, before, threading.Event())
        return trap.sprung

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                accepted = self._listener.accept()
                threading.Thread(target=self._serve, args=accepted, daemon=True).start()

    def _serve(self, caller, address):
        muted = self._muted
        with caller, contextlib.suppress(OSError), socket.create_connection(self._target) as server:
            for end in caller, server:
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            caught, closing = queue.SimpleQueue(), threading.Event()
            requests = threading.Thread(
                target=self._forward, args=[caller, server, caught, closing]
            )
            requests.daemon = True
            requests.start()
            with contextlib.suppress(OSError):
                while (chunk := server.recv(CHUNK_BYTES)) and caught.empty():
                    if muted.is_set():
                        break
                    caller.sendall(chunk)
            _cut(server)
            with self._lock:  # a trap is either caught by now, or left for another connection
                closing.set()
            if not caught.empty():
                trap = caught.get()
                trap.action(address[1])
                trap.sprung.set()
            _cut(caller)
            requests.join()

    def _forward(self, caller, server, caught, closing):
        with contextlib.suppress(OSError):
            while chunk := caller.recv(CHUNK_BYTES):
                trap = self._take_trap(chunk, caught, closing)
                server.sendall(chunk)
                if trap and trap.early:
                    break
        _cut(server)

    def _take_trap(self, chunk, caught, closing):
        with self._lock:
            if self._trap and self._trap.marker in chunk and not closing.is_set():
                trap, self._trap = self._trap, None
                trap.before()
                caught.put(trap)
                return trap
        return None


def _cut(connection):
    with contextlib.suppress(OSError):
        connection.shutdown(socket.SHUT_RDWR)
