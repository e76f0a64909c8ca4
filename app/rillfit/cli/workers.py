"""Worker processes on one socket, and their replacement when they end or hang.

Uvicorn's own supervisor would outlive a closed terminal, and tells nobody when it serves.
"""

import logging
import multiprocessing
import os
import signal
import socket
import tempfile
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from ctypes import c_uint64
from functools import cache, partial

from rillfit.cli.server import DRAIN_SECONDS, run_server
from rillfit.config import Config
from rillfit.errors import Unavailable

log = logging.getLogger(__name__)

EXIT_SECONDS = DRAIN_SECONDS + 5
CHECK_SECONDS = 0.25
SILENT_WORKER_SECONDS = 30


def run_workers(config: Config, listener: socket.socket, on_ready: Callable[[], None]) -> None:
    announce_once = cache(on_ready)
    if config.workers == 1:
        run_server(config, listener, announce_once)
        return
    with tempfile.TemporaryDirectory(prefix="rillfit-workers-") as folder:
        os.environ["PROMETHEUS_MULTIPROC_DIR"] = folder
        start = partial(Worker, config, listener)
        workers = [start() for _ in range(config.workers)]
        try:
            while True:
                time.sleep(CHECK_SECONDS)
                workers = [worker if worker.check() else start() for worker in workers]
                if all(worker.heartbeats.value for worker in workers):
                    announce_once()
        finally:
            _stop(workers)


class Worker:
    def __init__(self, config: Config, listener: socket.socket) -> None:
        spawning = multiprocessing.get_context("spawn")
        self.heartbeats = spawning.RawValue(c_uint64)
        self._heard, self._silent_seconds = 0, 0.0
        arguments = config, listener, self.heartbeats
        self.process = spawning.Process(target=_work, args=arguments, daemon=True)
        self.process.start()

    def check(self) -> bool:
        """False if the worker has ended. One that has fallen silent is killed."""
        if self.heartbeats.value > self._heard:
            self._heard, self._silent_seconds = self.heartbeats.value, 0.0
        elif self._heard:
            self._silent_seconds += CHECK_SECONDS
        if self._silent_seconds > SILENT_WORKER_SECONDS:
            self.process.kill()
        if (status := self.process.exitcode) is None:
            return True
        if status > 0 and not self._heard:
            raise Unavailable("A worker could not start. The log above says why.")
        log.warning("Worker %d ended with status %d, and is replaced.", self.process.pid, status)
        return False


def _stop(workers: list[Worker]) -> None:
    deadline = time.monotonic() + EXIT_SECONDS
    for worker in workers:
        worker.process.terminate()
    for worker in workers:
        if worker.heartbeats.value:
            worker.process.join(max(0, deadline - time.monotonic()))
        worker.process.kill()
        worker.process.join()


def _work(config: Config, listener: socket.socket, heartbeats: c_uint64) -> None:
    def beat() -> None:
        heartbeats.value += 1

    threading.Thread(target=_end_with_supervisor, daemon=True).start()
    with suppress(KeyboardInterrupt):
        run_server(config, listener, beat)


def _end_with_supervisor() -> None:
    if supervisor := multiprocessing.parent_process():
        supervisor.join()
        os.kill(os.getpid(), signal.SIGTERM)
        time.sleep(EXIT_SECONDS)
        os.kill(os.getpid(), signal.SIGKILL)
