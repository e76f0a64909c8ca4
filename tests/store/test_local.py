import os
import re
import signal
import stat
import subprocess
import sys
from contextlib import suppress

import psutil
import pytest
from redis import Redis, RedisError
from redis.backoff import ConstantBackoff
from redis.retry import Retry

from rillfit.errors import Conflict, Unavailable
from rillfit.machine import memory_bytes
from rillfit.store.local import PrivateRedis, find_server
from tests.support.servers import wait_until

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
        wait_until(lambda: has_ended(killed))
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


def test_its_memory_is_limited_by_default_or_as_asked(tmp_path):
    for asked, limit in (None, memory_bytes() // 2), (50_000_000, 50_000_000):
        with PrivateRedis(tmp_path, asked) as server, Redis.from_url(server.url) as client:
            assert client.info()["maxmemory"] == limit


def test_it_runs_in_a_locale_that_every_machine_has(tmp_path, monkeypatch):
    """Only newer servers exit otherwise, so the test asks a script that stands in front."""
    server = tmp_path / "redis-server"
    server.write_text(f'#!/bin/sh\n[ "$LC_ALL" = C ] && exec {find_server()} "$@"\n')
    server.chmod(0o700)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("LC_ALL", "xx_XX.UTF-8")
    with PrivateRedis(tmp_path) as private, Redis.from_url(private.url) as client:
        assert client.ping()


@pytest.mark.skipif(not psutil.LINUX, reason="limits another process")
def test_the_log_says_why_it_ended(tmp_path, caplog):
    with PrivateRedis(tmp_path) as server, Redis.from_url(server.url) as client:
        psutil.Process(server.pid).rlimit(psutil.RLIMIT_FSIZE, (50_000, 50_000))
        with suppress(RedisError):
            client.set("large", bytes(100_000))
        wait_until(lambda: "Restarting" in caplog.text)
    assert re.search("File size limit|short write|Can't recover from AOF", caplog.text)
    assert re.search(r"its disk has [\d,]+ MiB free", caplog.text)


def test_without_a_server_it_says_how_to_install_one(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(Unavailable, match=r"install .*redis"):
        find_server()
