import asyncio
import socket

import pytest

from rillfit_client import AsyncClient, Client, InvalidInput, NotFound, Unavailable, Unconfirmed
from tests.support.proxy import Proxy


def observe_blocking(url):
    with Client(url) as client:
        client.model().observe(1, 2)


def observe_awaiting(url):
    async def run():
        async with AsyncClient(url) as client:
            await client.model().observe(1, 2)

    asyncio.run(run())


@pytest.mark.parametrize("observe", [observe_blocking, observe_awaiting])
def test_a_write_is_repeated_under_its_own_key(scripted, observe):
    scripted.statuses = [None, 503, 200, 200]
    for _ in range(2):
        observe(scripted.url)
    *attempts, following = scripted.seen
    assert attempts == 3 * attempts[:1]
    assert following[1] != attempts[0][1]


def test_a_refusal_is_not_repeated_and_names_stay_in_their_place(scripted):
    scripted.statuses = [422]
    with Client(scripted.url) as client, pytest.raises(InvalidInput, match="as scripted") as caught:
        client.model("../a?b").observe(1, 2)
    assert caught.value.code == "scripted"
    assert [path for path, *_ in scripted.seen] == ["/models/%2E%2E%2Fa%3Fb/observe"]


@pytest.mark.parametrize("statuses", [[503] * 9, [500], [None, 401]])
def test_a_write_that_may_have_arrived_is_unconfirmed(scripted, statuses):
    scripted.statuses = statuses
    with Client(scripted.url, patience=0.01) as client, pytest.raises(Unconfirmed) as caught:
        client.model().observe(1, 2)
    assert caught.value.fields["key"] == scripted.seen[0][1]


def test_a_write_that_never_left_is_not():
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        url = f"http://me:s3cret@127.0.0.1:{deaf.getsockname()[1]}"
        with Client(url, patience=0.01) as client, pytest.raises(Unavailable) as caught:
            client.model().observe(1, 2)
    assert caught.type is Unavailable
    assert "s3cret" not in str(caught.value)


def test_a_lost_reply_is_learned_once_and_has_a_receipt(service, model):
    with (
        Proxy(int(service.url.rpartition(":")[2])) as proxy,
        Client(f"127.0.0.1:{proxy.port}") as client,
    ):
        model.observe(0, 1)
        lost = proxy.lose_reply(b'"y":5')
        reply = client.model(model.name).observe_many([1, 2], [3, 5], key="clé/1")
    assert lost.is_set()
    assert reply["n"] == model.describe()["n"] == 3
    assert model.receipt("clé/1") == {"n": 3, "samples": 2}
    with pytest.raises(NotFound):
        model.receipt("another")
