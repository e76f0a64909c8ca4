"""The private Redis: a durable server on a Unix socket, owned by one process."""

import fcntl
import logging
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections import deque
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import IO, Self
from urllib.parse import quote

from redis import Redis, RedisError

from rillfit.errors import Conflict, Unavailable
from rillfit.limits import MIB
from rillfit.machine import memory_bytes

log = logging.getLogger(__name__)

SOCKET = "redis.sock"
SOCKET_PATH_BYTES = 100  # The kernel takes 104 on macOS and 108 on Linux.
POLL_SECONDS = 0.02
RETRY_SECONDS = 1
STOP_SECONDS = 30
LAST_LINES = 3
# The rest is for the workers, and for the pages that Redis copies while it rewrites its file.
MEMORY_SHARE = 0.5
OPTIONS = {
    "--port": "0",
    "--unixsocket": SOCKET,
    "--unixsocketperm": "600",
    "--appendonly": "yes",
    "--appendfsync": "always",
    "--save": "",
    "--maxmemory-policy": "noeviction",
    "--repl-diskless-sync-delay": "0",  # so that a backup by redis-cli --rdb starts at once
    "--loglevel": "warning",
}
INSTALL_COMMANDS = {
    "apt-get": "sudo apt-get install redis-server",
    "dnf": "sudo dnf install valkey",
    "pacman": "sudo pacman -S valkey",
    "apk": "sudo apk add redis",
}


def find_server() -> str:
    server = shutil.which("redis-server") or shutil.which("valkey-server")
    if server is None:
        raise Unavailable(
            "Neither redis-server nor valkey-server is on the PATH. "
            f"Install one with `{_install_command()}`, or give --redis-url."
        )
    return server


def _install_command() -> str:
    if sys.platform == "darwin":
        return "brew install redis"
    known = (command for tool, command in INSTALL_COMMANDS.items() if shutil.which(tool))
    return next(known, "conda install -c conda-forge redis-server")


def _try_lock(file: IO[str]) -> bool:
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


class PrivateRedis:
    """Runs Redis in `data_dir/redis` for the length of a `with` block, and restarts it if it dies.

    The owner holds one lock. The server inherits another, which therefore outlives a killed
    owner: two servers never write to one append-only file.
    """

    url: str

    def __init__(self, data_dir: Path, memory: int | None = None) -> None:
        self.memory = memory or int(MEMORY_SHARE * memory_bytes())
        self._folder = data_dir.expanduser().absolute() / "redis"
        self._stopping = threading.Event()

    def __enter__(self) -> Self:
        self._program = find_server()
        self._folder.mkdir(parents=True, exist_ok=True)
        self._folder.chmod(0o700)
        with ExitStack() as cleanup:
            if not _try_lock(cleanup.enter_context((self._folder / "owner.lock").open("w"))):
                raise Conflict(
                    f"Another rillfit is serving from {self._folder.parent}. "
                    "Stop it, or give this one its own --data-dir."
                )
            self.url = "unix://" + quote(str(self._short_folder(cleanup) / SOCKET))
            self._client = cleanup.enter_context(Redis.from_url(self.url, socket_timeout=5))
            self._spawn()
            cleanup.callback(self._stop)
            # If it was ended during a repair, it cuts the torn file and exits; then it can load.
            if not self._has_loaded():
                self._spawn()
            if not self._has_loaded():
                raise Unavailable(f"The private Redis did not start. {self._cause_of_end()}")
            watcher = threading.Thread(target=self._keep_running, daemon=True)
            watcher.start()
            cleanup.callback(watcher.join)
            self._cleanup = cleanup.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._stopping.set()
        self._cleanup.close()

    @property
    def pid(self) -> int:
        return self._process.pid

    def _short_folder(self, cleanup: ExitStack) -> Path:
        if len(os.fsencode(self._folder / SOCKET)) <= SOCKET_PATH_BYTES:
            return self._folder
        private = cleanup.enter_context(tempfile.TemporaryDirectory(prefix="rillfit-", dir="/tmp"))
        link = Path(private, "redis")
        link.symlink_to(self._folder)
        return link

    def _spawn(self) -> None:
        with (
            (self._folder / "server.lock").open("w") as lock,
            (self._folder / "redis.log").open("a") as output,
        ):
            self._dismiss_leftover(lock)
            options = OPTIONS | {"--maxmemory": str(self.memory)}
            # In a session of its own, Redis is spared the Ctrl-C and serves the last requests.
            self._process = subprocess.Popen(
                [Path(self._program).absolute(), *(w for pair in options.items() for w in pair)],
                cwd=self._folder,
                env=os.environ | {"LC_ALL": "C"},  # it exits if the user's locale is not installed
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                pass_fds=[lock.fileno()],
                start_new_session=True,
            )

    def _dismiss_leftover(self, lock: IO[str]) -> None:
        deadline = time.monotonic() + STOP_SECONDS
        while not _try_lock(lock):
            if time.monotonic() > deadline:
                raise Conflict(
                    f"A Redis left running in {self._folder} does not answer. "
                    "End that process, then start again."
                )
            with suppress(RedisError):
                self._client.shutdown()
            time.sleep(POLL_SECONDS)

    def _has_loaded(self) -> bool:
        """Wait until it serves or ends."""
        while self._process.poll() is None:
            with suppress(RedisError):
                if not self._client.info("persistence")["loading"]:
                    return True
            time.sleep(POLL_SECONDS)
        return False

    def _cause_of_end(self) -> str:
        """On a full disk, Redis may not have been able to write its own last words."""
        status, output = self._process.returncode, self._folder / "redis.log"
        how = f"status {status}" if status >= 0 else f'the signal "{signal.strsignal(-status)}"'
        free = shutil.disk_usage(self._folder).free // MIB
        disk = f"has {free:,} MiB free" if free else "is full"
        with output.open(errors="replace") as lines:
            last_words = "".join(deque(lines, LAST_LINES)).rstrip()
        return f"It ended with {how}, and its disk {disk}. {output} ends:\n{last_words}"

    def _keep_running(self) -> None:
        while not self._stopping.wait(5 * POLL_SECONDS):
            if self._process.poll() is None:
                continue
            try:
                log.warning("Restarting the private Redis. %s", self._cause_of_end())
                self._spawn()
            except (OSError, Conflict) as error:
                log.error("The private Redis did not restart: %s", error)
            self._stopping.wait(RETRY_SECONDS)

    def _stop(self) -> None:
        self._process.terminate()
        try:
            self._process.wait(STOP_SECONDS)
        except subprocess.TimeoutExpired:
            self._process.kill()
            self._process.wait()
