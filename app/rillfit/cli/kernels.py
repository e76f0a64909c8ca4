"""`python -m rillfit.cli.kernels` compiles every kernel into the cache, ahead of time."""

import argparse
import fcntl
import gc
import os
import sys
import threading

from rillfit.kernel_cache import FOLDER, digest
from rillfit.service.rehearsals import rehearse

YOUNG_OBJECTS = 500_000  # The compiler frees little, so looking often only slows it.


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rehearsal", nargs="?", default="everything", help="only its kernels")
    parser.add_argument("--idle", action="store_true", help="give way to all other work")
    parser.add_argument("--attached", action="store_true", help="end with standard input")
    asked = parser.parse_args()
    if not FOLDER:
        parser.exit(1, "No folder for the cache can be written. Name one in NUMBA_CACHE_DIR.\n")
    if asked.idle:
        os.nice(19)
    if asked.attached:
        threading.Thread(target=_end_with_input, daemon=True).start()
    gc.set_threshold(YOUNG_OBJECTS)
    # Of several workers that ask at once, one compiles and the others find it done.
    with (FOLDER / f"{digest(asked.rehearsal, asked.idle)}.lock").open("wb") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        rehearse(asked.rehearsal)


def _end_with_input() -> None:
    """A worker that is killed cannot stop its compiler, but its pipe closes."""
    os.read(sys.stdin.fileno(), 1)
    os._exit(1)


if __name__ == "__main__":
    main()
