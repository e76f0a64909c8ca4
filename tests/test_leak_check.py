"""The check that runs around every test on the shared Redis finds each kind of leak."""

import pytest

from rillfit.store.keys import MODELS, Keys
from tests.support.leaks import LeakCheck, open_leak_check
from tests.support.servers import RedisServer

HEAD = Keys.of("a").head


@pytest.fixture
def check(tmp_path):
    with RedisServer(tmp_path) as server, open_leak_check(server) as opened:
        yield opened


def make_model(store):
    store.zadd(MODELS, {"a": 0})
    store.hset(HEAD, "cursor", "g:0:0:")


def test_each_loose_end_is_found(check):
    make_model(check.store)
    check.store.hset(HEAD, mapping={"part:1": "", "part:2": "", "place:part:2": 1, "hold:1": 0})
    check.store.set("stray", "")
    assert check.loose_ends() == {b"stray", HEAD + b" part:1", HEAD + b" hold:1"}


def test_a_loose_end_fails_the_test_that_left_it_and_not_the_next(check, monkeypatch):
    monkeypatch.setattr("tests.support.leaks.SETTLE_SECONDS", 0.1)
    with pytest.raises(AssertionError, match="stray"), check.around_a_test():
        check.store.set("stray", "")
    monkeypatch.undo()
    with check.around_a_test():
        make_model(check.store)
    assert check.store.keys() == [b"stray"]


def test_a_deletion_that_leaves_a_key_is_found(check):
    careless = LeakCheck(check.store, lambda name: check.store.zrem(MODELS, name))
    with pytest.raises(AssertionError, match="head"), careless.around_a_test():
        make_model(check.store)
