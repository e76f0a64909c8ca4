"""One uvicorn server on a bound socket."""

import asyncio
import gc
import socket
from collections.abc import Callable

import uvicorn

from rillfit.cli.protocol import Http1
from rillfit.config import Config
from rillfit.logs import log_config

DRAIN_SECONDS = 10
STARTING_OBJECTS = 200_000  # Imports make little garbage, so looking often only slows the start.
KEEP_ALIVE_SECONDS = 75  # Longer than load balancers keep theirs, so that they hang up first.


def run_server(
    config: Config,
    listener: socket.socket,
    on_heartbeat: Callable[[], None],
) -> None:
    """The heartbeat comes as soon as the server answers, and then every second or two."""
    gc.set_threshold(STARTING_OBJECTS)
    # Imported here, so that a supervisor never carries NumPy, Numba and Polars.
    from rillfit.api.app import create_app
    from rillfit.model.settings import DEFAULTS
    from rillfit.service.compiling import ready_for

    async def notify() -> None:
        on_heartbeat()

    options = uvicorn.Config(
        create_app(config, redis_is_checked=True),
        loop="uvloop",
        http=Http1,
        ws="none",
        lifespan="on",
        log_config=log_config(config.json_logs),
        access_log=False,
        proxy_headers=False,
        server_header=False,
        timeout_keep_alive=KEEP_ALIVE_SECONDS,
        timeout_graceful_shutdown=DRAIN_SECONDS,
        callback_notify=notify,
        timeout_notify=1,
    )
    asyncio.run(ready_for(DEFAULTS))  # before uvicorn takes the signals, so that Ctrl-C works
    uvicorn.Server(options).run([listener])
