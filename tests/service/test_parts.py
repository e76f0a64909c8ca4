"""Large appends, whose records are sent ahead in parts."""

import pytest

from rillfit.errors import InvalidInput
from rillfit.service import configuring, viewing
from rillfit.store import log
from rillfit.store.appends import PART
from rillfit.store.keys import Keys
from tests.support.workers import EAGER_SNAPSHOTS, EAGER_STAGING, noisy

pytestmark = [pytest.mark.anyio, pytest.mark.quotas(**EAGER_STAGING)]


@pytest.fixture
def parts(store, name):
    return lambda: [field for field in store.hkeys(Keys.of(name).head) if field.startswith(PART)]


async def test_parts_are_replayed_and_read_back_like_any_record(first, second, parts, name):
    await first.batch(samples := noisy(2000))
    assert len(parts()) == 20
    await second.holds(samples)
    page = await viewing.samples(second.lanes, name, 150, 1700)
    assert [sample.y for sample in page.samples] == [sample["y"] for sample in samples[150:1850]]


async def test_no_part_is_learned_before_the_commit(first, second):
    await first.batch(samples := noisy(20))
    first.before(log.EXCHANGE, lambda: second.holds(samples))
    await first.batch(more := noisy(300, 1))
    await second.holds(samples + more)


async def test_an_upload_folds_again_if_another_request_made_its_model_first(first, second):
    earlier = noisy(20, 1)
    first.before(log.CREATE, lambda: second.batch(earlier))
    await first.batch(samples := noisy(300))
    await first.holds(earlier + samples)


async def test_a_commit_sent_twice_and_a_repeated_upload_leave_one_set_of_parts(first, parts):
    first.twice(log.EXCHANGE)
    await first.batch(samples := noisy(300), "key")
    assert (await first.batch(samples, "key")).repeated
    assert len(parts()) == 3
    await first.holds(samples)


async def test_an_upload_whose_parts_went_with_a_deleted_model_is_sent_again(first, second, parts):
    first.before(log.EXCHANGE, second.delete)
    await first.batch(samples := noisy(300))
    assert len(parts()) == 3
    await second.holds(samples)


async def test_a_refused_upload_leaves_no_part_and_no_model(first, store, name):
    with pytest.raises(InvalidInput, match="limit"):
        await first.batch([{"x": {"id": f"id {i}"}, "y": 1} for i in range(2100)])
    assert store.keys(f"*{name}*") == []


@pytest.mark.quotas(**EAGER_SNAPSHOTS)
async def test_parts_are_trimmed_with_their_records(first, parts, name):
    await configuring.configure(first.lanes, name, {"retain": 150})
    await first.batch(noisy(1000))
    assert (await first.refit(last=150, apply=False))["n_used"] == 150
    assert len(parts()) == 2


@pytest.mark.quotas(**EAGER_SNAPSHOTS)
@pytest.mark.parametrize(
    "left",
    [
        pytest.param(1, marks=pytest.mark.quotas(part_seconds=60), id="young"),
        pytest.param(0, marks=pytest.mark.quotas(part_seconds=-60), id="old"),
    ],
)
async def test_the_parts_of_a_dead_worker_go_by_age(first, parts, left):
    await first.batch(noisy(5))
    async with first.lanes.log(first.name).staged([b"never committed"]):
        await first.batch(noisy(5))
        await first.describe()
        assert len(parts()) == left
