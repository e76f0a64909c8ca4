"""Real Redis servers and real `rillfit serve` processes, on loopback."""

import contextlib
import os
import signal
import socket
import subprocess
import sys
import time

import httpx
import redis

from rillfit.store.local import find_server

START_SECONDS = 240  # a first start compiles


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_until(condition, seconds=20, tolerating=()):
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        with contextlib.suppress(*tolerating):
            if result := condition():
                return result
        time.sleep(0.02)
    raise TimeoutError(f"still false after {seconds} s: {condition}")


class Process:
    """A process group that can be killed and started again; as a context, it runs."""

    def __init__(self, command, environment=None, output=None):
        self.command, self.environment, self.output = command, environment or {}, output
        self.process = None

    def launch(self):
        inherited = {
            key: value for key, value in os.environ.items() if not key.startswith("RILLFIT_")
        }
        self.process = subprocess.Popen(
            [str(word) for word in self.command],
            env=inherited | self.environment,
            stdout=self.output,
            stderr=self.output,
            start_new_session=True,
        )

    def wait(self):
        raise NotImplementedError

    def start(self):
        self.launch()
        self.wait()
        return self

    def kill(self):
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.kill()


class RedisServer(Process):
    """Options come last, so they override these."""

    def __init__(self, folder, *options):
        folder.mkdir(parents=True, exist_ok=True)
        self.port = free_port()
        self.url = f"redis://127.0.0.1:{self.port}"
        usual = ["--bind", "127.0.0.1", "--port", self.port, "--dir", folder, "--save", ""]
        durable = ["--appendonly", "yes", "--appendfsync", "always"]
        super().__init__([find_server(), *usual, *durable, *options], output=subprocess.DEVNULL)

    def client(self):
        return redis.Redis.from_url(self.url, protocol=2)

    def wait(self):
        with self.client() as client:
            wait_until(client.ping, tolerating=[redis.ConnectionError])


class Service(Process):
    def __init__(self, redis_url, *options, environment=None, output=None):
        port = free_port()
        self.url = f"http://127.0.0.1:{port}"
        command = [
            sys.executable,
            "-m",
            "rillfit",
            "serve",
            "--port",
            port,
            "--redis-url",
            redis_url,
        ]
        super().__init__([*command, *options], environment, output)

    def client(self, **options):
        return httpx.Client(base_url=self.url, timeout=60, trust_env=False, **options)

    def wait(self):
        def answers():
            assert self.process.poll() is None, "the service exited while starting"
            return client.get("/healthz").is_success

        with self.client() as client:
            wait_until(answers, START_SECONDS, tolerating=[httpx.TransportError])
