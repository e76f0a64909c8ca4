"""Finding what a test has left in Redis, beyond the models that it made."""

from contextlib import contextmanager

from anyio.from_thread import start_blocking_portal

from rillfit.errors import Conflict
from rillfit.service.lanes import open_lanes
from rillfit.store.appends import PART
from rillfit.store.keys import MODELS, Keys
from tests.support.servers import wait_until

SETTLE_SECONDS = 2  # a job may outlast the client that gave up on it


class LeakCheck:
    def __init__(self, store, delete_model):
        self.store, self.delete_model = store, delete_model

    def models(self):
        return {name.decode() for name in self.store.zrange(MODELS, 0, -1)}

    def keys(self):
        return set(self.store.keys()) - {MODELS}

    def loose_ends(self):
        """Keys of no listed model, holds, and staged parts that never reached a log."""
        listed = [Keys.of(name) for name in self.models()]
        found = list(self.keys().difference(*listed))
        for keys in listed:
            fields = set(self.store.hkeys(keys.head))
            found += [
                b"%b %b" % (keys.head, field)
                for field in fields
                if field.startswith(b"hold:")
                or (field.startswith(PART) and b"place:" + field not in fields)
            ]
        return set(found)

    def delete(self, name):
        try:
            self.delete_model(name)
        except Conflict:  # a model in a newer format is never touched
            self.store.delete(*Keys.of(name))
            self.store.zrem(MODELS, name)

    @contextmanager
    def around_a_test(self):
        """Models that were there before, such as a wider fixture's, stay."""
        models, keys, earlier_faults = self.models(), self.keys(), self.loose_ends()
        yield
        try:
            wait_until(lambda: self.loose_ends() <= earlier_faults, SETTLE_SECONDS)
        except TimeoutError:
            raise AssertionError(f"left in Redis: {self.loose_ends() - earlier_faults}") from None
        for name in self.models() - models:
            self.delete(name)
        assert self.models() == models, f"models came or went: {self.models() ^ models}"
        assert self.keys() == keys, f"keys came or went: {self.keys() ^ keys}"


@contextmanager
def open_leak_check(server):
    """Models are deleted by the service's own code, on a thread, as a test may run a loop."""
    with (
        server.client() as store,
        start_blocking_portal() as portal,
        portal.wrap_async_context_manager(open_lanes(server.url, lambda: None)) as lanes,
    ):
        yield LeakCheck(store, lambda name: portal.call(lanes.delete, name))
