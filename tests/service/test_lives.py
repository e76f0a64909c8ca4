"""Creation, deletion, eviction from the cache, and logs that change behind a worker's back."""

import asyncio

import pytest

from rillfit.errors import Conflict, InvalidInput, NotFound, TooLarge
from rillfit.service import configuring, transferring
from rillfit.store.keys import MODELS, Keys
from rillfit.store.log import CREATE, DELETE, EXCHANGE, SNAPSHOT
from rillfit.store.pending import REMEMBER
from tests.support.remains import traces
from tests.support.workers import EAGER_SNAPSHOTS, EAGER_STAGING, noisy, observe_one

pytestmark = pytest.mark.anyio


@pytest.mark.quotas(**EAGER_SNAPSHOTS, **EAGER_STAGING)
async def test_deleting_a_model_leaves_no_key(first, second, store, name):
    await first.batch(noisy(300), "key")
    await first.predict({"x": {"a": 1, "b": 1}, "id": "row"})
    await first.predict([{"x": {"a": 1, "b": 1}, "id": number} for number in range(100)])
    await first.refit()
    assert sorted(traces(store, name)) == sorted([*Keys.of(name), MODELS])
    await second.delete()
    assert traces(store, name) == []
    with pytest.raises(NotFound):
        await first.ask(a=1, b=1)


@pytest.mark.quotas(**EAGER_SNAPSHOTS)
async def test_a_late_snapshot_does_not_bring_back_a_deleted_model(first, second, store, name):
    await first.batch(noisy(20))
    await first.describe()
    first.before(SNAPSHOT, second.delete)
    await first.batch(noisy(20))
    with pytest.raises(NotFound):
        await first.describe()
    assert traces(store, name) == []


async def test_a_late_row_to_remember_leaves_no_key(first, second, store, name):
    first.before(REMEMBER, second.delete)
    with pytest.raises(NotFound):
        await first.predict({"x": {"a": 1}, "id": "row"})
    assert traces(store, name) == []


async def test_a_model_deleted_as_it_is_created_is_not_listed(first, second, store, name):
    async def then_delete(send):
        created = await send()
        await second.delete()
        return created

    first.around(CREATE, then_delete)
    await configuring.configure(first.lanes, name, {})
    assert traces(store, name) == []


async def test_a_model_created_as_it_is_deleted_is_listed(first, second, store, name):
    async def then_create(send):
        deleted = await send()
        await second.batch(noisy(20))
        return deleted

    await first.batch(noisy(5))
    first.around(DELETE, then_create)
    await first.delete()
    assert MODELS in traces(store, name)
    await first.holds(noisy(20))


async def test_a_deletion_that_is_sent_twice_succeeds(first, store, name):
    await first.batch(noisy(5))
    first.twice(DELETE)
    await first.delete()
    assert traces(store, name) == []


async def test_an_import_that_is_sent_twice_keeps_the_samples_in_between(first, second, name):
    samples = noisy(40)
    await first.batch(samples[:20])
    file = await transferring.export(first.lanes, name)
    first.twice(CREATE, lambda: second.batch(samples[20:]))
    await transferring.restore(first.lanes, name, file, replace=True)
    await first.holds(samples)


async def test_an_append_to_a_former_life_lands_in_the_new_one(first, second):
    samples = noisy(21, seed=1)
    await first.batch(noisy(20))

    async def start_again():
        await second.delete()
        await second.batch(samples[:20])

    first.before(EXCHANGE, start_again)
    await first.one(samples[20])
    await first.holds(samples)


async def test_a_refused_first_sample_leaves_no_model(first, store, name):
    with pytest.raises(InvalidInput):
        await first.one({"x": {"a": 1}, "y": "word"})
    assert traces(store, name) == []


@pytest.mark.quotas(models=0)
async def test_past_the_limit_on_models_a_write_is_refused_and_a_read_finds_none(first):
    write, read = await asyncio.gather(first.one(*noisy(1)), first.ask(a=1), return_exceptions=True)
    assert (type(write), type(read)) == (TooLarge, NotFound)


async def test_a_log_rewound_and_grown_to_the_same_length_is_noticed(first, second, store, name):
    samples = noisy(60)
    await first.batch(samples[:20])
    backup = {key: store.dump(key) for key in Keys.of(name)[:2]}
    await first.batch(samples[40:])
    for key, dump in backup.items():
        store.restore(key, 0, dump, replace=True)
    await second.batch(samples[20:40])
    await first.holds(samples[:40])


async def test_a_log_that_has_lost_records_is_refused(first, second, store, name):
    await first.batch(noisy(20))
    store.delete(Keys.of(name).log)
    with pytest.raises(Conflict, match="lost records"):
        await second.describe()
    await second.delete()
    assert traces(store, name) == []


def flip_a_byte(data):
    return data[:-20] + bytes([data[-20] ^ 1]) + data[-19:]


async def test_a_snapshot_that_has_changed_is_refused(first, second, store, name):
    await first.batch(noisy(20))
    head = Keys.of(name).head
    store.hset(head, "snapshot", flip_a_byte(store.hget(head, "snapshot")))
    with pytest.raises(Conflict, match="not what was written"):
        await second.describe()


@pytest.mark.parametrize("place", [0, 1, 2])
@pytest.mark.parametrize("field", [b"data", b"token"])
async def test_a_record_that_has_changed_is_refused(first, store, name, place, field):
    for seed in range(3):
        await first.batch(noisy(20, seed))
    entries = store.xrange(key := Keys.of(name).log)
    fields = entries[place][1]
    fields[field] = flip_a_byte(fields[field]) if field == b"data" else b"another"
    store.delete(key)
    for position, fields in entries:
        store.xadd(key, fields, position)
    with pytest.raises(Conflict, match="not what was written"):
        await first.refit(last=60)


async def test_a_record_beyond_the_end_of_the_log_is_not_learned(first, second, store, name):
    await first.batch(samples := noisy(20))
    ((_, fields),) = store.xrange(key := Keys.of(name).log)
    store.xadd(key, fields, "40-2")
    await second.holds(samples)
    with pytest.raises(Conflict, match="not what was written"):
        await first.one(samples[0])


async def test_a_newer_format_is_refused_untouched(first, store, name):
    await first.batch(noisy(20))
    head = Keys.of(name).head
    store.hset(head, "format", "3")
    before = store.hgetall(head)
    for request in first.describe, first.refit, first.delete, lambda: first.batch(noisy(2)):
        with pytest.raises(Conflict, match="format 3"):
            await request()
    assert store.hgetall(head) == before


@pytest.mark.quotas(cache_bytes=100_000)
async def test_a_model_larger_than_the_cache_shares_it_with_a_small_one(first, name):
    await first.one({"x": [1] * 200, "y": 1})
    await observe_one(first.lanes, f"{name}-small", *noisy(1), None)
    assert first.lanes.cached(name)
    assert first.lanes.cached(f"{name}-small")


@pytest.mark.quotas(cache_bytes=1)
async def test_busy_lanes_survive_a_cache_that_holds_only_one(first, name):
    names = [f"{name}-{number}" for number in range(5)]

    async def feed(model):
        return [(await observe_one(first.lanes, model, s, None)).n for s in noisy(10)]

    assert await asyncio.gather(*map(feed, names)) == [list(range(1, 11))] * 5
    async with asyncio.timeout(10):  # a lane may still be storing its snapshot
        while sum(first.lanes.cached(model) is not None for model in names) != 1:
            await asyncio.sleep(0.01)
