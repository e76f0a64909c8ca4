"""One service, never restarted, on a Redis that is reached by TLS with a password."""

import asyncio
import shutil
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import quote

import pytest

from rillfit.service.lanes import open_lanes
from rillfit.store.appends import PART
from rillfit.store.keys import Keys
from tests.support.models import Remote, ok, refused
from tests.support.servers import RedisServer, Service, free_port

PASSWORD = "hunter2/@:"
LINE = [{"x": x, "y": 2 * x} for x in range(5)]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("outages")


@pytest.fixture(scope="module")
def server(folder):
    certificate, key, port = folder / "certificate.pem", folder / "key.pem", free_port()
    request = "req -x509 -nodes -newkey rsa:2048 -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    command = ["openssl", *request.split(), "-out", certificate, "-keyout", key]
    subprocess.run(command, check=True, capture_output=True)
    tls = ["--tls-port", port, "--tls-cert-file", certificate, "--tls-key-file", key]
    user = ["--user", "rillfit", "on", f">{PASSWORD}", "~rillfit:*", "+@all"]
    with RedisServer(folder / "redis", *tls, "--tls-auth-clients", "no", *user) as running:
        address = f"rillfit:{quote(PASSWORD, safe='')}@127.0.0.1:{port}"
        running.secure_url = f"rediss://{address}?ssl_ca_certs={certificate}"
        yield running


@pytest.fixture(scope="module")
def api(server, folder):
    def keeps_the_secret(response):
        assert b"hunter2" not in response.read()

    log = folder / "service.log"
    with (
        log.open("w") as output,
        Service(server.secure_url, output=output) as service,
        service.client(event_hooks={"response": [keeps_the_secret]}) as client,
    ):
        yield client
    assert "rediss://127.0.0.1" in log.read_text()
    assert "hunter2" not in log.read_text()
    assert "Traceback" not in log.read_text()


@pytest.fixture
def model(api):
    model = Remote(api)
    model.observe(LINE)
    return model


def assert_writes_are_refused(model, cause):
    for body in LINE[0], LINE:
        response = model.post("/observe", body)
        assert cause in refused(response, 503)
        assert int(response.headers["retry-after"]) >= 1
    assert cause in refused(model.client.get("/readyz"), 503)
    ok(model.client.get("/healthz"))


def assert_predictions_are_stale(model):
    single, batch = model.predict(x=10), model.predict([{"x": 10}])
    assert (single["prediction"], single["stale"]) == (pytest.approx(20), True)
    assert (batch["predictions"], batch["stale"]) == ([pytest.approx(20)], True)


def assert_recovered(model, n):
    assert "stale" not in model.predict(x=10)
    assert model.observe(LINE[0])["n"] == n + 1
    ok(model.client.get("/readyz"))


def test_redis_away(server, model):
    server.kill()
    try:
        assert_writes_are_refused(model, "Redis is away")
        assert_predictions_are_stale(model)
        refused(model.get(), 503)
        refused(Remote(model.client).get("/predict", x=1), 503)
    finally:
        server.start()
    assert_recovered(model, n=5)


def test_redis_hung(server, model):
    def observe(key):
        return model.post("/observe", LINE[0], {"idempotency-key": key})

    with server.hung():
        with ThreadPoolExecutor() as pool:
            readiness = pool.submit(model.client.get, "/readyz")
            for response in [*pool.map(observe, "abc"), readiness.result()]:
                refused(response, 503)
        started = time.monotonic()
        assert model.predict(x=10)["stale"]
        assert time.monotonic() - started < 2
    for key in "abc":
        ok(observe(key))
    assert_recovered(model, n=8)


def test_redis_full(server, model):
    spare = Remote(model.client, retain=10)
    with server.client() as store:
        store.config_set("maxmemory", 1)
        try:
            assert_writes_are_refused(model, "Redis is full")
            refused(model.post("/refit"), 503)
            refused(Remote(model.client).put(), 503)
            assert "stale" not in model.predict(x=10)
            assert model.get("/export").is_success
            spare.delete()
        finally:
            store.config_set("maxmemory", 0)
    assert_recovered(model, n=5)


def test_redis_fills_up_in_the_middle_of_an_upload(server, model):
    table = "x,y\n" + "1,2\n" * 500_000
    with server.client() as store:
        store.config_set("maxmemory", store.info("memory")["used_memory"] + 5_000_000)
        try:
            assert "Redis is full" in refused(model.post("/observe", table), 503)
            assert not any(PART in field for field in store.hkeys(Keys.of(model.name).head))
        finally:
            store.config_set("maxmemory", 0)
    assert_recovered(model, n=5)


def test_redis_flushed(server, model):
    with server.client() as store:
        store.flushall()
        store.script_flush()
    refused(model.get("/predict", x=1), 404)
    assert ok(model.client.get("/models"))["total"] == 0
    assert model.observe(LINE)["n"] == 5


def test_redis_restored_from_a_backup(server, model, folder):
    with server.client() as store:
        store.save()
    model.observe([{"x": 1, "y": 100}] * 3)
    server.kill()
    shutil.rmtree(folder / "redis/appendonlydir")
    shutil.move(folder / "redis/dump.rdb", folder / "redis/appendonly.aof")
    server.start()
    assert model.predict(x=10)["prediction"] == pytest.approx(20)
    assert_recovered(model, n=5)


def test_a_password_that_is_withdrawn_and_given_back(server, model):
    with server.client() as store:
        store.execute_command("ACL SETUSER rillfit off")
        store.client_kill_filter(user="rillfit")
        try:
            assert_writes_are_refused(model, "Redis")
        finally:
            store.execute_command("ACL SETUSER rillfit on")
    assert_recovered(model, n=5)


@pytest.mark.parametrize(
    ("part", "mistake", "cause"),
    [("hunter2", "hunter3", "password"), ("ssl_ca_certs", "client_name", "certificate")],
)
def test_a_wrong_password_or_an_unknown_certificate_stops_the_start(server, part, mistake, cause):
    command = Service(server.secure_url.replace(part, mistake)).command
    start = subprocess.run(list(map(str, command)), capture_output=True, text=True, timeout=60)
    assert (start.returncode, cause in start.stderr) == (1, True)
    assert "hunter" not in start.stdout + start.stderr


def test_a_worker_that_starts_while_redis_is_away_waits_for_it(server):
    async def start():
        async with open_lanes(server.secure_url, lambda: None) as lanes:
            await lanes.probe()

    async def race():
        starting = asyncio.create_task(start())
        await asyncio.wait([starting], timeout=0.1)
        waited = not starting.done()
        await asyncio.to_thread(server.start)
        await starting
        return waited

    server.kill()
    assert asyncio.run(race())
