"""Faults at chosen moments, while clients go on learning."""

import contextlib
import itertools
import random
import shutil
import socket
from functools import partial

import psutil

from rillfit.store import log
from rillfit.store.appends import PART
from rillfit.store.pending import FEWEST_ROWS
from tests.support.models import Remote, ok
from tests.support.proxy import Proxy
from tests.support.servers import START_SECONDS, RedisServer, Service, follow, wait_until
from tests.support.torn import file_sizes, tear_since
from tests.support.traffic import STAGED_ROWS, Traffic

WORKERS = 2
STALL_SECONDS = 0.5
REQUESTS_BETWEEN = 20
# What marks each moment in a call to Redis, and in the HTTP request that leads to it.
MOMENTS = {
    "observe": (b"claims", b"/observe"),
    "large upload": (PART, b"/doomed-large/observe"),
    "snapshot and trim": (log.SNAPSHOT.sha, b"/brief/observe"),
    "refit": (log.INSTALL.sha, b"/refit"),
    "correction": (log.REWRITE.sha, b"/long/forget"),
    "late labels": (b"spans", b'[{"id": "'),
    "create": (log.CREATE.sha, b"/doomed/observe"),
    "delete": (log.DELETE.sha, b"DELETE"),
}
JOBS = [
    partial(Traffic.observe, name="brief"),
    partial(Traffic.observe, name="brief", rows=150),
    partial(Traffic.refit, name="brief"),
    partial(Traffic.observe, name="long"),
    partial(Traffic.observe, name="long", rows=7),
    partial(Traffic.amend, name="brief"),
    partial(Traffic.amend, name="long"),
    partial(Traffic.label_late, name="long", rows=FEWEST_ROWS),
    partial(Traffic.list_model, name="long"),
    partial(Traffic.live_and_die, name="doomed"),
    partial(Traffic.live_and_die, name="doomed-large", rows=STAGED_ROWS),
]


def run_faults(folder, plan, seed):
    """Each step of `plan` is a fault, a moment, and whether to strike before Redis has replied.

    Raises unless every acknowledged write took effect exactly once; returns the clients' counts.
    """
    with contextlib.ExitStack() as stack:
        rig = Rig(stack, folder, seed)
        with rig.traffic as traffic:
            for fault, moment, early in plan:
                traffic.await_more(REQUESTS_BETWEEN)
                FAULTS[fault](rig, moment, early)
            traffic.await_more(REQUESTS_BETWEEN)
        with rig.redis.client() as client:
            assert not client.keys("*doomed*")
            assert client.zrange("rillfit:models", 0, -1) == [b"brief", b"long"]
        return traffic.counts


class Rig:
    """Clients, a proxy, the service, another proxy, and a Redis that syncs each write."""

    def __init__(self, stack, folder, seed):
        self._stack, self._chance = stack, random.Random(seed)
        self._folders = (folder / f"redis-{number}" for number in itertools.count())
        self.redis = self._new_redis()
        self.back = stack.enter_context(Proxy(self.redis.port))
        redis_url = f"redis://127.0.0.1:{self.back.port}"
        impatient = {"RILLFIT_STALL_SECONDS": str(STALL_SECONDS)}
        self.service = Service(redis_url, "--workers", WORKERS, environment=impatient)
        stack.enter_context(self.service)
        self.front = stack.enter_context(Proxy(self.service.port))
        self.traffic = Traffic(f"http://127.0.0.1:{self.front.port}", seed, *JOBS)
        self._retains = itertools.count(100_000, -1)
        with self.service.client() as client:
            Remote(client, "brief", retain=100)
            Remote(client, "long", retain=next(self._retains))

    def lose_reply_of_redis(self, moment, early, action=lambda port: None, **hooks):
        self._await(self.back.lose_reply(MOMENTS[moment][0], action, early, **hooks))

    def lose_http_reply(self, moment, _):
        self._await(self.front.lose_reply(MOMENTS[moment][1]))

    def kill_redis(self, moment, early):
        self.lose_reply_of_redis(moment, early, lambda _: self.redis.kill())
        self.redis.start()

    def kill_service(self, moment, early):
        self.lose_reply_of_redis(moment, early, lambda _: self.service.kill())
        self.service.start()

    def kill_worker(self, moment, early):
        def kill_caller(port):
            children = psutil.Process(self.service.process.pid).children()
            for worker in [child for child in children if port in _ports(child)]:
                worker.kill()
                killed.append(worker)

        killed = []
        while not killed:  # a caller that has hung up already cannot be told
            self.lose_reply_of_redis(moment, early, kill_caller)

    def tear_log(self, moment, _):
        """Only what was never acknowledged is torn. The harm would show at the second start."""

        def mark():
            self.back.mute()
            sizes.update(file_sizes(self.redis.folder))

        torn = False
        while not torn:
            sizes = {}
            self.lose_reply_of_redis(moment, False, lambda _: self.redis.kill(), before=mark)
            torn = tear_since(self.redis.folder, sizes, self._chance)
            self.redis.start()
            self.back.unmute()
            self.traffic.await_more(REQUESTS_BETWEEN)
        self.redis.kill()
        self.redis.start()
        for name in "brief", "long":  # a warm worker reads its log again only for such a request
            self.traffic.call("GET", f"/models/{name}/plot").raise_for_status()

    def fail_over(self, moment, early):
        """A planned one, which waits for the replica. Open connections stay on the old primary."""
        old, new = self.redis, self._new_redis()
        follow(new, old)
        wait_until(lambda: old.call("INFO")["slave0"]["state"] == "online", START_SECONDS)
        self.lose_reply_of_redis(moment, early, lambda _: old.call("FAILOVER"))
        wait_until(lambda: new.call("INFO")["role"] == "master", START_SECONDS)
        self.back.point_at(new.port)
        self.traffic.await_more(REQUESTS_BETWEEN)
        self.redis = new
        old.kill()
        shutil.rmtree(old.folder)

    def fill_memory(self, moment, early):
        limit = partial(self.redis.call, "CONFIG", "SET", "maxmemory")
        self.lose_reply_of_redis(moment, early, lambda _: limit(1))
        ok(self.traffic.call("PUT", "/models/long", json={"retain": next(self._retains)}))
        limit(0)

    def stall_upload(self, moment, early):
        """Its whole rows would upset the audit, if they were learned."""
        self.lose_reply_of_redis(moment, early)
        head = "POST /models/long/observe HTTP/1.1\r\nHost: a\r\nContent-Type: text/csv\r\n"
        with socket.create_connection(("127.0.0.1", self.front.port), START_SECONDS) as link:
            link.sendall(f"{head}Content-Length: 9999\r\n\r\nx0,x1,x2,y\n1,1,1,99\n".encode())
            assert link.recv(4096).startswith(b"HTTP/1.1 408")

    def _new_redis(self):
        server = RedisServer(next(self._folders), "--auto-aof-rewrite-min-size", "16mb")
        return self._stack.enter_context(server)

    def _await(self, sprung):
        wait_until(lambda: self.traffic.check() or sprung.is_set(), START_SECONDS)


FAULTS = {
    "Redis's reply lost": Rig.lose_reply_of_redis,
    "HTTP reply lost": Rig.lose_http_reply,
    "Redis killed": Rig.kill_redis,
    "a worker killed": Rig.kill_worker,
    "the whole service killed": Rig.kill_service,
    "Redis's file torn": Rig.tear_log,
    "a failover": Rig.fail_over,
    "Redis full": Rig.fill_memory,
    "an upload stalled": Rig.stall_upload,
}


def _ports(process):
    try:
        return [connection.laddr.port for connection in process.net_connections("tcp")]
    except psutil.NoSuchProcess:
        return []
