"""Amendments among other work, and what they leave in Redis."""

import asyncio
import struct

import pytest

from rillfit.errors import Conflict
from rillfit.model.matching import matching
from rillfit.service import amending, configuring, transferring, viewing
from rillfit.store.keys import Keys
from rillfit.store.log import PAGE, REWRITE
from tests.support.remains import stored
from tests.support.workers import EAGER_SNAPSHOTS, EAGER_STAGING, noisy

pytestmark = [pytest.mark.anyio, pytest.mark.quotas(**EAGER_STAGING, trim_samples=10)]


@pytest.mark.quotas(**EAGER_SNAPSHOTS)
async def test_nothing_of_an_erased_sample_is_left_in_redis_or_an_export(first, store, name):
    secret = {"x": {"a": 987654.321, "who": "Ada Lovelace"}, "y": 123456.789, "id": "patient-1815"}
    rows = [row | {"x": row["x"] | {"who": "others"}, "id": n} for n, row in enumerate(noisy(250))]
    await first.batch([secret, *rows])
    await first.refit()
    await first.predict([{"id": "waiting", "x": secret["x"]}, {"id": "late", "x": rows[0]["x"]}])
    await first.batch([secret])
    await first.predict([{"id": "later", "x": rows[0]["x"]}])
    await first.batch([{"id": "late", "y": 1}, {"id": "later", "y": 1}])
    await first.lanes.summaries.publish()
    traces = b"Lovelace", b"patient", struct.pack("<d", 987654.321), struct.pack("<d", 123456.789)
    assert all(trace in stored(store, name) for trace in traces)

    reply, _ = await amending.erase(first.lanes, name, None, matching({"who": ["Ada Lovelace"]}))
    assert (reply["removed"], reply["pending"]) == (2, 1)
    left = stored(store, name) + await transferring.export(first.lanes, name)
    assert [trace for trace in (*traces, b"987654") if trace in left] == []
    await first.roll_back()
    assert (await first.describe()).n == 252


async def test_amendments_at_once_all_take_effect(first, second):
    await first.batch(samples := noisy(300))
    await asyncio.gather(first.forget(1, 10), second.forget(5, 20), first.correct(300, y=4.0))
    await second.holds([*samples[20:-1], samples[-1] | {"y": 4.0}])


async def test_a_refit_that_comes_first_is_made_again(first, second):
    await first.batch(samples := noisy(300))
    first.before(REWRITE, lambda: second.refit(last=50))
    await first.forget(300)
    assert (await second.describe()).coefficients == (await first.describe()).coefficients
    await second.roll_back()
    await first.holds(samples[:-1])


async def test_a_rewrite_that_is_sent_twice_happens_once(first, second):
    await first.batch(samples := noisy(300))
    first.twice(REWRITE, lambda: second.batch(samples[:5]))
    assert (await first.forget(1))["removed"] == 1
    await second.holds(samples[1:] + samples[:5])


@pytest.mark.parametrize("sent", [False, True])
async def test_a_retry_after_a_crash_gets_the_reply_that_was_lost(first, second, sent):
    async def die(send):
        if sent:
            await send()
        raise RuntimeError

    await first.batch(samples := noisy(300))
    first.around(REWRITE, die)
    with pytest.raises(RuntimeError):
        await first.forget(1, 9, key="k")
    await second.holds(samples[9:] if sent else samples)
    assert (await second.forget(1, 9, key="k"))["removed"] == 9
    await first.holds(samples[9:])


async def test_a_reader_of_the_old_log_starts_again(first, second, name):
    await first.batch(samples := noisy(300))
    first.before(PAGE, lambda: second.forget(1, 150))
    page = await viewing.samples(first.lanes, name, 0, 1000)
    assert [(row.n, row.y) for row in page.samples] == [
        (n + 1, samples[n]["y"]) for n in range(150, 300)
    ]
    first.before(PAGE, lambda: second.forget(151))
    await transferring.restore(
        second.lanes, name, await transferring.export(first.lanes, name), True
    )
    await first.holds(samples[151:])


@pytest.mark.parametrize("batch", [7, 45, 1000])
async def test_the_oldest_retained_sample_is_in_reach_and_the_log_stays_small(
    first, store, name, batch
):
    await configuring.configure(first.lanes, name, {"retain": 100})
    samples = noisy(1000)
    for start in range(0, 1000, batch):
        await first.batch(samples[start : start + batch])
    await first.describe()
    assert int(store.xrange(Keys.of(name).log, count=1)[0][0].split(b"-")[0]) > 1000 - 250
    assert sum(field.startswith(b"checkpoint:") for field in store.hkeys(Keys.of(name).head)) <= 2
    with pytest.raises(Conflict, match="900 is no longer retained"):
        await first.forget(900)
    await first.forget(901)
    await first.holds(samples[:900] + samples[901:])


async def test_lowering_retain_trims_the_log_and_keeps_the_rest_in_reach(first, store, name):
    await first.batch(samples := noisy(1000))
    await configuring.configure(first.lanes, name, {"retain": 50})
    assert store.xlen(Keys.of(name).log) == 2  # the last samples, and the change
    await first.forget(951)
    await first.holds(samples[:950] + samples[951:])


async def test_a_rollback_from_beyond_the_checkpoints_leaves_samples_in_reach(first, name):
    await configuring.configure(first.lanes, name, {"retain": 20})
    samples = noisy(200)
    for start in range(0, 200, 10):
        await first.batch(samples[start : start + 10])
        if start == 20:
            await first.refit(last=15)
    await first.roll_back()
    await first.forget(181)
    await first.holds(samples[:180] + samples[181:])
