"""Small requests that go straight to the gateway are served as all others are."""

import asyncio
import gzip
import json
import random
import socket
from contextlib import asynccontextmanager

import pytest
import uvicorn
from starlette.applications import Starlette

from rillfit.api.gateway import Gateway
from rillfit.api.messages import Endpoint, json_answer
from rillfit.api.streaming import ENDPOINTS
from rillfit.cli.protocol import Http1
from rillfit.config import Config

pytestmark = pytest.mark.anyio


@pytest.fixture
def anyio_backend():
    return "asyncio"


def request(target, body=b"", *fields, version=b"1.1"):
    method, length = (b"POST", [b"content-length: %d" % len(body)]) if body else (b"GET", [])
    start = b"%b %b HTTP/%b" % (method, target, version)
    return b"\r\n".join([start, b"host: localhost", *length, *fields, b"", body])


async def reply(reader):
    """Its status line, its headers but the date, and its body."""
    status, *lines = (await reader.readuntil(b"\r\n\r\n")).strip().split(b"\r\n")
    headers = dict(line.split(b": ", 1) for line in lines)
    assert headers.pop(b"date")
    return status, headers, await reader.readexactly(int(headers[b"content-length"]))


def conversation(path):
    observe, sample = path + b"/observe", b'{"x": {"a": %d}, "y": %d}'
    chunks = b'5\r\n{"x":\r\n10\r\n{"a": 7}, "y":1}\r\n0\r\n\r\n'
    return [
        *(request(observe, sample % (a, a * a)) for a in range(5)),
        request(path + b"/predict?a=2&_level=0.5"),
        request(path + b"/predict?a=2#part"),
        request(path + b"/predict", b'{"a": 3}'),
        request(observe, b'{"x": {"a": 1}}'),
        request(observe, gzip.compress(sample % (1, 2)), b"Content-Encoding: gzip"),
        *[request(observe, sample % (3, 4), b"Idempotency-Key: once")] * 2,
        request(observe, sample % (3, 4), b"Origin: https://other.example"),
        request(observe, b"a,y\n1,2\n3,4\n", b"Content-Type: text/csv"),
        request(observe, b"", b"transfer-encoding: chunked").replace(b"GET", b"POST") + chunks,
        request(observe, b'{"x": {"a": 1, "b": "3 kg"}, "y": 2}'),
        request(observe, b"{nonsense"),
        request(path + b"%2Fb/predict?a=1"),
        request(b"/healthz"),
        request(path + b"/predict?a=9", b"", b"connection: close"),
    ]


async def test_the_replies_are_the_same_however_the_requests_arrive(api, new_model):
    async def replies(cut):
        requests = conversation(new_model().path.encode())
        reader, writer = await asyncio.open_connection(api.base_url.host, api.base_url.port)
        found = []
        if cut:
            for piece in cut(b"".join(requests)):
                writer.write(piece)
                await asyncio.sleep(0.001)
        for data in requests:
            writer.write(b"" if cut else data)
            found.append(await reply(reader))
        assert not await reader.read()
        writer.close()
        return found

    def anywhere(data):
        places = sorted(chance.sample(range(len(data)), chance.choice([3, 20, 100])))
        return [data[a:b] for a, b in zip([0, *places], [*places, None], strict=True)]

    chance, in_turn = random.Random(0), await replies(None)
    statuses = [int(status.split()[1]) for status, _, _ in in_turn]
    assert statuses == [*[200] * 8, 422, 200, 200, 200, 403, 200, 200, 200, 422, 422, 200, 200]
    assert json.loads(in_turn[-1][2])["n"] == 11
    for cut in [lambda data: [data], *[anywhere] * 6]:
        assert await replies(cut) == in_turn


async def test_clients_that_hang_up_do_not_harm_the_others_in_a_round(api, new_model, redis_server):
    model, address = new_model(), (api.base_url.host, api.base_url.port)
    model.observe({"a": 0, "y": 0})
    links = [await asyncio.open_connection(*address) for _ in range(40)]
    redis_server.call("CLIENT", "PAUSE", 500)
    for a, (_, writer) in enumerate(links):
        writer.write(request(f"{model.path}/observe".encode(), b'{"a": %d, "y": 1}' % a))
    await asyncio.sleep(0.1)
    api.get("/healthz").raise_for_status()  # even a slow server has now read the requests
    for _, writer in links[::2]:
        writer.transport.abort()
    numbers = {json.loads((await reply(reader))[2])["n"] for reader, _ in links[1::2]}
    for _, writer in links[1::2]:
        writer.close()
    assert len(numbers) == 20
    assert model.observe({"a": 0, "y": 0})["n"] == 42


class Site:
    """Its /predict gives `body` once `may_answer` is set."""

    def __init__(self):
        self.calls, self.body = 0, b"{}"
        self.asked, self.may_answer = asyncio.Event(), asyncio.Event()

    async def predict(self, *_):
        self.calls += 1
        self.asked.set()
        await self.may_answer.wait()
        return json_answer(self.body)

    @asynccontextmanager
    async def connected(self, keep_alive=60):
        router = Starlette()
        router.state.lanes = None
        options = {"http": Http1, "ws": "none", "timeout_keep_alive": keep_alive}
        self.server = uvicorn.Server(
            uvicorn.Config(Gateway(router, Config()), log_config=None, **options)
        )
        with socket.create_server(("127.0.0.1", 0)) as listener:
            self.serving = asyncio.create_task(self.server.serve([listener]))
            reader, writer = await asyncio.open_connection(*listener.getsockname())
            async with asyncio.timeout(20):
                yield reader, writer
                writer.close()
                self.server.should_exit = True
                await self.serving


@pytest.fixture
def site(monkeypatch):
    site = Site()
    monkeypatch.setitem(ENDPOINTS, ("GET", "predict"), Endpoint(lambda *_: False, site.predict))
    return site


async def test_a_request_under_way_is_answered_before_the_server_ends(site):
    async with site.connected() as (reader, writer):
        writer.write(request(b"/predict"))
        await site.asked.wait()
        site.server.should_exit = True
        await asyncio.sleep(0.5)
        assert not site.serving.done()
        site.may_answer.set()
        assert (await reply(reader))[1][b"connection"] == b"close"
        assert not await reader.read()


async def test_a_connection_is_closed_only_when_it_has_been_idle(site):
    async with site.connected(keep_alive=0.3) as (reader, writer):
        asyncio.get_running_loop().call_later(0.7, site.may_answer.set)
        for _ in range(10):
            writer.write(request(b"/predict"))
            assert (await reply(reader))[2] == b"{}"
            await asyncio.sleep(0.05)
        assert not await reader.read()


@pytest.mark.parametrize("sent", [b"", b"GET /pre"])
async def test_a_connection_that_brings_no_request_is_closed(site, sent):
    async with site.connected(keep_alive=0.2) as (reader, writer):
        writer.write(sent)
        assert not await reader.read()


async def test_an_old_client_has_its_connection_closed(site):
    site.may_answer.set()
    async with site.connected() as (reader, writer):
        writer.write(request(b"/predict", version=b"1.0"))
        assert (await reader.read()).endswith(b"connection: close\r\n\r\n{}")


async def test_a_client_that_reads_no_replies_is_served_no_further(site):
    site.body = bytes(16 << 20)
    site.may_answer.set()
    async with site.connected() as (reader, writer):
        for _ in range(5):
            writer.write(request(b"/predict"))
            await asyncio.sleep(0.05)
        assert site.calls == 2
        for _ in range(5):
            assert (await reply(reader))[2] == site.body
