import json
import signal
import socket
import subprocess
import sys
from importlib.metadata import version

import httpx
import psutil
import pytest

from rillfit.cli.workers import Worker
from rillfit.config import Config
from rillfit.errors import Unavailable
from tests.support.servers import START_SECONDS, wait_until


def all_end(processes):
    def runs(process):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE

    return wait_until(lambda: not any(map(runs, processes)), tolerating=[psutil.NoSuchProcess])


def test_samples_outlast_a_killed_supervisor_and_nothing_is_left_running(rillfit, tmp_path):
    key = {"Authorization": "Bearer s3cret"}
    options = "--data-dir", tmp_path, "--api-key", "s3cret", "--json-logs"
    first = rillfit("serve", "--port", 0, "--workers", 2, *options)
    url = first.ready()
    line = [{"x": x, "y": 2 * x + 1} for x in range(5)]
    assert httpx.post(f"{url}/observe", json=line).status_code == 401
    assert httpx.post(f"{url}/observe", json=line, headers=key).json()["n"] == 5

    first.process.kill()
    assert all_end([child for child in first.children if "python" in child.name()])

    second = rillfit("serve", *options, RILLFIT_PORT=url.rpartition(":")[2])
    assert second.ready() == url
    reply = httpx.get(f"{url}/predict?x=10", headers=key)
    assert reply.json()["prediction"] == pytest.approx(21)
    assert "server" not in reply.headers

    status, output = rillfit("serve", "--port", 0, *options).finish()
    assert (status, output.count("\n")) == (1, 1)
    assert "--data-dir" in output

    second.process.send_signal(signal.SIGHUP)
    assert second.finish() == (0, "")
    assert all_end(first.children + second.children)
    logged = [json.loads(line) for line in first.lines + second.lines]
    assert {entry["level"] for entry in logged} == {"INFO"}
    assert "s3cret" not in str(logged)


def test_a_dead_worker_is_replaced_and_a_hangup_ends_all(rillfit, tmp_path):
    def workers():
        children = served.process.children()
        return {child for child in children if "--multiprocessing-fork" in child.cmdline()}

    served = rillfit("serve", "--port", 0, "--workers", 2, "--data-dir", tmp_path)
    url, at_first = served.ready(), workers()
    assert len(at_first) == 2
    for worker in at_first:
        worker.kill()
    wait_until(lambda: len(workers() - at_first) == 2, tolerating=[psutil.NoSuchProcess])
    served.children += workers()
    assert httpx.get(f"{url}/readyz", timeout=60).is_success

    served.process.send_signal(signal.SIGHUP)
    status, output = served.finish()
    assert (status, output.count("is replaced"), output.count("\n")) == (0, 2, 2)
    assert all_end(served.children)


def test_a_worker_that_hangs_is_killed(redis_server, monkeypatch):
    monkeypatch.setattr("rillfit.cli.workers.SILENT_WORKER_SECONDS", 1)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        worker = Worker(Config(redis_url=redis_server.url), listener)
        try:
            wait_until(lambda: worker.heartbeats.value > 1, START_SECONDS)
            assert worker.check()
            psutil.Process(worker.process.pid).suspend()
            wait_until(lambda: not worker.check())
            assert worker.process.exitcode == -signal.SIGKILL
        finally:
            worker.process.kill()


def test_a_worker_that_cannot_start_is_not_replaced():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        worker = Worker(Config(redis_url=None), listener)
        worker.process.join(START_SECONDS)
    with pytest.raises(Unavailable, match="could not start"):
        worker.check()


def test_the_demo_streams_and_leaves_the_users_models_alone(rillfit, tmp_path):
    (scratch := tmp_path / "scratch").mkdir()
    demo = rillfit(
        *("demo", "--port", 0),
        RILLFIT_DATA_DIR=str(tmp_path / "mine"),
        RILLFIT_REDIS_URL=f"unix://{tmp_path}/mine.sock",
        TMPDIR=str(scratch),
    )
    models = demo.ready() + "/models"
    at_first = httpx.get(f"{models}/sensor").json()
    robust = httpx.post(f"{models}/sensor/ransac").json()
    assert at_first["coefficients"]["volts"] < 16
    assert robust["coefficients"]["volts"] == pytest.approx(18, abs=0.3)
    metrics = httpx.get(f"{models}/delivery-time/metrics").json()
    assert metrics["mae"] < metrics["baselines"]["mean"]["mae"] / 2
    assert wait_until(lambda: httpx.get(f"{models}/sensor").json()["n"] > at_first["n"] > 1000)

    demo.process.send_signal(signal.SIGINT)
    assert demo.finish()[0] == 0
    assert all_end(demo.children)
    assert list(tmp_path.rglob("*")) == [scratch]


def test_a_busy_port_is_one_line(rillfit, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        status, output = rillfit("serve", "--port", port, "--data-dir", tmp_path).finish()
    assert (status, output.count("\n")) == (1, 1)
    assert f"port {port}" in output


def test_a_bad_setting_is_one_line_that_names_it(rillfit):
    status, output = rillfit("serve", RILLFIT_WORKERS="many").finish()
    assert (status, output.count("\n")) == (1, 1)
    assert "--workers" in output


def test_help_loads_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "rillfit", "--help"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    loaded = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "typer" in loaded
    assert not loaded & {"numpy", "pydantic", "redis", "rich", "httpx", "uvicorn"}


def test_version(rillfit):
    assert rillfit("--version").finish() == (0, f"rillfit {version('rillfit')}\n")
