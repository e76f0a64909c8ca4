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
from rillfit.service import configuring, transferring, viewing
from rillfit.store.keys import Keys
from rillfit.store.log import EXCHANGE, REWRITE
from tests.support.workers import EAGER_STAGING, noisy, observe_one, open_worker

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
        self.forgotten = 0  # samples, which keep their numbers
        self.held = 0  # how many of the newest must be retained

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
            self.held += len(samples)
            assert end == len(self.samples) + self.forgotten
            if key:
                self.receipts[key] = samples, end

    @precondition(lambda self: self.receipts)
    @rule(worker=workers, choice=st.integers(0, 100))
    def retry(self, worker, choice):
        key, (samples, end) = list(self.receipts.items())[choice % len(self.receipts)]
        written = self.run(self.send(worker, samples, key))
        assert (written.n, written.repeated) == (end, True)

    @learned
    @rule(worker=workers, other=workers, choice=st.integers(0, 999), count=st.integers(0, 30))
    def amend_while_samples_arrive(self, worker, other, choice, count):
        """A count of 0 corrects one sample."""
        worker, later = self.workers[worker], noisy(7, next(self.seeds))
        listed = self.run(viewing.samples(worker.lanes, self.name, 0, 100_000)).samples
        if not listed:
            return
        start = choice % len(listed)
        chosen, place = (
            listed[start : start + max(count, 1)],
            len(self.samples) - len(listed) + start,
        )
        worker.before(REWRITE, lambda: self.workers[other].batch(later))
        if count:
            assert self.run(worker.forget(chosen[0].n, chosen[-1].n))["removed"] == len(chosen)
            del self.samples[place : place + len(chosen)]
            self.forgotten += len(chosen)
            self.held = len(listed) - len(chosen)
        else:
            self.run(worker.correct(chosen[0].n, y=float(choice)))
            self.samples[place] = self.samples[place] | {"y": float(choice)}
        self.samples += later
        self.held += len(later)
        self.agrees(other)

    @rule(worker=workers)
    def lose_the_next_reply(self, worker):
        self.workers[worker].twice(EXCHANGE)

    @rule(worker=workers)
    def restart(self, worker):
        self.workers[worker] = self.start_worker()

    @rule(worker=workers)
    def evict(self, worker):
        async def touch_another():
            await observe_one(self.workers[worker].lanes, "another", *noisy(1), None)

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
        self.samples, self.receipts, self.forgotten, self.held = [], {}, 0, 0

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
            state = list(self.samples), dict(self.receipts), self.forgotten, self.held
            self.backup = transaction.execute(), *state

    @precondition(lambda self: self.backup)
    @rule()
    def restore(self):
        dumps, self.samples, self.receipts, self.forgotten, self.held = self.backup
        self.backup = None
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
        assert min(self.held, retain) <= len(retained) <= retain
        newest = self.samples[len(self.samples) - len(retained) :]
        assert [sample.y for sample in retained] == [sample["y"] for sample in newest]

    def teardown(self):
        try:
            for worker in range(WORKERS if self.samples else 0):
                self.agrees(worker)
        finally:
            self.run(self.stack.aclose())
            self.runner.close()


def test_workers_behave_as_one_list_of_samples(redis_server):
    steps = settings(
        max_examples=25,
        stateful_step_count=30,
    )
    run_state_machine_as_test(lambda: Workers(redis_server), settings=steps)
