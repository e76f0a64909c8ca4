"""A format 1 store is upgraded model by model, as each is first written."""

import pytest

from rillfit.store import log
from tests.formats.make import answers, roll_back
from tests.formats.test_formats import FOLDER, load_store, near, read
from tests.support.models import Remote, ok
from tests.support.proxy import Proxy
from tests.support.servers import RedisServer, Service

SETTLED = FOLDER / "1-settled"


def formats(redis):
    return {redis.hget(key, "format") for key in redis.keys("*:head")}


def test_reading_changes_nothing_but_a_write_keeps_older_workers_out(api, redis_server):
    with redis_server.client() as redis:
        load_store(read(FOLDER / "1", "store"), redis)
        model, head = Remote(api, "refitted"), "rillfit:{refitted}:head"
        model.describe()
        assert redis.hget(head, "format") == b"1"
        model.observe({"a": 1, "y": 1})
        assert redis.hget(head, "format") == b"2"


@pytest.mark.parametrize("early", [True, False], ids=["during a write", "after a write"])
def test_a_crash_in_the_middle_of_the_upgrade_loses_nothing(tmp_path, early):
    """Redis and the service are killed at a model's first snapshot in the new format."""
    expected, names = read(SETTLED, "expected"), list(read(SETTLED, "expected")["models"])
    with (
        RedisServer(tmp_path) as server,
        Proxy(server.port) as proxy,
        Service(f"redis://127.0.0.1:{proxy.port}") as service,
        service.client() as api,
        server.client() as redis,
    ):
        load_store(read(SETTLED, "store"), redis)
        ok(Remote(api, names[0]).put(date_format="%Y-%m-%d"))
        killed = proxy.lose_reply(
            log.SNAPSHOT.sha, lambda _: (service.kill(), server.kill()), early
        )
        with pytest.raises(Exception, match=r"(?i)connect|read|refused"):  # noqa: PT012
            for _ in range(10_000):
                ok(Remote(api, names[1]).put(retain=100_001))
                ok(Remote(api, names[1]).put(retain=100_000))
        assert killed.wait(10)
        server.start()
        assert formats(redis) == {b"1", b"2"}
        service.start()
        for name in names:
            assert answers(Remote(api, name)) == near(expected["models"][name]), name
        assert roll_back(api) == near(expected["rolled_back"])
        assert formats(redis) == {b"2"}
