"""Workers in this process, on a real Redis, whose calls to it a test can step into."""

import asyncio
import json
from contextlib import asynccontextmanager, suppress
from functools import partial

import numpy as np

from rillfit.errors import Unavailable
from rillfit.fits.svd import Svd
from rillfit.model.choosing import Correction
from rillfit.model.forecast import Ask
from rillfit.quotas import Quotas
from rillfit.service import amending, learning, predicting, refitting, viewing
from rillfit.service.lanes import Lanes
from rillfit.service.reads import Question
from rillfit.service.uploads import Upload
from rillfit.service.writes import Single
from rillfit.store import log
from rillfit.store.calls import Calls
from rillfit.store.connection import connect
from rillfit.store.receipts import Claim
from tests.support.models import least_squares

EAGER_SNAPSHOTS = {"replay_seconds": 1e-9, "snapshot_share": 1e9}
# Batches of more than about 100 samples go in parts, of 100 samples each.
EAGER_STAGING = {"staged_bytes": 3000, "piece_entries": 301}


def noisy(count, seed=0):
    """Samples of two features."""
    rows = np.random.default_rng(seed).normal(size=(count, 3)).tolist()
    return [{"x": {"a": a, "b": b}, "y": 1 + 2 * a - b + noise} for a, b, noise in rows]


def observe_one(lanes, name, sample, claim):
    single = Single(asyncio.Future(), claim, sample)
    lanes[name].write(single)
    return single.future


class MeddledCalls(Calls):
    """`trap` is a test of a script and its arguments, and what to do in place of that call."""

    trap = None

    async def run(self, script, keys, *arguments, size=0):
        send = partial(super().run, script, keys, *arguments, size=size)
        if self.trap and self.trap[0](script, arguments):
            (_, around), self.trap = self.trap, None
            return await around(send)
        return await send()


class Worker:
    """One worker's view of one model."""

    def __init__(self, client, name, quotas):
        self.round_trips = 0
        self.calls = MeddledCalls(client, self._count)
        self.lanes, self.name = Lanes(client, self.calls, quotas), name

    def _count(self):
        self.round_trips += 1

    def around(self, script, action):
        """`action` gets the next call of this script to make; of EXCHANGE, the next append."""

        def matches(called, arguments):
            return called is script and (script is not log.EXCHANGE or len(arguments) > 2)

        self.calls.trap = matches, action

    def before(self, script, meanwhile):
        async def action(send):
            await meanwhile()
            return await send()

        self.around(script, action)

    def twice(self, script, meanwhile=None):
        """As when a reply is lost, and the call is sent again."""

        async def action(send):
            await send()
            if meanwhile:
                await meanwhile()
            return await send()

        self.around(script, action)

    def one(self, sample, key=None):
        return observe_one(self.lanes, self.name, sample, _claim(key, sample))

    async def batch(self, samples, key=None, **stated):
        upload = _upload(samples, stated)
        return (await learning.observe(self.lanes, self.name, upload, _claim(key, samples))).written

    def ask(self, **x):
        question = Question(asyncio.Future(), Ask(), {"x": x})
        self.lanes[self.name].read(question)
        return question.future

    def predict(self, rows):
        return predicting.predict(self.lanes, self.name, _upload(rows, {}), Ask(), explain=False)

    async def refit(self, **options):
        reply, _ = await refitting.refit_model(
            self.lanes, self.name, None, lambda _: Svd(**options)
        )
        return reply

    async def forget(self, first, last=None, key=None):
        spans = [(first, last or first)]
        return (await amending.forget(self.lanes, self.name, _claim(key, spans), spans))[0]

    async def correct(self, n, key=None, **changes):
        corrections = [Correction(n, None, changes)]
        return (await amending.correct(self.lanes, self.name, _claim(key, n), corrections))[0]

    def roll_back(self):
        return refitting.roll_back(self.lanes, self.name)

    def delete(self):
        return self.lanes.delete(self.name)

    def describe(self):
        return viewing.describe(self.lanes, self.name)

    async def await_redis(self, seconds=20):
        async with asyncio.timeout(seconds):
            while True:
                with suppress(Unavailable):
                    return await self.lanes.probe()
                await asyncio.sleep(0.05)

    async def holds(self, samples):
        """Assert that the model is the batch fit of these samples of `noisy`, and of no others."""
        model = await self.describe()
        assert model.n == len(samples)
        table = np.array([[*sample["x"].values(), sample["y"]] for sample in samples])
        if len(samples) > 10:
            weights = [model.intercept, *model.coefficients.values()]
            expected = least_squares(table[:, :2], table[:, 2])
            np.testing.assert_allclose(weights, expected, atol=1e-9)


@asynccontextmanager
async def open_worker(url, name, **quotas):
    async with connect(url) as client:
        yield Worker(client, name, Quotas(**quotas))


def _upload(rows, stated):
    return Upload(json.dumps(rows).encode(), "application/json", stated)


def _claim(key, body):
    return Claim(key, str(hash(json.dumps(body)))) if key else None
