"""A writer's samples. A thread sends them in batches, one at a time, which keeps their order."""

import atexit
import json
import logging
import threading
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TypedDict

from rillfit_client.bodies import Form
from rillfit_client.connection import Connection, Server
from rillfit_client.delivery import deliver_first
from rillfit_client.errors import Failure, RillfitError, WriteError
from rillfit_client.routes import model_path

log = logging.getLogger("rillfit_client")

# Larger batches cost less a sample, and make the model's other callers wait longer.
BATCH_BYTES = 1 << 20
BYTES_A_SAMPLE = 48  # what Python needs to hold one, besides its text
# The sender needs the GIL a dozen times a request, and a busy caller would make it wait 5 ms for
# each. So the caller gives way, which costs it 50 µs.
SAMPLES_A_TURN = 256
MOST_FAILURES = 100  # with more, the cause is hardly in single samples
NOT_SENT = RillfitError("The writer gave up before it came to this sample.", "not_sent")


class WriterOptions(TypedDict, total=False):
    linger: float  # the seconds that a sample waits for others to join it
    buffer_bytes: int  # calls wait while so much is unsent
    on_refused: Callable[[Failure], object]  # called on the writer's thread, in place of raising


@dataclass(slots=True)
class _Batch:
    form: Form  # a request holds samples of one form
    samples: list[bytes] = field(default_factory=list)
    size: int = 0


class Outbox:
    def __init__(
        self,
        server: Server,
        name: str,
        linger: float = 0.05,
        buffer_bytes: int = 16 << 20,
        on_refused: Callable[[Failure], object] | None = None,
    ) -> None:
        self._path, self._connection = f"{model_path(name)}/observe", Connection(server)
        self._linger, self._buffer_bytes, self._on_refused = linger, buffer_bytes, on_refused
        self._lock = threading.Lock()
        self._changed = threading.Condition(self._lock)
        self._batches: deque[_Batch] = deque()
        self._taken = self._settled = self._awaited = 0  # in bytes, since the start
        self._failures: list[Failure] = []
        self._gave_up = self._closed = False
        threading.Thread(target=self._send_all, name="rillfit-writer", daemon=True).start()
        atexit.register(self._finish)

    def offer(self, text: bytes, form: Form) -> bool:
        """False if there is no room."""
        with self._lock:
            if self._closed:
                raise RuntimeError("The writer is closed.")
            if self._gave_up:
                self._failures.append(Failure(json.loads(text), NOT_SENT))
                self._raise_failures()
            if self._taken - self._settled > self._buffer_bytes:
                return False
            batch = self._batches[-1] if self._batches else None
            if batch is None or batch.size >= BATCH_BYTES or batch.form != form:
                self._batches.append(batch := _Batch(form))
                self._changed.notify_all()
            size = len(text) + BYTES_A_SAMPLE
            batch.samples.append(text)
            batch.size += size
            self._taken += size
        if not len(batch.samples) % SAMPLES_A_TURN:
            time.sleep(0)
        return True

    def wait_for_room(self) -> None:
        with self._lock:
            self._awaited = self._taken
            self._changed.notify_all()
            self._changed.wait_for(lambda: self._taken - self._settled <= self._buffer_bytes)

    def drain(self) -> None:
        """Wait until each sample so far is stored or has failed."""
        with self._lock:
            self._awaited = awaited = self._taken
            self._changed.notify_all()
            self._changed.wait_for(lambda: self._settled >= awaited)

    def report(self) -> None:
        with self._lock:
            self._raise_failures()

    def close(self) -> None:
        with self._lock:
            self._closed = True
        atexit.unregister(self._finish)

    def _finish(self) -> None:
        self.drain()
        self.report()

    def _raise_failures(self) -> None:
        failures, self._failures, self._gave_up = self._failures, [], False
        if failures:
            raise WriteError(failures) from failures[0].error

    def _send_all(self) -> None:
        with self._connection.http:
            while batch := self._next_batch():
                parts = [batch.samples]
                try:
                    while parts and len(self._failures) < MOST_FAILURES:
                        deliver_first(parts, self._connection, self._path, self._set_aside)
                except Exception as error:
                    self._settle(batch, parts, error)
                else:
                    self._settle(batch, parts, NOT_SENT)

    def _next_batch(self) -> _Batch | None:
        def is_due() -> bool:
            return len(self._batches) > 1 or self._awaited > self._settled

        with self._lock:
            self._changed.wait_for(lambda: self._batches or self._closed)
            if not self._batches:
                return None
            self._changed.wait_for(is_due, self._linger)
            return self._batches.popleft()

    def _set_aside(self, text: bytes, error: Exception) -> None:
        failure = Failure(json.loads(text), error.with_traceback(None))  # which holds the batch
        if self._on_refused:
            try:
                self._on_refused(failure)
                return
            except Exception:
                log.exception("on_refused failed")
        with self._lock:
            self._failures.append(failure)
            is_first = len(self._failures) == 1
        if is_first:
            log.warning("A sample was refused, and the next flush will raise: %s", error)

    def _settle(self, batch: _Batch, unsent: list[list[bytes]], cause: Exception) -> None:
        """If a part is left, nothing behind it is sent either, so that the order can be kept."""
        with self._lock:
            self._settled += batch.size
            if unsent:
                rest = [*unsent[1:], *(waiting.samples for waiting in self._batches)]
                self._failures += [Failure(json.loads(text), cause) for text in unsent[0]]
                self._failures += [
                    Failure(json.loads(text), NOT_SENT) for part in rest for text in part
                ]
                self._batches.clear()
                self._settled, self._gave_up = self._taken, True
            self._changed.notify_all()
