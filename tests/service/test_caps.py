"""What a model keeps is bounded in count, in bytes and in age."""

import pytest

from rillfit import limits
from rillfit.errors import NotFound
from rillfit.store.keys import Keys
from tests.support.workers import EAGER_SNAPSHOTS, noisy

pytestmark = pytest.mark.anyio


def age(store, ages, field, seconds):
    store.zincrby(ages, -seconds, field)


@pytest.mark.quotas(pending_ids=3)
async def test_only_the_newest_ids_wait_for_labels(first, store, name):
    for number in range(5):
        await first.predict([{"x": {"a": number}, "id": number}])
    assert sorted(store.hkeys(Keys.of(name).pending)) == [b"2", b"3", b"4"]
    with pytest.raises(NotFound):
        await first.batch([{"id": 1, "y": 0}])
    assert (await first.batch([{"id": 2, "y": 0}])).n == 1


async def test_an_old_id_expires_and_is_then_removed(first, store, name):
    keys = Keys.of(name)
    await first.predict([{"x": {"a": 1}, "id": "old"}])
    age(store, keys.pending_ages, "old", limits.PENDING_SECONDS + 5)
    with pytest.raises(NotFound):
        await first.batch([{"id": "old", "y": 0}])
    await first.predict([{"x": {"a": 1}, "id": "new"}])
    assert store.hkeys(keys.pending) == [b"new"]


async def test_an_old_idempotency_key_expires(first, store, name):
    sample = noisy(1)[0]
    await first.one(sample, "key")
    age(store, Keys.of(name).receipt_ages, "key", limits.IDEMPOTENCY_SECONDS - 60)
    assert (await first.one(sample, "key")).repeated
    age(store, Keys.of(name).receipt_ages, "key", 120)
    assert (await first.one(sample, "key")).n == 2


@pytest.mark.quotas(**EAGER_SNAPSHOTS)
@pytest.mark.quotas(retained_bytes=10_000)
async def test_the_log_is_capped_in_bytes(first, store, name):
    samples = noisy(3000)
    for start in range(0, len(samples), 50):
        await first.batch(samples[start : start + 50])
    await first.holds(samples)
    held = sum(len(fields[b"data"]) for _, fields in store.xrange(Keys.of(name).log))
    assert 8_000 < held < 23_000  # as far back as a checkpoint, of which there is one each cap
