"""Several workers, with tiny thresholds, must behave as one list of samples."""

import asyncio
import itertools
import uuid
from contextlib import AsyncExitStack

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    precondition,
    rule,
    run_state_machine_as_test,
)

from rillfit.errors import Conflict
from rillfit.service import configuring, learning, transferring, viewing
from rillfit.store.keys import Keys
from rillfit.store.log import EXCHANGE
from tests.support.workers import EAGER_STAGING, noisy, open_worker

WORKERS = 3
QUOTAS = EAGER_STAGING | {"trim_samples": 10, "rollback_samples": 100, "cache_bytes": 1}
workers = st.integers(0, WORKERS - 1)
writes = st.tuples(workers, st.sampled_from([1, 1, 7, 40, 250]), st.booleans())
learned = precondition(lambda self: self.samples)


class Workers(RuleBasedStateMachine):
    def __init__(self, server):
        super().__init__()
        self.server, self.name, self.seeds = server, uuid.uuid4().hex, itertools.count()
        self.runner, self.stack = asyncio.Runner(), AsyncExitStack()
        self.run, self.store = self.runner.run, self.stack.enter_context(server.client())
        self.workers = [self.start_worker() for _ in range(WORKERS)]
        self.samples, self.receipts, self.backup = [], {}, None

    def start_worker(self):
        worker = open_worker(self.server.url, self.name, **QUOTAS)
        return self.run(self.stack.enter_async_context(worker))

    async def send(self, worker, samples, key):
        if len(samples) == 1:
            return await self.workers[worker].one(samples[0], key)
        return await self.workers[worker].batch(samples, key)

    @initialize(retain=st.sampled_from([0, 5, 300]))
    def create(self, retain):
        self.run(configuring.configure(self.workers[0].lanes, self.name, {"retain": retain}))

    @rule(requests=st.lists(writes, min_size=1, max_size=5), refitter=st.none() | workers)
    def observe_at_once(self, requests, refitter):
        sent = [
            (worker, noisy(count, next(self.seeds)), uuid.uuid4().hex if keyed else None)
            for worker, count, keyed in requests
        ]

        async def race():
            refits = [] if refitter is None or len(self.samples) < 10 else [refitter]
            jobs = [self.workers[worker].refit() for worker in refits]
            return await asyncio.gather(*itertools.starmap(self.send, sent), *jobs)

        ends = [written.n for written in self.run(race())[: len(sent)]]
        for end, (_, samples, key) in sorted(zip(ends, sent, strict=True)):
            self.samples += samples
            assert end == len(self.samples)
            if key:
                self.receipts[key] = samples, end

    @precondition(lambda self: self.receipts)
    @rule(worker=workers, choice=st.integers(0, 100))
    def retry(self, worker, choice):
        key, (samples, end) = list(self.receipts.items())[choice % len(self.receipts)]
        written = self.run(self.send(worker, samples, key))
        assert (written.n, written.repeated) == (end, True)

    @rule(worker=workers)
    def lose_the_next_reply(self, worker):
        self.workers[worker].twice(EXCHANGE)

    @rule(worker=workers)
    def restart(self, worker):
        self.workers[worker] = self.start_worker()

    @rule(worker=workers)
    def evict(self, worker):
        async def touch_another():
            await learning.observe_one(self.workers[worker].lanes, "another", *noisy(1), None)

        self.run(touch_another())

    @learned
    @rule(worker=workers)
    def roll_back(self, worker):
        try:
            self.run(self.workers[worker].roll_back())
        except Conflict:
            assert not self.run(self.workers[worker].describe()).can_roll_back

    @learned
    @rule(worker=workers)
    def delete(self, worker):
        self.run(self.workers[worker].delete())
        assert self.store.keys(f"*{self.name}*") == []
        self.samples, self.receipts = [], {}

    @learned
    @rule(exporter=workers, importer=workers)
    def export_and_import(self, exporter, importer):
        file = self.run(transferring.export(self.workers[exporter].lanes, self.name))
        self.run(transferring.restore(self.workers[importer].lanes, self.name, file, replace=True))
        self.receipts = {}

    @rule()
    def back_up(self):
        with self.store.pipeline() as transaction:
            for key in Keys.of(self.name):
                transaction.dump(key)
            self.backup = transaction.execute(), list(self.samples), dict(self.receipts)

    @precondition(lambda self: self.backup)
    @rule()
    def restore(self):
        (dumps, self.samples, self.receipts), self.backup = self.backup, None
        with self.store.pipeline() as transaction:
            transaction.delete(*Keys.of(self.name))
            for key, dump in zip(Keys.of(self.name), dumps, strict=True):
                if dump:
                    transaction.restore(key, 0, dump)
            transaction.execute()

    @learned
    @rule(worker=workers)
    def agrees(self, worker):
        self.run(self.workers[worker].holds(self.samples))
        lanes = self.workers[worker].lanes
        retained = self.run(viewing.samples(lanes, self.name, 0, 100_000)).samples
        retain = self.run(self.workers[worker].describe()).settings["retain"]
        newest = self.samples[max(len(self.samples) - retain, 0) :]
        assert [sample.y for sample in retained] == [sample["y"] for sample in newest]

    def teardown(self):
        try:
            for worker in range(WORKERS if self.samples else 0):
                self.agrees(worker)
        finally:
            self.run(self.stack.aclose())
            self.runner.close()


def test_workers_behave_as_one_list_of_samples(redis_server):
    quick = settings(
        max_examples=25, stateful_step_count=30, derandomize=True, deadline=None, database=None
    )
    run_state_machine_as_test(lambda: Workers(redis_server), settings=quick)
