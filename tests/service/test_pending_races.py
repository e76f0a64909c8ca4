"""Blocks of pending rows that are moved or overtaken by other traffic."""

import pytest

from rillfit.store import pending
from rillfit.store.keys import Keys
from rillfit.store.log import EXCHANGE
from tests.service.test_pending import labels, questions, small_blocks, some  # noqa: F401
from tests.support.workers import noisy

pytestmark = pytest.mark.anyio


@pytest.mark.parametrize("script", [EXCHANGE, pending.WAITING], ids=["append", "search"])
async def test_other_labels_cannot_keep_a_batch_from_its_rows(
    first, second, store, name, monkeypatch, script
):
    monkeypatch.setattr(pending, "MOST_BLOCKS", 20)
    samples, moves = dict(enumerate(noisy(400))), []
    await first.predict(questions(samples))

    async def move_a_block():
        for block in store.zrange(Keys.of(name).block_ages, 0, 0):
            moves.append(block)
            await second.lanes.log(name).pending._spill([block])
            first.around(script, disturbed)

    async def disturbed(send):
        if script is EXCHANGE:
            await move_a_block()
            return await send()
        reply = await send()
        await move_a_block()
        return reply

    first.around(script, disturbed)
    await first.batch(labels(samples))
    assert len(moves) == 1
    await second.holds([*samples.values()])


@pytest.mark.quotas(pending_ids=40)
async def test_an_older_row_does_not_come_back_when_the_cap_takes_the_latest(first, name):
    samples = dict(enumerate(noisy(100)))
    await first.predict(questions(some(samples, 0, 10)))
    await first.predict([{"id": 0, "x": {"a": 5, "b": 5}}])
    for start in range(10, 100, 2):
        await first.predict(questions(some(samples, start, start + 2)))
    assert not (await first.lanes.log(name).pending.find(["0"])).rows
