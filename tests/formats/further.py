"""Specimens of what format 2 was the first to store, and what is asked of them later."""

import asyncio

from rillfit.formats.exports import read_archive
from tests.support.models import Remote, ok
from tests.support.specimens import rows
from tests.support.workers import EAGER_STAGING, open_worker

SETTINGS = {
    "shaped": {"shape": "auto"},
    "shaped-drifting": {"shape": "auto", "half_life": "auto", "robust": True},
    "fleet": {"by": "city", "half_life": "auto", "horizon": 2},
    "fleet-timed": {"by": "city", "time": "when", "half_life": "30d", "transform": "sqrt"},
    "fleet-shaped": {"by": "city", "shape": "auto", "robust": True},
    "window": {"window": 30},
    "window-timed": {"time": "when", "window": "20d"},
    "duration": {"time": "when", "half_life": "10d"},
    "log": {"transform": "log", "units": {"a": "km"}},
    "any-scale": {"transform": "auto", "half_life": "auto"},
    "sgd-robust": {"learner": "sgd", "robust": True},
}
QUIET_ROWS = 6  # that are learned after the export
LABELS = {"Idempotency-Key": "labels"}
FORGETTING = {"Idempotency-Key": "forgetting"}


def positive(samples):
    return [sample | {"y": sample["y"] + 5} for sample in samples]


def exported(api, name):
    """Its snapshot alone. No choice of shape is near: another processor might choose otherwise."""
    model = Remote(api, name, **SETTINGS[name], retain=0)
    model.observe(positive(rows(100)))
    while read_archive(model.get("/export").content).model.learner.pauses_within(QUIET_ROWS):
        model.observe(positive(rows(1, start=model.describe()["n"])))
    return model


def questions(first, stop):
    return [{"id": n, "x": row["x"]} for n, row in enumerate(rows(stop - first, first), first)]


def labels(first, stop):
    return [{"id": n, "y": row["y"]} for n, row in enumerate(rows(stop - first, first), first)]


FIRST_LABELS = [*labels(20, 60), {"id": "none", "y": 0}]


def late(api, name, **settings):
    """Labels in the log, a block that is partly labelled, and rows that wait by id."""
    model = Remote(api, name, **settings)
    model.observe(rows(20))
    model.predict(questions(20, 120))
    model.observe(FIRST_LABELS, headers=LABELS, skip_unknown=True)
    model.predict(questions(110, 125))
    return model


def amended(api):
    """A checkpoint and a refit since, a state to roll back to, ids, and forgotten samples."""
    model = Remote(api, "amended", retain=60)
    model.observe([row | {"id": f"own-{n}"} for n, row in enumerate(rows(80))])
    model.refit(method="ridge", alpha=1.0, last=20)
    ok(model.post("/correct", {"id": "own-70", "y": 3}))
    ok(model.post("/forget", {"n": [75, 78]}, FORGETTING))
    model.observe(rows(5, start=80))
    return model


def rebuilt(api):
    model = Remote(api, "rebuilt")
    model.observe(rows(55))
    ok(model.put(ridge=0.5, **{"from": model.name}))
    return model


def merged(api):
    """The merge and its samples are in the log."""
    model, other = Remote(api, "with-merge"), Remote(api, "scratch")
    model.observe(rows(30))
    other.observe(rows(30, start=30))
    ok(model.post("/import", other.get("/export").content, merge=True))
    ok(api.delete(other.path))
    return model


def in_parts(api, redis_url):
    """As a large upload is stored."""

    async def upload():
        async with open_worker(redis_url, "parts", **EAGER_STAGING) as worker:
            await worker.batch(rows(100))

    asyncio.run(upload())
    return Remote(api, "parts")


def build_histories(api, redis_url):
    return [
        late(api, "late", half_life="auto"),
        late(api, "late-sparse", learner="sgd"),
        amended(api),
        rebuilt(api),
        merged(api),
        in_parts(api, redis_url),
    ]


def further_business(api, folder):
    """What `answers` does not ask: labels, repeats, amendments, members and the list of models."""

    def imported(name):
        model = Remote(api, f"{name}-imported")
        ok(model.post("/import", (folder / f"{name}.rillfit").read_bytes()))
        return model

    found = {"listed": [each["n"] for each in ok(api.get("/models?search=late"))["models"]]}
    for name in "late", "late-sparse":
        model = Remote(api, name)
        repeat = model.observe(FIRST_LABELS, headers=LABELS, skip_unknown=True)
        reply = model.observe(labels(55, 125), skip_unknown=True, predictions=True)
        found[name] = {key: reply[key] for key in ("n", "predictions", "unknown")}
        found[name] |= {"repeated": repeat["n"], "coverage": model.metrics()["coverage"]}
    found["repeated"] = ok(Remote(api, "amended").post("/forget", {"n": [75, 78]}, FORGETTING))
    stored = [Remote(api, name) for name in ("amended", "rebuilt", "late", "with-merge", "parts")]
    for model in *stored, imported("amended"), imported("rebuilt"):
        ok(model.post("/forget", {"n": 50}))
        found[f"{model.name}, less one"] = model.describe()["coefficients"]
    found["rolled back"] = ok(Remote(api, "amended").post("/rollback"))["coefficients"]
    fleet = imported("fleet")
    found["member"] = ok(fleet.get("/members/c1"))["coefficients"]
    found["erased"] = ok(api.delete(f"{fleet.path}/members/c2"))
    found["curve"] = ok(imported("shaped").get("/curve", feature="a"))["y"]
    found["blank"] = Remote(api, "blank").describe()["settings"]["ridge"]
    return found
