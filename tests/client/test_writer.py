import asyncio
import json
import pickle
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from rillfit_client import AsyncClient, Client, WriteError
from rillfit_client.outbox import MOST_FAILURES
from tests.support.models import least_squares
from tests.support.proxy import Proxy
from tests.support.servers import wait_until


def targets(model):
    return [sample["y"] for sample in model.samples(limit=100_000)["samples"]]


def test_all_are_stored_once_and_in_order_despite_a_lost_reply(service, model):
    random = np.random.default_rng(0)
    x, y, row = random.normal(size=(3000, 2)), random.normal(size=3000), {}
    with (
        Proxy(int(service.url.rpartition(":")[2])) as proxy,
        Client(f"127.0.0.1:{proxy.port}") as client,
        client.model(model.name).writer(buffer_bytes=50_000) as writer,
    ):
        lost = proxy.lose_reply(b'"y":')
        for (row["a"], row["b"]), target in zip(x, y, strict=True):
            writer.observe(row, target)
    assert lost.is_set()
    assert targets(model) == y.tolist()
    assert [*model.describe()["coefficients"].values()] == pytest.approx(least_squares(x, y)[1:])


FAULTS = {
    "word": lambda y: {"x": {"a": "oops"}, "y": y},
    "infinite": lambda y: {"x": {"a": float("inf")}, "y": y},
    "no target": lambda y: {"x": {"a": y}, "y": None},
    "sentinel": lambda y: {"x": {"a": y}, "y": -200},
    "unknown id": lambda y: {"id": "never", "y": y},
}


@settings(
    max_examples=12,
    derandomize=True,
    deadline=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
@given(st.sampled_from([9, 600]), st.dictionaries(st.integers(0, 599), st.sampled_from([*FAULTS])))
def test_each_sample_is_either_stored_or_raised(fresh, count, faults):
    model, unstored = fresh(), []
    model.observe({"a": 0}, -1, settings={"missing_values": [-200]})
    faults = {place % count: fault for place, fault in faults.items()}
    bad = [FAULTS[fault](y) for y, fault in faults.items()]
    try:
        with model.writer() as writer:
            for y in range(count):
                writer.observe(FAULTS[faults[y]](y) if y in faults else {"x": {"a": y}, "y": y})
    except WriteError as error:
        unstored = error.unstored
    assert targets(model) == [-1, *(y for y in range(count) if y not in faults)]
    assert sorted(map(json.dumps, unstored)) == sorted(map(json.dumps, bad))


def test_a_word_among_a_new_features_numbers_does_not_make_it_a_category(model):
    refused = []
    with model.writer(on_refused=refused.append, linger=9) as writer:
        for a in "oops", 1, 2, 3:
            writer.observe({"a": a}, 1)
    assert [(sample["x"], error.code) for sample, error in refused] == [
        ({"a": "oops"}, "not_a_number")
    ]
    assert model.describe()["features"]["a"]["type"] == "number"


def test_it_gives_up_when_all_are_refused_and_then_goes_on(model):
    writer = model.writer(linger=9)
    for a in range(3 * MOST_FAILURES):
        writer.observe({"a": a, "price": 1})
    with pytest.raises(WriteError, match="no target") as caught:
        writer.flush()
    copy = pickle.loads(pickle.dumps(caught.value))
    assert [sample["a"] for sample in copy.unstored] == [*range(3 * MOST_FAILURES)]
    with writer:
        writer.observe({"a": 1}, 2)
    assert targets(model) == [2]
    with pytest.raises(RuntimeError, match="closed"):
        writer.observe({"a": 1}, 2)


def test_memory_is_bounded_and_an_outage_accounts_for_every_sample(scripted):
    scripted.open.clear()
    scripted.statuses, offered = [503] * 9, []

    def write(writer):
        for y in range(10_000):
            offered.append(y)
            writer.observe(1, y)

    with (
        Client(scripted.url, patience=0.01) as client,
        client.model().writer(buffer_bytes=5000, linger=0) as writer,
        ThreadPoolExecutor() as pool,
    ):
        writing = pool.submit(write, writer)
        wait_until(lambda: scripted.seen and len(offered) > 50)
        scripted.open.set()
        error = writing.exception()
    assert len(offered) < 100
    assert error.unconfirmed == json.loads(scripted.seen[0][2])
    assert [sample["y"] for sample in error.unconfirmed + error.unstored] == offered


def test_a_lone_sample_is_sent_without_a_flush_and_labels_follow_samples(model):
    with model.writer() as writer:
        writer.observe({"a": 1}, 1)
        wait_until(lambda: model.describe()["n"], tolerating=[Exception])
        model.predict({"a": 2}, id="ride")
        writer.label("ride", 2)
        writer.observe({"a": 3}, 3, weight=2)
    assert targets(model) == [1, 2, 3]


def test_threads_share_a_writer(model):
    def write(start):
        for y in range(start, 2000, 4):
            writer.observe(y % 7, y)

    with model.writer(buffer_bytes=20_000) as writer:
        threads = [threading.Thread(target=write, args=[start]) for start in range(4)]
        [thread.start() for thread in threads]
        [thread.join() for thread in threads]
    assert sorted(targets(model)) == [*range(2000)]


def test_the_async_writer_leaves_the_loop_free_while_it_waits(scripted):
    async def run():
        async with (
            AsyncClient(scripted.url) as client,
            client.model().writer(buffer_bytes=500) as writer,
        ):
            scripted.open.clear()
            asyncio.get_running_loop().call_later(0.1, scripted.open.set)
            await asyncio.gather(*(writer.observe(1, y) for y in range(100)))

    asyncio.run(run())
    sent = [sample["y"] for *_, body in scripted.seen for sample in json.loads(body)]
    assert sent == [*range(100)]


def test_a_program_that_forgets_to_close_loses_nothing_and_needs_no_heavy_library(service, model):
    program = f"""
import sys, rillfit_client
rillfit_client.Client("{service.url}").model("{model.name}").writer(linger=9).observe(1, 2)
assert not {{"rillfit", "numpy", "pandas", "polars", "pydantic"}} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", program], check=True)
    assert targets(model) == [2]
