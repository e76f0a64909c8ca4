"""A listing tells what each model would, without loading it."""

import asyncio
import time

import msgspec
import pytest

from rillfit.service import ranking, summaries, viewing
from rillfit.service.lanes import open_lanes
from rillfit.store.keys import Keys
from tests.support.servers import START_SECONDS
from tests.support.workers import noisy, observe_one

pytestmark = pytest.mark.anyio

WIDE = {"x": {f"f{index}": index for index in range(600)}, "y": 1}


async def listed(worker):
    (brief,) = (await viewing.list_models(worker.lanes, worker.name, 0, 5)).models
    return brief


def spoil_snapshot(store, name):
    """Whoever loads the model now fails."""
    head = Keys.of(name).head
    store.hset(head, "snapshot", store.hget(head, "snapshot") + b"!")


async def test_a_summary_is_listed_without_loading_the_model(first, second, store, name):
    await first.batch(noisy(100))
    await first.lanes.summaries.publish(START_SECONDS)
    spoil_snapshot(store, name)
    before = await viewing.metrics(first.lanes, name)
    brief = await listed(second)
    after = await viewing.metrics(first.lanes, name)
    assert (brief.name, brief.n) == (name, 100)
    assert brief.recent_mae == pytest.approx(before["recent"]["mae"])
    assert before["rate"] > brief.rate > after["rate"]


async def test_every_acknowledged_change_is_listed_at_once(first, second):
    await first.batch(noisy(100))
    for change in lambda: first.one(*noisy(1)), first.refit, lambda: first.batch(noisy(30, 1)):
        await first.lanes.summaries.publish(START_SECONDS)
        await change()
        expected = (await first.lanes.view(first.name, summaries.Summary.of)).value
        for brief in await listed(first), await listed(second):
            assert (brief.n, brief.trend) == (expected.brief.n, expected.brief.trend)
    await first.delete()
    await first.one(*noisy(1))
    assert (await listed(second)).n == 1


@pytest.mark.parametrize("older", [None, {"brief": {"n": 7}, "time": time.time()}])
async def test_a_missing_or_older_summary_is_made_once(first, second, store, name, older):
    await first.batch(noisy(20))
    if older:
        await first.lanes.summaries.publish(START_SECONDS)
        store.hset(Keys.of(name).head, "summary", msgspec.msgpack.encode(older))
    assert (await listed(second)).n == 20
    assert second.lanes.cached(name) is None
    spoil_snapshot(store, name)
    assert (await listed(second)).n == 20


async def test_a_large_model_is_listed_by_its_writers_summary(redis_server, second, store, name):
    async with open_lanes(redis_server.url, lambda: None) as lanes:
        await observe_one(lanes, name, WIDE, None)
        await lanes.view(name, lambda _: None)
        await lanes[name].replica.save()
        spoil_snapshot(store, name)
        await observe_one(lanes, name, WIDE, None)
        assert (await listed(second)).n == 2
    assert store.hstrlen(Keys.of(name).head, "summary") < 500


async def test_a_large_model_whose_writer_died_is_listed_too(first, second, name):
    await first.one(WIDE)
    await first.refit()
    await first.one(WIDE)
    assert [brief.n for brief in await asyncio.gather(listed(second), listed(second))] == [2, 2]


async def test_very_many_models_are_not_all_read_for_each_listing(first, monkeypatch):
    await first.batch(noisy(30))
    brief, asked = await listed(first), []

    async def briefs(names):
        asked.extend(names)
        return [msgspec.structs.replace(brief, name=name) for name in names]

    monkeypatch.setattr(ranking, "SURVEY_SHARE", 1e-9)
    survey, names = ranking.Survey(briefs), [f"m{i}" for i in range(2 * ranking.FRESH_MODELS)]
    for wanted in names[1:], names[:-1], names[:3]:
        assert [rank.name for rank in await survey.ranks(wanted)] == wanted
    assert asked == [*names[1:], "m0", *names[:3]]
