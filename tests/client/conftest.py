import threading
import uuid
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from rillfit_client import Client


class Scripted(BaseHTTPRequestHandler):
    """Answers with the next of the server's `statuses`, or hangs up if that is None."""

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        self.server.seen.append((self.path, self.headers["Idempotency-Key"], body))
        self.server.open.wait()
        if (status := self.server.statuses.pop(0) if self.server.statuses else 200) is not None:
            self.send_response_only(status)
            self.end_headers()
            self.wfile.write(b'{"detail": "as scripted", "code": "scripted", "skipped_rows": []}')


@pytest.fixture
def scripted():
    with HTTPServer(("127.0.0.1", 0), Scripted) as server:
        server.seen, server.statuses, server.open = [], [], threading.Event()
        server.url = f"127.0.0.1:{server.server_port}"
        server.open.set()
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.open.set()
        server.shutdown()


@pytest.fixture(scope="module")
def client(service):
    with Client(service.url) as connected:
        yield connected


@pytest.fixture
def fresh(client):
    return lambda: client.model(uuid.uuid4().hex)


@pytest.fixture
def model(fresh):
    return fresh()
