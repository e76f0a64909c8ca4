import asyncio

import pytest

from rillfit.errors import Conflict, NotFound
from rillfit.service import configuring, viewing
from rillfit.store.keys import Keys
from rillfit.store.log import EXCHANGE, INSTALL, PAGE, SNAPSHOT
from tests.support.workers import EAGER_SNAPSHOTS, noisy

pytestmark = [pytest.mark.anyio, pytest.mark.quotas(**EAGER_SNAPSHOTS)]


@pytest.fixture(autouse=True)
async def short_memory(first):
    await configuring.configure(first.lanes, first.name, {"retain": 20})


async def feed(worker, samples):
    for start in range(0, len(samples), 10):
        await worker.batch(samples[start : start + 10])
    await worker.describe()  # the last snapshot follows the reply


async def test_the_log_is_trimmed_and_a_new_worker_starts_from_the_snapshot(
    first, second, store, name
):
    await feed(first, samples := noisy(200))
    assert store.xlen(Keys.of(name).log) == 2
    await second.holds(samples)
    page = await viewing.samples(second.lanes, name, 0, 100)
    assert [sample.y for sample in page.samples] == [sample["y"] for sample in samples[-20:]]


async def test_samples_that_arrive_during_a_refit_are_learned_on_top_of_it(first, second):
    samples = noisy(200)
    await feed(first, samples[:100])
    first.before(INSTALL, lambda: feed(second, samples[100:]))
    assert (await first.refit())["n_used"] == 100
    await first.holds(samples)
    await second.holds(samples)


async def test_trimming_waits_for_a_job_that_reads_the_log_and_no_longer(
    first, second, store, name
):
    await feed(first, samples := noisy(100))
    first.before(PAGE, lambda: feed(second, noisy(100, 1)))
    assert (await first.refit(last=20, apply=False))["n_used"] == 20
    assert store.xlen(Keys.of(name).log) > 10
    await feed(first, samples[:10])
    assert store.xlen(Keys.of(name).log) <= 3  # from the checkpoint before the retained samples


@pytest.mark.quotas(rollback_samples=0)
async def test_a_refit_that_is_outrun_by_trimming_starts_again(first, second):
    samples = noisy(200)
    await feed(first, samples[:100])
    first.before(INSTALL, lambda: feed(second, samples[100:]))
    assert (await first.refit())["n_used"] == 200
    await second.holds(samples)


async def test_a_snapshot_from_before_a_refit_does_not_undo_it(first, second):
    await feed(first, samples := noisy(100))
    first.before(SNAPSHOT, lambda: second.refit(last=15))
    await feed(first, samples[:10])
    assert (await first.describe()).coefficients == (await second.describe()).coefficients
    with pytest.raises(AssertionError, match="Not equal"):
        await first.holds(samples + samples[:10])


async def test_an_install_that_is_sent_twice_can_be_rolled_back(first, second):
    await feed(first, samples := noisy(100))
    first.twice(INSTALL)
    await first.refit(last=15)
    await second.roll_back()
    await first.holds(samples)


async def test_a_rollback_keeps_samples_from_after_the_refit_and_from_meanwhile(first, second):
    samples = noisy(300)
    await feed(first, samples[:100])
    await first.refit(last=15)
    await feed(second, samples[100:200])
    first.before(INSTALL, lambda: feed(second, samples[200:]))
    await first.roll_back()
    await second.holds(samples)


@pytest.mark.quotas(rollback_samples=50)
async def test_a_rollback_is_given_up_before_the_log_grows_without_end(first, store, name):
    await feed(first, noisy(20))
    await first.refit()
    await feed(first, noisy(100))
    assert store.xlen(Keys.of(name).log) == 2
    with pytest.raises(Conflict, match="no refit"):
        await first.roll_back()


async def test_of_two_racing_rollbacks_one_is_refused(first, second):
    await feed(first, samples := noisy(50))
    await first.refit(last=15)
    first.before(INSTALL, second.roll_back)
    with pytest.raises(Conflict, match="no refit"):
        await first.roll_back()
    await first.holds(samples)


async def test_many_refits_at_once_all_succeed(first, second):
    await feed(first, samples := noisy(50))
    replies = await asyncio.gather(*(worker.refit() for worker in [first, second] * 4))
    assert all(reply["applied"] for reply in replies)
    await first.holds(samples)


async def test_a_refit_does_not_bring_back_a_deleted_model(first, second, store, name):
    await feed(first, noisy(50))
    first.before(INSTALL, second.delete)
    with pytest.raises(NotFound):
        await first.refit()
    assert store.keys(f"*{name}*") == []


async def test_settings_for_an_empty_model_do_not_erase_its_racing_first_sample(first, second):
    first.before(EXCHANGE, lambda: second.batch(noisy(20)))
    with pytest.raises(Conflict, match="relearning"):
        await configuring.configure(first.lanes, first.name, {"intercept": False})
    await first.holds(noisy(20))
