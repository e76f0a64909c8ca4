import os
import signal
import stat
import subprocess
import sys
import time

import psutil
import pytest
from redis import Redis
from redis.backoff import ConstantBackoff
from redis.retry import Retry

from rillfit.errors import Conflict, Unavailable
from rillfit.store.local import PrivateRedis, find_server

CRASHING_OWNER = """
import os, pathlib, sys, redis
from rillfit.store.local import PrivateRedis
with PrivateRedis(pathlib.Path(sys.argv[1])) as server:
    redis.from_url(server.url).set("kept", "yes")
    print(server.pid, flush=True)
    os.kill(os.getpid(), 9)
"""


def has_ended(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_it_is_durable_and_private(tmp_path):
    with PrivateRedis(tmp_path) as server, Redis.from_url(server.url) as client:
        settings = client.config_get("*")
        assert psutil.Process(server.pid).net_connections("inet") == []
    assert (settings["appendonly"], settings["appendfsync"]) == ("yes", "always")
    assert settings["maxmemory-policy"] == "noeviction"
    assert stat.S_IMODE((tmp_path / "redis").stat().st_mode) == 0o700
    assert has_ended(server.pid)


@pytest.mark.parametrize("folder", ["my data 100% #1?", "long" * 40])
def test_data_outlasts_the_server_in_any_folder(tmp_path, folder):
    for expected in (1, 2):
        with PrivateRedis(tmp_path / folder) as server, Redis.from_url(server.url) as client:
            assert client.incr("starts") == expected


def test_a_second_owner_is_refused_and_disturbs_nothing(tmp_path):
    with PrivateRedis(tmp_path) as first, Redis.from_url(first.url) as client:
        pid = first.pid
        with pytest.raises(Conflict, match="--data-dir"), PrivateRedis(tmp_path):
            pass
        assert client.info()["process_id"] == pid


def test_a_server_left_by_a_crash_is_replaced(tmp_path):
    crash = subprocess.run([sys.executable, "-c", CRASHING_OWNER, tmp_path], capture_output=True)
    leftover = int(crash.stdout)
    assert not has_ended(leftover)
    with PrivateRedis(tmp_path) as server, Redis.from_url(server.url) as client:
        assert has_ended(leftover)
        assert client.get("kept") == b"yes"


def test_a_killed_server_comes_back_with_its_data(tmp_path):
    patient = Retry(ConstantBackoff(0.05), retries=200)
    with PrivateRedis(tmp_path) as server, Redis.from_url(server.url, retry=patient) as client:
        client.set("kept", "yes")
        killed = server.pid
        os.kill(killed, signal.SIGKILL)
        time.sleep(0.3)
        assert client.get("kept") == b"yes"
        assert server.pid != killed
    assert has_ended(server.pid)


def test_a_damaged_log_is_reported_and_left_as_it_is(tmp_path):
    with PrivateRedis(tmp_path) as server, Redis.from_url(server.url) as client:
        client.set("kept", "yes")
    (log,) = (path for path in tmp_path.rglob("*.aof") if b"kept" in path.read_bytes())
    log.write_bytes(damaged := b"damage\r\n" + log.read_bytes())
    with pytest.raises(Unavailable, match="Bad file format"), PrivateRedis(tmp_path):
        pass
    assert log.read_bytes() == damaged


def test_without_a_server_it_says_how_to_install_one(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(Unavailable, match=r"install .*redis"):
        find_server()
