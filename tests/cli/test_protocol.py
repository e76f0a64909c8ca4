"""Joining a reply's head to its body holds nothing back, and an offer to upgrade is ignored."""

import asyncio
import json
import socket
import time
from email.utils import parsedate_to_datetime
from http.client import HTTPResponse
from unittest.mock import Mock

import pytest
import uvicorn
from starlette.responses import Response
from uvicorn.server import ServerState

from rillfit.cli.protocol import JoinedWrites

OFFER = {"connection": "Upgrade, HTTP2-Settings", "upgrade": "h2c", "http2-settings": "AAMAAABk"}


@pytest.mark.parametrize("method", [b"GET", b"HEAD"])
def test_uvicorn_sends_a_whole_reply_in_one_write(method):
    """This fails if uvicorn no longer writes, or ends a reply, where `JoinedWrites` steps in."""
    transport = Mock(asyncio.Transport)
    transport.is_closing.return_value, transport.get_extra_info.return_value = False, None

    async def ask():
        options = uvicorn.Config(Response(b"{}"), log_config=None, interface="asgi3", ws="none")
        protocol = JoinedWrites(options, state := ServerState(), {})
        protocol.connection_made(transport)
        protocol.data_received(method + b" / HTTP/1.1\r\nhost: a\r\n\r\n")
        await asyncio.gather(*state.tasks)

    asyncio.run(ask())
    transport.write.assert_not_called()
    transport.writelines.assert_called_once()
    head, body = transport.writelines.call_args.args[0]
    assert head.startswith(b"HTTP/1.1 200")
    assert body == (b"{}" if method == b"GET" else b"")


@pytest.mark.parametrize("connection", ["keep-alive", "close"])
def test_a_reply_with_no_body_is_sent(service, connection):
    with service.client() as client:
        reply = client.head("/openapi.json", headers={"connection": connection}, timeout=10)
    assert (reply.status_code, reply.content) == (200, b"")


def test_a_client_that_waits_to_send_its_body_is_told_to_go_on(service, new_model):
    body = b'{"x": 1, "y": 2}'
    head = (
        f"POST {new_model().path}/observe HTTP/1.1\r\nHost: localhost\r\nExpect: 100-continue\r\n"
    )
    with socket.create_connection(("127.0.0.1", service.port), 10) as link:
        link.sendall(f"{head}Content-Length: {len(body)}\r\n\r\n".encode())
        assert link.recv(4096).startswith(b"HTTP/1.1 100")
        link.sendall(body)
        assert link.recv(4096).endswith(b'{"n":1,"prediction":null}')


@pytest.mark.parametrize("framed", [bytes, lambda body: iter([body])], ids=["length", "chunks"])
def test_a_request_that_offers_http2_keeps_its_body(new_model, framed):
    model = new_model()

    def post(route, body):
        content = framed(json.dumps(body).encode())
        return model.client.post(model.path + route, content=content, headers=OFFER).json()

    assert post("/observe", [{"x": x, "y": 2 * x} for x in range(20_000)])["n"] == 20_000
    refit = post("/refit", {"method": "ridge", "apply": False})
    assert (refit["method"], refit["applied"]) == ("ridge", False)
    assert model.client.get(model.path, headers=OFFER).json()["n"] == 20_000


@pytest.mark.parametrize("connection", ["Upgrade", "close, Upgrade"])
def test_an_offer_and_its_body_in_one_packet(api, new_model, connection):
    head = f"POST {new_model().path}/observe HTTP/1.1\r\nHost: a\r\nConnection: {connection}\r\n"
    with socket.create_connection((api.base_url.host, api.base_url.port), 10) as link:
        link.sendall(head.encode() + b'Upgrade: h2c\r\nContent-Length: 13\r\n\r\n{"x":1,"y":2}')
        with HTTPResponse(link) as reply:
            reply.begin()
            assert json.load(reply)["n"] == 1


def test_a_tunnel_is_refused(api):
    with socket.create_connection((api.base_url.host, api.base_url.port), 10) as link:
        link.sendall(f"CONNECT 127.0.0.1:{api.base_url.port} HTTP/1.1\r\n\r\n".encode())
        assert link.recv(4096).startswith(b"HTTP/1.1 400")


@pytest.mark.parametrize("path", ["/healthz", "/models/absent/predict"])
def test_a_reply_is_dated(api, path):
    assert abs(parsedate_to_datetime(api.get(path).headers["date"]).timestamp() - time.time()) < 60
