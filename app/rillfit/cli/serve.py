"""`rillfit serve`: take the port, see to Redis, then run the workers until a signal comes."""

import asyncio
import logging.config
import os
import signal
import socket
import sys
import threading
from collections.abc import Callable
from contextlib import ExitStack

from rillfit.cli.workers import run_workers
from rillfit.config import Config
from rillfit.errors import Conflict
from rillfit.limits import MIB
from rillfit.logs import log_config
from rillfit.store.inspection import check_redis
from rillfit.store.local import PrivateRedis

log = logging.getLogger(__name__)

LOOPBACK_OF_WILDCARD = {"0.0.0.0": "127.0.0.1", "::": "::1"}


def announce(url: str) -> None:
    log.info("Rillfit is ready. Dashboard: %s/dashboard", url)


def serve(config: Config, when_ready: Callable[[str], None] = announce) -> None:
    """`when_ready` gets the server's URL, on a thread of its own, once every worker answers."""
    # A worker is one core's worth of work: more BLAS threads only fight the other workers.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    logging.config.dictConfig(log_config(config.json_logs))
    _exit_on_signals()
    with ExitStack() as stack:
        listener = stack.enter_context(_bind(config.host, config.port))
        if not (redis_url := config.redis_url):
            private = stack.enter_context(PrivateRedis(config.data_dir, config.redis_memory))
            log.info("The private Redis may use %s MiB of memory", f"{private.memory // MIB:,}")
            redis_url = private.url
        asyncio.run(check_redis(redis_url))
        greeter = threading.Thread(target=when_ready, args=[_url(listener)], daemon=True)
        run_workers(config.model_copy(update={"redis_url": redis_url}), listener, greeter.start)


def _exit_on_signals() -> None:
    """Leave by an exception, so that every `with` block cleans up."""
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: sys.exit())
    under_nohup = signal.getsignal(signal.SIGHUP) == signal.SIG_IGN
    if not under_nohup:
        signal.signal(signal.SIGHUP, lambda *_: signal.raise_signal(signal.SIGTERM))


def _bind(host: str, port: int) -> socket.socket:
    """Not yet listening: until a worker is ready, clients are refused, not left waiting."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    listener = socket.socket(family, socket.SOCK_STREAM, socket.IPPROTO_TCP)
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    try:
        listener.bind((host, port))
    except OSError as error:
        listener.close()
        raise Conflict(
            f"Cannot listen on {host} port {port}: {error.strerror}. "
            "Choose another --port or --host."
        ) from None
    return listener


def _url(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    host = LOOPBACK_OF_WILDCARD.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
