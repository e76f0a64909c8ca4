"""Joining a reply's head to its body must hold nothing back."""

import socket

import pytest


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
    with socket.create_connection(("127.0.0.1", int(service.url.rpartition(":")[2])), 10) as link:
        link.sendall(f"{head}Content-Length: {len(body)}\r\n\r\n".encode())
        assert link.recv(4096).startswith(b"HTTP/1.1 100")
        link.sendall(body)
        assert link.recv(4096).endswith(b'{"n":1,"prediction":null}')
