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
from redis.crc import REDIS_CLUSTER_HASH_SLOTS as SLOTS

from rillfit.store.local import find_server

START_SECONDS = 90  # a first start compiles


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


def environment_with(variables):
    """The developer's own settings of Rillfit stay out of the tests."""
    inherited = {key: value for key, value in os.environ.items() if not key.startswith("RILLFIT_")}
    return inherited | variables


def http_client(url, **options):
    """Plain HTTP needs no certificates, which take longer to load than most tests to run."""
    return httpx.Client(base_url=url, timeout=60, trust_env=False, verify=False, **options)


class Process:
    """A process group that can be killed and started again; as a context, it runs."""

    def __init__(self, command, environment=None, output=None):
        self.command, self.environment, self.output = command, environment or {}, output
        self.process, self._launched = None, False

    def launch(self):
        self.process = subprocess.Popen(
            [str(word) for word in self.command],
            env=environment_with(self.environment),
            stdout=self.output,
            stderr=self.output,
            start_new_session=True,
        )
        self._launched = True

    def wait(self):
        raise NotImplementedError

    def start(self):
        self.launch()
        self.wait()
        return self

    def kill(self):
        """Only once for each start: by a later call, another process may have the id."""
        if self._launched:
            self._launched = False
            with contextlib.suppress(ProcessLookupError):
                os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()

    @contextlib.contextmanager
    def hung(self):
        self.process.send_signal(signal.SIGSTOP)
        try:
            yield
        finally:
            self.process.send_signal(signal.SIGCONT)

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.kill()


class RedisServer(Process):
    """Options come last, so they override these."""

    def __init__(self, folder, *options):
        folder.mkdir(parents=True, exist_ok=True)
        self.folder, self.port = folder, free_port()
        self.url = f"redis://127.0.0.1:{self.port}"
        usual = ["--bind", "127.0.0.1", "--port", self.port, "--dir", folder, "--save", ""]
        durable = ["--appendonly", "yes", "--appendfsync", "always"]
        super().__init__([find_server(), *usual, *durable, *options], output=subprocess.DEVNULL)

    def client(self):
        return redis.Redis.from_url(self.url, protocol=2)

    def call(self, *command):
        with self.client() as client:
            return client.execute_command(*command)

    def wait(self):
        with self.client() as client:
            wait_until(client.ping, tolerating=[redis.ConnectionError])


def follow(replica, primary):
    primary.call("CONFIG", "SET", "repl-diskless-sync-delay", 0)
    primary.call("CONFIG", "SET", "repl-ping-replica-period", 1)
    if isinstance(replica, ClusterNode):
        replica.meet(primary)
        name = primary.call("CLUSTER", "MYID")
        wait_until(lambda: replica.call("CLUSTER", "REPLICATE", name), 20, [redis.ResponseError])
    else:
        replica.call("REPLICAOF", "127.0.0.1", primary.port)
    await_copy(replica, primary)


def await_copy(replica, primary):
    """Until the replica has all that the primary has now."""
    written = primary.call("INFO")["master_repl_offset"]

    def has_it():
        info = replica.call("INFO")
        return info.get("master_link_status") == "up" and info["slave_repl_offset"] >= written

    wait_until(has_it, 60)


class Sentinel(RedisServer):
    """It watches the primary under the name `models`, and decides alone."""

    def __init__(self, folder, primary):
        super().__init__(folder)
        watch = f"sentinel monitor models 127.0.0.1 {primary.port} 1"
        settings = ["bind 127.0.0.1", f"port {self.port}", f"dir {folder}", watch]
        (folder / "sentinel.conf").write_text("\n".join(settings))
        self.command = [find_server(), folder / "sentinel.conf", "--sentinel"]


class ClusterNode(RedisServer):
    def __init__(self, folder, *options):
        self.bus_port = free_port()
        usual = ["--cluster-enabled", "yes", "--cluster-require-full-coverage", "no"]
        super().__init__(folder, *usual, "--cluster-port", self.bus_port, *options)

    def knows_all_slots(self):
        info = self.call("CLUSTER", "INFO")
        return b"cluster_state:ok" in info and b"cluster_slots_ok:%d" % SLOTS in info

    def meet(self, other):
        self.call("CLUSTER", "MEET", "127.0.0.1", other.port, other.bus_port)

    def wait(self):
        super().wait()
        if self.call("CLUSTER", "SLOTS"):
            wait_until(self.knows_all_slots)


def form_cluster(*nodes):
    """Each node gets an equal run of the slots, in order."""
    for number, node in enumerate(nodes):
        slots = range(number * SLOTS // len(nodes), (number + 1) * SLOTS // len(nodes))
        node.call("CLUSTER", "ADDSLOTSRANGE", slots[0], slots[-1])
        node.call("CLUSTER", "SET-CONFIG-EPOCH", number + 1)
    for node in nodes[1:]:
        node.meet(nodes[0])
    wait_until(lambda: all(node.knows_all_slots() for node in nodes))


class Service(Process):
    def __init__(self, redis_url, *options, environment=None, output=None, module="rillfit"):
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        serve = ["serve", "--port", self.port, "--redis-url", redis_url, *options]
        super().__init__([sys.executable, "-m", module, *serve], environment, output)

    def client(self, **options):
        return http_client(self.url, **options)

    def wait(self):
        def answers():
            assert self.process.poll() is None, "the service exited while starting"
            return client.get("/healthz").is_success

        with self.client() as client:
            wait_until(answers, START_SECONDS, tolerating=[httpx.TransportError])
