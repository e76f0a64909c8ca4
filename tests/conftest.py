"""One Redis and one service are shared by the tests, each of which has models of its own."""

import gc
from functools import partial

import pytest
from hypothesis import settings

from tests.support.leaks import open_leak_check
from tests.support.models import Remote
from tests.support.servers import RedisServer, Service

pytest.register_assert_rewrite("tests.support.invariants")

settings.register_profile("repeatable", derandomize=True, deadline=None, database=None)
settings.load_profile("repeatable")

# The libraries' millions of objects are no garbage, and each full collection would visit them all.
gc.set_threshold(100_000)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """For `--dist loadgroup`: tests that share servers stay together, to start them once."""
    for item in items:
        folder = item.path.parent.name
        group = folder if folder in ("api", "dashboard") else f"{folder}/{item.path.stem}"
        item.add_marker(pytest.mark.xdist_group(group))


def pytest_collection_finish():
    gc.freeze()


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture(scope="session")
def redis_server(tmp_path_factory):
    with RedisServer(tmp_path_factory.mktemp("redis"), "--appendfsync", "no") as server:
        yield server


@pytest.fixture(scope="session")
def leak_check(redis_server):
    with open_leak_check(redis_server) as check:
        yield check


@pytest.fixture(autouse=True)
def no_leaked_keys(request):
    if "redis_server" not in request.fixturenames:
        yield
        return
    with request.getfixturevalue("leak_check").around_a_test():
        yield


@pytest.fixture(scope="session")
def service(redis_server):
    with Service(redis_server.url) as running:
        yield running


@pytest.fixture(scope="session")
def api(service):
    with service.client() as client:
        yield client


@pytest.fixture(scope="session")
def other_api(redis_server):
    """A second worker on the same Redis."""
    with Service(redis_server.url) as running, running.client() as client:
        yield client


@pytest.fixture
def new_model(api):
    return partial(Remote, api)


@pytest.fixture
def store(redis_server):
    with redis_server.client() as client:
        yield client
