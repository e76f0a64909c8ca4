"""Kill processes and lose replies at chosen moments, while clients go on learning."""

import contextlib
from functools import partial

import httpx
import psutil

from rillfit.store import log
from tests.support.models import Remote
from tests.support.proxy import Proxy
from tests.support.servers import START_SECONDS, RedisServer, Service, wait_until
from tests.support.traffic import STAGED_ROWS, Traffic

WORKERS = 2
FAULTS = ["lose Redis's reply", "lose the HTTP reply", "kill Redis", "kill a worker", "kill all"]
# What marks each moment in a call to Redis, and in the HTTP request that leads to it.
MOMENTS = {
    "observe": (b"claims", b"/observe"),
    "large upload": (log.PART, b"/doomed-large/observe"),
    "snapshot and trim": (log.SNAPSHOT.sha, b"/brief/observe"),
    "refit": (log.INSTALL.sha, b"/refit"),
    "create": (log.CREATE.sha, b"/doomed/observe"),
    "delete": (log.DELETE.sha, b"DELETE"),
}
JOBS = [
    partial(Traffic.observe, name="brief"),
    partial(Traffic.observe, name="brief", rows=150),
    partial(Traffic.refit, name="brief"),
    partial(Traffic.observe, name="long"),
    partial(Traffic.observe, name="long", rows=7),
    partial(Traffic.live_and_die, name="doomed"),
    partial(Traffic.live_and_die, name="doomed-large", rows=STAGED_ROWS),
]


def run_faults(folder, plan, seed):
    """Each step of `plan` is a fault, a moment, and whether to strike before Redis has replied.

    Raises unless every acknowledged sample was learned exactly once; returns the clients' counts.
    """
    with contextlib.ExitStack() as stack:
        rig = Rig(stack, folder)
        with rig.service.client() as client:
            Remote(client, "brief", retain=100)
        with Traffic(f"http://127.0.0.1:{rig.front.port}", seed, *JOBS) as traffic:
            for step in plan:
                traffic.await_more(20)
                rig.strike(traffic, *step)
            traffic.await_more(20)
        with rig.redis.client() as client:
            assert not client.keys("*doomed*")
            assert client.zrange("rillfit:models", 0, -1) == [b"brief", b"long"]
        return traffic.counts


class Rig:
    """Clients, a proxy, the service, another proxy, and a Redis that syncs each write."""

    def __init__(self, stack, folder):
        self.redis = stack.enter_context(RedisServer(folder, "--auto-aof-rewrite-min-size", "1mb"))
        self.back = stack.enter_context(Proxy(self.redis.port))
        redis_url = f"redis://127.0.0.1:{self.back.port}"
        self.service = stack.enter_context(Service(redis_url, "--workers", WORKERS))
        self.front = stack.enter_context(Proxy(httpx.URL(self.service.url).port))

    def strike(self, traffic, fault, moment, early):
        in_redis, in_http = MOMENTS[moment]
        victim = {"kill Redis": self.redis, "kill all": self.service}.get(fault)
        if victim:
            sprung = self.back.lose_reply(in_redis, lambda _: victim.kill(), early)
        elif fault == "kill a worker":
            sprung = self.back.lose_reply(in_redis, self._kill_worker, early)
        elif fault == "lose Redis's reply":
            sprung = self.back.lose_reply(in_redis, early=early)
        else:
            sprung = self.front.lose_reply(in_http)
        wait_until(lambda: traffic.check() or sprung.is_set(), START_SECONDS)
        if victim:
            victim.start()

    def _kill_worker(self, port):
        """The one that called Redis from this port."""
        children = psutil.Process(self.service.process.pid).children()
        (worker,) = (child for child in children if port in _ports(child))
        worker.kill()


def _ports(process):
    try:
        return [connection.laddr.port for connection in process.net_connections("tcp")]
    except psutil.NoSuchProcess:
        return []
