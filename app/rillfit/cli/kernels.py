"""Get the compiled kernels ready, and say so when that will take a while.

`python -m rillfit.cli.kernels` fills the cache ahead of time.
"""

import fcntl
import logging.config
from contextlib import nullcontext
from pathlib import Path
from typing import IO

from numba.core import event

from rillfit.kernel_cache import FOLDER
from rillfit.logs import log_config
from rillfit.service.warmup import warm_up

log = logging.getLogger("rillfit.kernels")


class _OnFirstMiss(event.Listener):  # type: ignore[misc]
    """Numba reports a compilation only when its cache cannot supply the kernel."""

    def __init__(self, lock: IO[bytes] | None) -> None:
        self._lock = lock
        self._missed = False

    def on_start(self, _: object) -> None:
        if self._missed:
            return
        self._missed = True
        if not self._waited_for_another():
            when = "once" if FOLDER else "at each start, as no folder can be written"
            log.info(
                "Compiling the numeric kernels. This happens %s, and takes about a minute.", when
            )

    def _waited_for_another(self) -> bool:
        if self._lock:
            try:
                fcntl.flock(self._lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                fcntl.flock(self._lock, fcntl.LOCK_EX)
                return True
        return False

    def on_end(self, _: object) -> None:
        pass


def prepare_kernels(lock_path: Path | None = None) -> None:
    """Processes that share a lock load side by side, but one compiles while the others wait."""
    with (
        lock_path.open("wb") if lock_path else nullcontext() as lock,
        event.install_listener("numba:compile", _OnFirstMiss(lock)),
    ):
        warm_up()


if __name__ == "__main__":
    logging.config.dictConfig(log_config(as_json=False))
    prepare_kernels()
