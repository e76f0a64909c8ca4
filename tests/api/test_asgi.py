"""`rillfit.asgi:app` under a server that knows nothing of Rillfit."""

import subprocess
import sys
from functools import partial

import pytest

from tests.support.models import Remote, refused
from tests.support.servers import START_SECONDS, RedisServer, Service

# Serves the app with the optional parts of ASGI taken away. A header names the local address.
BARE = """
from rillfit.asgi import app as whole

async def app(scope, receive, send):
    optional = "raw_path", "root_path", "state", "client", "server", "scheme", "extensions"
    bare = {key: value for key, value in scope.items() if key not in optional}
    if address := dict(scope.get("headers", ())).get(b"local-address"):
        bare["server"] = address.decode(), 8000
    await whole(bare, receive, send)
"""


def under_uvicorn(redis_url, app="rillfit.asgi:app", output=None):
    service = Service(redis_url, environment={"RILLFIT_REDIS_URL": redis_url}, output=output)
    service.command = [sys.executable, "-m", "uvicorn", app, "--port", service.port]
    return service


def works(client):
    model = Remote(client, half_life=50)
    model.learn([[0], [1], [2], [3]], [1, 3, 5, 7])
    assert model.refit()["method"] == "svd"
    assert model.predict({"x": [10]})["prediction"] == pytest.approx(21)
    assert client.get("/dashboard").is_success


def test_plain_uvicorn_serves_it_by_the_same_rules(redis_server):
    with under_uvicorn(redis_server.url) as service, service.client() as client:
        works(client)
        refused(client.get("/models", headers={"origin": "https://other.example"}), 403)


def test_it_needs_no_optional_part_and_with_no_key_serves_only_loopback(redis_server, tmp_path):
    (tmp_path / "bare.py").write_text(BARE)
    service = under_uvicorn(redis_server.url, "bare:app")
    service.command += "--app-dir", tmp_path
    loopback = {"local-address": "127.0.0.1"}
    service.client = partial(service.client, headers=loopback)
    with service, service.client() as client:
        works(client)
        for address in "192.0.2.1", "0.0.0.0", "":
            for method, path in ("GET", "/models"), ("POST", "/observe"):
                response = client.request(method, path, headers={"local-address": address})
                assert "RILLFIT_API_KEY" in refused(response, 403)


def test_an_unsafe_redis_stops_the_start(tmp_path):
    with RedisServer(tmp_path, "--maxmemory-policy", "allkeys-lru") as redis:
        service = under_uvicorn(redis.url, output=subprocess.PIPE)
        service.launch()
        try:
            _, log = service.process.communicate(timeout=START_SECONDS)
        finally:
            service.kill()
    assert service.process.returncode
    assert b"noeviction" in log
