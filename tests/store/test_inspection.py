import asyncio
import socket

import pytest
from redis import Redis

from rillfit.errors import Conflict, Unavailable
from rillfit.store.inspection import Durability, check_redis
from rillfit.store.local import PrivateRedis


def check(url):
    return asyncio.run(check_redis(url))


@pytest.fixture
def own_redis(tmp_path):
    with PrivateRedis(tmp_path) as server, Redis.from_url(server.url) as admin:
        yield server.url, admin


@pytest.mark.parametrize(
    ("command", "durability"),
    [
        ("CONFIG SET maxmemory-policy volatile-lru", Durability.SYNCED),
        ("CONFIG SET appendfsync everysec", Durability.UNSYNCED),
        ("CONFIG SET no-appendfsync-on-rewrite yes", Durability.UNSYNCED),
        ("CONFIG SET appendonly no", Durability.NO_LOG),
        ("ACL SETUSER default -config", Durability.UNKNOWN),
        ("ACL SETUSER default -@dangerous", Durability.UNKNOWN),
    ],
)
def test_durability_is_reported(own_redis, command, durability):
    url, admin = own_redis
    admin.execute_command(*command.split())
    assert check(url) is durability


def test_evicting_any_key_is_refused_even_without_config(own_redis):
    url, admin = own_redis
    admin.config_set("maxmemory-policy", "allkeys-lfu")
    admin.execute_command("ACL", "SETUSER", "default", "-config")
    with pytest.raises(Conflict, match=r"allkeys-lfu.*noeviction"):
        check(url)


def test_an_old_version_is_refused(own_redis):
    with pytest.raises(Conflict, match="is version"):
        asyncio.run(check_redis(own_redis[0], oldest=(100, 0)))


def test_passwords_are_neither_logged_nor_shown(own_redis, caplog):
    url, admin = own_redis
    admin.config_set("requirepass", "s3cret")
    caplog.set_level("INFO", "rillfit")
    check(url.replace("unix://", "unix://:s3cret@"))
    with pytest.raises(Unavailable, match="password") as refusal:
        check(url + "?password=s3cret-mistyped")
    assert "syncs each sample" in caplog.text
    assert "s3cret" not in caplog.text + str(refusal.value)


def test_an_unreachable_server_is_named():
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{deaf.getsockname()[1]}"
        with pytest.raises(Unavailable, match=f"redis://{address}") as refusal:
            check(f"redis://me:s3cret@{address}")
    assert "s3cret" not in str(refusal.value)
