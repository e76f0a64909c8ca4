"""Bodies that stall, never come, or need much memory, at a gateway in this process."""

import asyncio
import json

import pytest
from starlette.applications import Starlette
from starlette.responses import Response
from starlette.routing import Route

from rillfit import limits
from rillfit.api.gateway import Gateway
from rillfit.api.headroom import memory_to_read
from rillfit.config import Config

pytestmark = pytest.mark.anyio

ROWS = json.dumps([{"x": {"a": 1, "b": 2}, "y": 3}] * 20_000).encode()
NEED = memory_to_read(ROWS, b"")
STALL_SECONDS = 0.2


@pytest.fixture
def anyio_backend():
    return "asyncio"


class Site:
    """Its one route keeps each body in `served` for as long as `may_answer` is not set."""

    def __init__(self, **settings):
        self.served, self.may_answer = [], asyncio.Event()
        router = Starlette(routes=[Route("/columns", self._serve, methods=["POST"])])
        router.state.lanes = None
        self._gateway = Gateway(router, Config(stall_seconds=STALL_SECONDS, **settings))

    async def _serve(self, request):
        self.served.append(request.state.body)
        await self.may_answer.wait()
        return Response()

    async def post(self, chunks, pause=0, headers=(), **scope):
        """A chunk of None never comes. Gives the reply's status and headers."""
        waiting, sent = list(chunks), []

        async def receive():
            await (asyncio.Future() if waiting[0] is None else asyncio.sleep(pause))
            return {"type": "http.request", "body": waiting.pop(0), "more_body": bool(waiting)}

        async def send(message):
            sent.append(message)

        usual = {"type": "http", "method": "POST", "path": "/columns", "query_string": b""}
        usual |= {"server": ("127.0.0.1", 80), "headers": list(headers)}
        await self._gateway(usual | scope, receive, send)
        return sent[0]["status"], dict(sent[0]["headers"])


@pytest.fixture
def site():
    site = Site()
    site.may_answer.set()
    return site


async def settled():
    for _ in range(50):
        await asyncio.sleep(0)


@pytest.mark.parametrize(
    "chunks",
    [[None], [ROWS, None], [ROWS, *[b" "] * 10_000]],
    ids=["nothing", "a stop", "a trickle"],
)
async def test_a_stalled_body_is_timed_out(site, chunks):
    status, headers = await site.post(chunks, pause=STALL_SECONDS / 20)
    assert (status, headers[b"connection"], site.served) == (408, b"close", [])


async def test_a_slow_and_steady_body_is_not(site):
    chunks = [bytes(limits.SLOWEST_UPLOAD_BYTES)] * 30
    assert (await site.post(chunks, pause=STALL_SECONDS / 10))[0] == 200


async def test_stalled_uploads_give_their_bytes_back(site):
    half = bytes(limits.QUEUED_BYTES // 2)
    stalled = [asyncio.create_task(site.post([half, None])) for _ in range(2)]
    await settled()
    assert (await site.post([ROWS]))[0] == 503
    await asyncio.gather(*stalled)
    assert (await site.post([ROWS]))[0] == 200


@pytest.mark.parametrize(
    "headers",
    [[(b"content-length", b"40")], [(b"transfer-encoding", b"chunked"), (b"upgrade", b"h2c")]],
)
async def test_a_body_that_another_server_dropped_is_not_an_empty_one(site, headers):
    assert ((await site.post([b""], headers=headers))[0], site.served) == (422, [])


async def test_another_servers_root_path_is_not_part_of_the_route(site):
    assert (await site.post([ROWS * 3], path="/fit/columns", root_path="/fit"))[0] == 200


async def test_large_bodies_are_read_in_turn_while_smaller_ones_pass():
    site, eighth = Site(reading_memory=int(1.2 * NEED)), ROWS[: len(ROWS) // 8]
    posts = [asyncio.create_task(site.post([body])) for body in (ROWS, ROWS, eighth, b"{}")]
    await settled()
    assert site.served == [ROWS, eighth, b"{}"]
    site.may_answer.set()
    assert [status for status, _ in await asyncio.gather(*posts)] == [200] * 4


async def test_a_body_that_memory_could_not_hold_is_refused():
    site = Site(reading_memory=5 * len(ROWS))
    assert ((await site.post([ROWS]))[0], site.served) == (413, [])
