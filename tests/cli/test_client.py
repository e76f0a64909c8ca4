import socket
import threading
from contextlib import closing
from functools import partial
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from rillfit.cli.client import Client, Unconfirmed
from rillfit.errors import InvalidInput, Unavailable

HANG_UP = None


class Scripted(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        self.server.seen.append((self.path, self.headers["Idempotency-Key"], body))
        if (status := self.server.statuses.pop(0)) is not HANG_UP:
            self.send_response_only(status)
            self.end_headers()
            self.wfile.write(b'{"detail": "as scripted"}')


@pytest.fixture
def scripted():
    with HTTPServer(("127.0.0.1", 0), Scripted) as server:
        server.seen = []
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        with closing(Client(f"127.0.0.1:{server.server_port}", None)) as caller:
            yield server, caller
        server.shutdown()


def test_a_piece_is_repeated_under_its_own_key(scripted):
    server, caller = scripted
    server.statuses = [HANG_UP, 503, 200, 200]
    for _ in range(2):
        caller.call("POST", "m", "/observe", content=b"piece")
    *attempts, following = server.seen
    assert attempts == 3 * attempts[:1]
    assert following[1] != attempts[0][1]


def test_a_refusal_is_not_repeated_and_names_stay_in_their_place(scripted):
    server, caller = scripted
    server.statuses = [422]
    with pytest.raises(InvalidInput, match="as scripted"):
        caller.call("POST", "../a?b", "/observe", content=b"piece")
    assert [path for path, *_ in server.seen] == ["/models/%2E%2E%2Fa%3Fb/observe"]


def test_giving_up_tells_whether_the_request_may_have_arrived(scripted):
    hasty = partial(Client, api_key=None, first_contact_seconds=0.05, outage_seconds=0.05)
    server, patient = scripted
    server.statuses = [503] * 3
    with closing(hasty(patient.url)) as caller, pytest.raises(Unconfirmed):
        caller.call("POST", "m", content=b"piece")
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        url = f"http://me:s3cret@127.0.0.1:{deaf.getsockname()[1]}"
        with closing(hasty(url)) as unheard, pytest.raises(Unavailable) as failure:
            unheard.call("POST", "m", content=b"piece")
    assert failure.type is Unavailable
    assert "s3cret" not in str(failure.value)
