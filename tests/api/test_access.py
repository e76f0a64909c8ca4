"""Keys, and with no key, the browser's origin."""

import pytest
from typer.testing import CliRunner

from rillfit.api.access import Access
from rillfit.cli.main import app
from rillfit.config import Config
from rillfit.errors import Forbidden
from tests.support.models import Remote, ok, refused
from tests.support.servers import Service

SAMPLE = {"x": 1, "y": 2}
PUBLIC = ["/", "/dashboard", "/docs", "/openapi.json", "/healthz", "/readyz"]


@pytest.fixture(scope="module")
def guarded(redis_server):
    keys = {"RILLFIT_API_KEY": "writer", "RILLFIT_READ_KEY": "reader"}
    with Service(redis_server.url, environment=keys) as service:
        yield service


@pytest.fixture(scope="module")
def writer(guarded):
    with guarded.client(headers={"authorization": "Bearer writer"}) as client:
        yield client


@pytest.fixture(scope="module")
def reader(guarded):
    with guarded.client(headers={"authorization": "bearer reader"}) as client:
        yield client


@pytest.fixture
def model(writer):
    model = Remote(writer)
    model.observe(SAMPLE)
    return model


def operations(api, model):
    for path, methods in ok(api.get("/openapi.json"))["paths"].items():
        for method in methods:
            yield method.upper(), path.replace("{name}", model.name)


@pytest.mark.parametrize("sent", ["", "Bearer", "Bearer writ", "Basic writer", b"Bearer \xff"])
def test_every_route_but_the_public_ones_needs_the_key(writer, model, sent):
    for method, path in operations(writer, model):
        response = writer.request(method, path, headers={"authorization": sent})
        if path not in PUBLIC:
            assert "Authorization: Bearer" in refused(response, 401)
            assert response.headers["www-authenticate"] == "Bearer"
    assert model.describe()["n"] == 1


@pytest.mark.parametrize("path", PUBLIC)
def test_pages_and_probes_are_public(writer, path):
    assert not writer.get(path, headers={"authorization": ""}).is_error


def test_the_read_key_only_predicts_and_views(reader, writer, model):
    for method, path in operations(reader, model):
        allowed = path.endswith("/predict") or (method == "GET" and not path.endswith("/export"))
        assert (reader.request(method, path).status_code not in (401, 403)) == allowed, path
    assert model.on(reader).predict({"x": 1})["prediction"] == 2
    assert "read-only" in refused(model.on(reader).post("/predict", {"x": 1, "id": "a"}), 403)
    assert model.on(reader).get("/export%0A").is_client_error
    assert [ok(client.get("/access"))["write"] for client in (reader, writer)] == [False, True]


def test_feed_takes_the_key_from_its_option_or_the_environment(guarded, model, tmp_path):
    (path := tmp_path / "small.csv").write_text("x,y\n1,2\n")

    def feed(*options, **environment):
        arguments = ["feed", str(path), "--url", guarded.url, "--model", model.name, *options]
        return CliRunner().invoke(app, arguments, env=environment, catch_exceptions=False)

    assert "--api-key" in feed(RILLFIT_API_KEY="wrong").stderr
    assert feed(RILLFIT_API_KEY="writer").exit_code == feed("--api-key", "writer").exit_code == 0
    assert model.describe()["n"] == 3


def test_with_a_key_any_host_is_served(writer):
    ok(writer.get("/models", headers={"host": "rillfit.example", "origin": "https://a.example"}))


@pytest.mark.parametrize(
    "headers",
    [
        {"origin": "https://other.example"},
        {"origin": "null"},
        {"origin": "http://127.0.0.1:1"},
        {"sec-fetch-site": "cross-site"},
        {"sec-fetch-site": "same-site"},
        {"host": "rebound.example", "origin": "http://rebound.example"},
        {"host": "localhost.rebound.example"},
        {"host": "127.0.0.1.rebound.example:8000"},
    ],
    ids=str,
)
def test_with_no_key_another_site_can_neither_write_nor_read(api, new_model, headers):
    model = new_model(retain=1)
    for method, path in [*operations(api, model), ("OPTIONS", "/observe")]:
        response = api.request(method, path, headers=headers, json=SAMPLE)
        assert "access-control-allow-origin" not in response.headers
        if path not in PUBLIC:
            refused(response, 403)
    assert model.describe()["n"] == 0


@pytest.mark.parametrize("host", ["localhost:8000", "[::1]:8000", "127.0.0.1", "app:8000"])
def test_with_no_key_our_own_pages_are_served(new_model, host):
    headers = {"host": host, "origin": f"http://{host}", "sec-fetch-site": "same-origin"}
    assert new_model().observe(SAMPLE, headers=headers)["n"] == 1


def test_a_host_can_be_allowed():
    access = Access(Config(allowed_hosts="Rillfit.example"))
    assert access.may_write("/observe", {b"host": b"rillfit.example:443"})
    with pytest.raises(Forbidden, match="allowed-hosts"):
        access.may_write("/observe", {b"host": b"not.rillfit.example"})


def test_another_site_may_link_to_the_dashboard(api):
    assert api.get("/dashboard", headers={"sec-fetch-site": "cross-site"}).is_success


@pytest.mark.parametrize("server", [("192.0.2.1", 80), ("::", 80), ("/run/app.sock", None), None])
def test_beyond_loopback_needs_a_key_or_the_opt_out(server):
    for config in Config(api_key="key"), Config(no_auth=True):
        Access(config).check_address(server)
    with pytest.raises(Forbidden, match="RILLFIT_NO_AUTH"):
        Access(Config()).check_address(server)
