"""Rows that wait in blocks behave as those kept by id do."""

import asyncio
import random
import zlib

import pytest

from rillfit import limits
from rillfit.errors import NotFound
from rillfit.model.matching import matching
from rillfit.service import amending
from rillfit.store import blocks, pending
from rillfit.store.keys import Keys
from rillfit.store.log import EXCHANGE
from tests.support.remains import stored
from tests.support.workers import noisy

pytestmark = pytest.mark.anyio


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr(blocks, "MOST_ROWS", 20)
    monkeypatch.setattr(pending, "FEWEST_ROWS", 5)
    monkeypatch.setattr(pending, "MOST_BLOCKS", 6)
    monkeypatch.setattr(pending, "PRINTS_A_LABEL", 30)


def questions(samples):
    return [{"id": name, "x": sample["x"]} for name, sample in samples.items()]


def labels(samples):
    return [{"id": name, "y": sample["y"]} for name, sample in samples.items()]


def some(samples, start, stop):
    return {name: samples[name] for name in range(start, stop)}


@pytest.mark.parametrize("seed", range(3))
async def test_any_mix_of_calls_agrees_with_a_dict(first, second, store, name, seed):
    chance, fresh = random.Random(seed), iter(noisy(5000))
    waiting, learned = {}, []
    for _ in range(80):
        worker, count = chance.choice([first, second]), chance.choice([1, 3, 10, 50])
        start = chance.randrange(200)
        ids = chance.choice([range(start, start + count), chance.sample(range(200), count)])
        if chance.random() < 0.5:
            waiting |= (asked := {each: next(fresh) for each in ids})
            await worker.predict(questions(asked))
            assert store.zcard(Keys.of(name).block_ages) <= pending.MOST_BLOCKS
            continue
        found = await worker.lanes.log(name).pending.find([*map(str, ids)])
        assert {*map(int, found.rows)} == waiting.keys() & ids
        if known := {each: waiting.pop(each) for each in ids if each in waiting}:
            await worker.batch(labels(known))
            learned += known.values()
    await first.batch(labels(waiting))
    await second.holds([*learned, *waiting.values()])
    assert not store.exists(*Keys.of(name)[4:])


async def test_a_batch_that_is_labelled_whole_is_never_kept_by_id(first, store, name):
    samples = dict(enumerate(noisy(100)))
    await first.predict(questions(samples))
    for start in 0, 50:
        assert not store.exists(Keys.of(name).pending)
        await first.batch(labels(some(samples, start, start + 50)))
    await first.holds([*samples.values()])


async def test_a_few_rows_without_labels_do_not_keep_their_blocks(first, store, name):
    samples = dict(enumerate(noisy(100)))
    for start in range(0, 100, 20):
        await first.predict(questions(some(samples, start, start + 20)))
        await first.batch(labels(some(samples, start + 1, start + 20)))
        assert store.zcard(Keys.of(name).block_ages) == 1
    await first.batch(labels({start: samples[start] for start in range(0, 100, 20)}))
    await first.holds([*samples.values()])


async def test_ids_with_one_fingerprint_are_told_apart(first):
    samples = dict(zip(["plumless", "buckeroo", *"abcd"], noisy(6), strict=True))
    assert zlib.crc32(b"plumless") == zlib.crc32(b"buckeroo")
    await first.predict(questions(samples))
    await first.batch([{"id": "plumless", "y": 1}])
    with pytest.raises(NotFound):
        await first.batch([{"id": "plumless", "y": 1}])
    assert (await first.batch([{"id": "buckeroo", "y": 1}])).n == 2


async def test_racing_labels_take_each_row_once(first, second):
    samples = dict(enumerate(noisy(100)))
    await first.predict(questions(samples))
    parts = [labels(some(samples, start, start + 5)) for start in range(0, 100, 5)]
    tries = [worker.batch(part) for part in parts for worker in (first, second, first)]
    outcomes = await asyncio.gather(*tries, return_exceptions=True)
    assert sum(isinstance(outcome, NotFound) for outcome in outcomes) == 2 * len(parts)
    await second.holds([*samples.values()])


@pytest.mark.parametrize("label_first", [True, False])
async def test_a_spill_and_a_label_may_cross(first, second, name, label_first):
    samples = dict(enumerate(noisy(20)))
    await first.predict(questions(samples))
    half = labels(some(samples, 0, 10))
    if label_first:
        first.before(pending.SPILL, lambda: second.batch(half))
        await first.lanes.log(name).pending.spill_all()
    else:
        first.before(EXCHANGE, second.lanes.log(name).pending.spill_all)
        await first.batch(half)
    with pytest.raises(NotFound):
        await first.batch(half[:1])
    await first.batch(labels(some(samples, 10, 20)))
    await first.holds([*samples.values()])


async def test_a_block_expires_and_is_then_removed(first, store, name):
    keys, samples = Keys.of(name), dict(enumerate(noisy(10)))
    await first.predict(questions(samples))
    (block,) = store.zrange(keys.block_ages, 0, -1)
    store.zincrby(keys.block_ages, -limits.PENDING_SECONDS - 5, block)
    with pytest.raises(NotFound):
        await first.batch(labels(samples))
    await first.predict([{"x": {"a": 1}, "id": "new"}])
    assert not store.exists(keys.blocks, keys.block_ages)


@pytest.mark.quotas(pending_ids=40)
async def test_the_oldest_go_when_blocks_are_spilled_past_the_cap(first, name):
    samples = dict(enumerate(noisy(300)))
    for start in range(0, 300, 20):
        await first.predict(questions(some(samples, start, start + 20)))
    found = await first.lanes.log(name).pending.find([*map(str, samples)])
    assert sorted(map(int, found.rows)) == [*range(300 - 6 * 20 - 40, 300)]


async def test_an_erasure_leaves_nothing_in_a_block(first, store, name):
    people = ["Lovelace", "Babbage", "Somerville", *["others"] * 7]
    await first.predict([{"id": f"id-{n}", "x": {"who": who}} for n, who in enumerate(people)])
    await first.batch([{"id": f"id-{n}", "y": 1} for n in (0, 8, 9)])
    await first.forget(1)
    assert [t for t in (b"Lovelace", b"id-0", b"Babbage") if t in stored(store, name)] == [
        b"Babbage"
    ]
    await first.predict([{"id": f"id-{n}", "x": {"who": people[n]}} for n in range(1, 8)])
    by_id, _ = await amending.forget_ids(first.lanes, name, None, ["id-1"])
    by_value, _ = await amending.erase(first.lanes, name, None, matching({"who": ["Somerville"]}))
    assert by_id["pending"] == by_value["pending"] == 1
    assert not any(trace in stored(store, name) for trace in (b"Babbage", b"Somerville"))
