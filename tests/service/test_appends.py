import asyncio

import pytest

from rillfit import limits
from rillfit.errors import InvalidInput, NotFound, Unavailable
from rillfit.service import configuring, viewing
from rillfit.store.keys import Keys
from rillfit.store.log import EXCHANGE
from tests.support.workers import noisy

pytestmark = pytest.mark.anyio


def outcomes(*requests):
    return asyncio.gather(*requests, return_exceptions=True)


async def test_workers_that_race_from_the_first_sample_number_each_sample_once(first, second):
    samples = noisy(200)
    written = await asyncio.gather(*map(first.one, samples[::2]), *map(second.one, samples[1::2]))
    assert sorted(each.n for each in written) == list(range(1, 201))
    await first.holds(samples)
    await second.holds(samples)


async def test_waiting_samples_and_questions_share_a_round_trip(first):
    await first.batch(noisy(20))
    before = first.round_trips
    *_, answer = await asyncio.gather(*map(first.one, noisy(50, 1)), first.ask(a=1, b=1))
    assert first.round_trips == before + 1
    assert answer["n"] == 70


async def test_a_bad_sample_spares_those_in_its_group(first):
    await first.batch(samples := noisy(20))
    good, bad, also_good = await outcomes(
        first.one(samples[0]), first.one({"x": {"a": "word"}, "y": 1}), first.one(samples[1])
    )
    assert (good.n, also_good.n) == (21, 22)
    assert isinstance(bad, InvalidInput)


@pytest.mark.parametrize(
    ("doubtful", "neighbour"), [("1,200", "13,6"), ("01/02/2024", "25/02/2024")]
)
async def test_a_value_is_not_read_by_the_light_of_another_request(first, doubtful, neighbour):
    await first.one({"x": {"a": 1}, "y": 1})
    samples = [{"x": {"a": value}, "y": 1} for value in (doubtful, neighbour)]
    (alone,) = await outcomes(first.one(samples[0]))
    grouped, _ = await outcomes(*map(first.one, samples))
    assert type(grouped) is type(alone)


async def test_an_append_that_is_sent_twice_is_learned_once(first, second):
    samples = noisy(22)
    await first.batch(samples[:20])
    expected = await first.ask(**samples[20]["x"])
    first.twice(EXCHANGE, lambda: second.one(samples[21]))
    written = await first.one(samples[20])
    assert written.n == 21
    assert written.predictions[0] == pytest.approx(expected["prediction"])
    await first.holds(samples)


async def test_an_append_that_is_sent_twice_around_a_refit_is_learned_once(first, second):
    await first.batch(samples := noisy(20))
    first.twice(EXCHANGE, second.refit)
    assert (await first.one(samples[0])).n == 21
    await first.holds([*samples, samples[0]])


async def test_an_abandoned_append_that_arrives_after_its_retry_is_not_learned(first):
    await first.batch(samples := noisy(20))
    delayed = []

    async def time_out(send):
        delayed.append(send)
        raise Unavailable("timed out")

    first.around(EXCHANGE, time_out)
    with pytest.raises(Unavailable):
        await first.one(samples[0])
    await first.one(samples[0])
    await delayed[0]()
    await first.holds([*samples, samples[0]])


async def test_a_group_mixes_new_repeated_misused_and_absent_keys(first, second):
    samples = noisy(24)
    await first.batch(samples[:20], "batch")
    original = await second.one(samples[20], "old")
    new, twin, old, misused, plain, batch = await outcomes(
        first.one(samples[21], "new"),
        first.one(samples[21], "new"),
        first.one(samples[20], "old"),
        first.one(samples[23], "batch"),
        first.one(samples[22]),
        first.batch(samples[:20], "batch"),
    )
    assert (old.n, old.repeated, old.predictions[0]) == (21, True, original.predictions[0])
    assert (batch.n, batch.repeated) == (20, True)
    assert new.n == twin.n
    assert {new.repeated, twin.repeated} == {False, True}
    assert {new.n, plain.n} == {22, 23}
    assert isinstance(misused, InvalidInput)
    await second.holds(samples[:23])


async def test_one_key_sent_to_two_workers_at_once_is_learned_once(first, second):
    samples = noisy(30)
    written = await asyncio.gather(first.batch(samples, "key"), second.batch(samples, "key"))
    assert sorted(each.repeated for each in written) == [False, True]
    await first.holds(samples)


@pytest.mark.quotas(idempotency_keys=3)
async def test_only_the_newest_keys_are_kept(first, store, name):
    samples = noisy(5)
    for number, sample in enumerate(samples):
        await first.one(sample, f"key {number}")
    assert store.hlen(Keys.of(name).receipts) == store.zcard(Keys.of(name).receipt_ages) == 3
    assert (await first.one(samples[2], "key 2")).repeated
    assert not (await first.one(samples[1], "key 1")).repeated


async def test_cancelled_requests_leave_the_lane_working(first):
    samples = noisy(23)
    await first.batch(samples[:20])
    waiting, sent = first.one(samples[22]), first.one(samples[20])
    waiting.cancel()

    async def cancel():
        sent.cancel()

    first.before(EXCHANGE, cancel)
    assert (await first.one(samples[21])).n == 22
    await first.holds(samples[:22])


async def test_workers_that_race_to_type_a_feature_agree_on_its_type(first, second):
    await first.batch(noisy(5))
    first.before(EXCHANGE, lambda: second.one({"x": {"c": 1.5}, "y": 1}))
    with pytest.raises(InvalidInput, match="word"):
        await first.one({"x": {"c": "word"}, "y": 1})
    assert (await first.describe()).n == 6


async def test_workers_that_race_to_grow_cannot_pass_the_column_limit(first, second):
    await configuring.configure(first.lanes, first.name, {"learner": "sgd", "horizon": 10_000})
    limit = limits.HORIZON_CELLS // 10_000
    await first.one({"x": [1] * (limit - 5), "y": 1})
    results = await outcomes(
        *(
            worker.one({"x": {f"{id(worker)} {i}": 1}, "y": 1})
            for worker in (first, second)
            for i in range(5)
        )
    )
    assert sum(isinstance(result, InvalidInput) for result in results) == 5
    assert len((await first.describe()).coefficients) == limit


async def test_a_writer_that_always_loses_the_race_to_grow_gets_a_turn(first, second):
    await first.batch(noisy(5))
    rivals = []

    async def outrun():
        rivals.append(second.one({"x": {f"rival {len(rivals)}": 1}, "y": 1}))
        await asyncio.wait(rivals[-1:], timeout=1)  # a turn lasts 2 s
        first.before(EXCHANGE, outrun)

    first.before(EXCHANGE, outrun)
    await first.one({"x": {"mine": 1}, "y": 1})
    await asyncio.gather(*rivals)
    assert len(rivals) == 3


@pytest.mark.quotas(replay_seconds=1e9, trim_samples=10**9)
async def test_catching_up_ends_though_the_log_grows_faster(first, second):
    page = [{"x": [1] * 100, "y": 1}] * 1400  # over the megabyte that one call returns
    await first.batch(page)

    async def write_ahead(send):
        for _ in range(2):
            await second.batch(page)
        first.calls.trap = every_call
        return await send()

    first.calls.trap = every_call = (lambda script, _: script is EXCHANGE), write_ahead
    async with asyncio.timeout(20):
        assert (await first.describe()).n == 3 * len(page)


async def test_a_worker_with_old_settings_reads_the_request_under_the_new(first, second):
    await first.batch([{"a": 1, "y": 1}, {"a": 2, "y": 2}])
    await configuring.configure(second.lanes, second.name, {"ignore": ["note"]})
    assert (await first.predict([{"a": 3, "note": "x"}]))["n"] == 2
    await configuring.configure(second.lanes, second.name, {"target": "price"})
    assert (await first.batch([{"a": 3, "price": 3, "note": "x"}])).n == 3
    assert list((await second.describe()).coefficients) == ["a"]


async def test_a_worker_knows_a_feature_that_another_has_just_added(first, second):
    await first.batch(noisy(20))
    await second.batch([{"x": {"a": 1, "b": 1, "c": level}, "y": 1} for level in ("7", "u", "v")])
    reply = await first.predict([{"x": {"a": 1, "b": 1, "c": 7}}])
    assert reply["n"] == 23
    assert "unseen" not in reply


async def test_two_labels_for_one_id_teach_once(first, second):
    await first.predict({"x": {"a": 1}, "id": "row"})
    label = {"id": "row", "y": 2}
    results = await outcomes(first.batch(label), first.batch(label), second.batch(label))
    assert sum(isinstance(result, NotFound) for result in results) == 2
    assert (await first.describe()).n == 1


async def test_a_label_that_is_retried_under_its_key_is_acknowledged_again(first, second):
    await first.predict({"x": {"a": 1}, "id": "row"})
    label = {"id": "row", "y": 2}
    first.before(EXCHANGE, lambda: second.batch(label, "key"))
    for _ in range(2):
        written = await first.batch(label, "key")
        assert (written.n, written.repeated) == (1, True)


async def test_a_row_that_is_predicted_again_while_its_label_is_on_the_way_wins(first, second):
    await first.predict({"x": {"old": 1}, "id": "row"})
    first.before(EXCHANGE, lambda: second.predict({"x": {"new": 1}, "id": "row"}))
    await first.batch({"id": "row", "y": 2})
    assert list((await second.describe()).features) == ["new"]


async def test_a_change_of_settings_outdates_a_sample_that_was_read_before_it(first, second):
    await first.one({"x": {"day": "2024-01-31"}, "y": 1})
    await configuring.configure(first.lanes, first.name, {"date_format": "%d/%m/%Y"})
    change = {"date_format": "%m/%d/%Y"}
    first.before(EXCHANGE, lambda: configuring.configure(second.lanes, second.name, change))
    await first.one({"x": {"day": "01/02/2024"}, "y": 1})
    page = await viewing.samples(first.lanes, first.name, 1, 1)
    assert page.samples[0].x["day"].startswith("2024-01-02")


@pytest.mark.parametrize("forgotten", [1, 21], ids=["an earlier sample", "itself"])
@pytest.mark.parametrize("moment", ["between the calls", "after both"])
async def test_an_append_that_is_sent_twice_around_a_forget_is_told_its_number(
    first, second, moment, forgotten
):
    async def send_twice(send):
        await send()
        if moment == "between the calls":
            await second.forget(forgotten)
        reply = await send()
        if moment == "after both":
            await second.forget(forgotten)
        return reply

    await first.batch(samples := noisy(20))
    first.around(EXCHANGE, send_twice)
    assert (await first.one(samples[0])).n == 21
    assert (await second.one(samples[1])).n == 22
