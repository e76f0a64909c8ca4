"""Uvicorn on a bound socket: in this process, or in several that it supervises."""

import multiprocessing
import os
import signal
import socket
import tempfile
import threading
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import uvicorn
from starlette.types import ASGIApp
from uvicorn.config import STARTUP_FAILURE
from uvicorn.supervisors.multiprocess import Multiprocess

from rillfit.cli.protocol import JoinedWrites
from rillfit.config import Config
from rillfit.errors import Unavailable
from rillfit.logs import log_config

DRAIN_SECONDS = 10
EXIT_SECONDS = DRAIN_SECONDS + 5
SILENT_WORKER_SECONDS = 30
KEEP_ALIVE_SECONDS = 75  # Longer than load balancers keep theirs, so that they hang up first.


def run_workers(config: Config, listener: socket.socket, on_ready: Callable[[], None]) -> None:
    if config.workers == 1:
        # Loaded before uvicorn takes over the signals, so that Ctrl-C interrupts compiling.
        app = _load_app()
        _Server(_options(config, lambda: app), on_ready).run([listener])
        return
    with tempfile.TemporaryDirectory(prefix="rillfit-workers-") as folder:
        os.environ["PROMETHEUS_MULTIPROC_DIR"] = folder
        factory = partial(_start_worker, Path(folder, "compile.lock"))
        _Supervisor(_options(config, factory), listener, on_ready).run()


def _options(config: Config, factory: Callable[[], ASGIApp]) -> uvicorn.Config:
    return uvicorn.Config(
        factory,
        factory=True,
        workers=config.workers,
        loop="uvloop",
        http=JoinedWrites,
        ws="none",
        lifespan="on",
        log_config=log_config(config.json_logs),
        access_log=False,
        proxy_headers=False,
        server_header=False,
        date_header=False,
        timeout_keep_alive=KEEP_ALIVE_SECONDS,
        timeout_graceful_shutdown=DRAIN_SECONDS,
        timeout_worker_healthcheck=SILENT_WORKER_SECONDS,
    )


def _load_app(compile_lock: Path | None = None) -> ASGIApp:
    # Imported here, so that a supervisor never carries NumPy, Numba and Polars.
    from rillfit.api.app import create_app
    from rillfit.cli.kernels import prepare_kernels

    prepare_kernels(compile_lock)
    return create_app()


def _start_worker(compile_lock: Path) -> ASGIApp:
    threading.Thread(target=_end_with_supervisor, daemon=True).start()
    return _load_app(compile_lock)


def _end_with_supervisor() -> None:
    if supervisor := multiprocessing.parent_process():
        supervisor.join()
        os.kill(os.getpid(), signal.SIGTERM)
        time.sleep(EXIT_SECONDS)
        os.kill(os.getpid(), signal.SIGKILL)


class _Server(uvicorn.Server):
    def __init__(self, options: uvicorn.Config, on_ready: Callable[[], None]) -> None:
        super().__init__(options)
        self._on_ready = on_ready

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup(sockets)
        self._on_ready()


class _Supervisor(Multiprocess):
    def __init__(
        self, options: uvicorn.Config, listener: socket.socket, on_ready: Callable[[], None]
    ) -> None:
        on_hangup = signal.getsignal(signal.SIGHUP)
        super().__init__(options, [listener])
        signal.signal(signal.SIGHUP, on_hangup)  # Uvicorn would outlive a closed terminal.
        self._on_ready = on_ready
        self._serving = False

    def run(self) -> None:
        super().run()
        if any(worker.exitcode == STARTUP_FAILURE for worker in self.processes):
            raise Unavailable("A worker could not start. The log above says why.")

    def keep_subprocess_alive(self) -> None:
        super().keep_subprocess_alive()
        if self._serving or self.should_exit.is_set():
            return
        self._serving = all(worker.is_ready() for worker in self.processes)
        if self._serving:
            self._on_ready()

    def join_all(self) -> None:
        deadline = time.monotonic() + (EXIT_SECONDS if self._serving else 0)
        for worker in self.processes:
            worker.process.join(max(0, deadline - time.monotonic()))
            worker.kill()
        super().join_all()
