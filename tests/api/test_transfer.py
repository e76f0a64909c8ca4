"""Export and import."""

import random
import struct

import numpy as np
import pytest

from rillfit.formats.snapshots import FORMAT
from tests.support.models import ok, refused
from tests.support.mutation import exercise, mutated, opened, sealed
from tests.support.specimens import SPECIMENS, build, rows


@pytest.fixture(scope="module")
def exports(api):
    return {kind: build(api, kind).export() for kind in SPECIMENS}


def state(model):
    unportable = dict.fromkeys(["name", "can_roll_back", "rate"])
    return model.describe() | unportable, model.metrics() | unportable, ok(model.get("/samples"))


@pytest.mark.parametrize("kind", SPECIMENS)
def test_an_import_is_exact_and_learns_on_alike(api, other_api, new_model, kind):
    original, copy = build(api, kind), new_model().on(other_api)
    ok(copy.post("/import", original.export()))
    assert state(copy) == state(original)
    more = rows(20, start=60)
    assert copy.observe(more, predictions=True) == original.observe(more, predictions=True)
    assert copy.refit(method="gd") == original.refit(method="gd")


def test_an_empty_model_travels_too(new_model):
    copy = new_model()
    assert ok(copy.post("/import", new_model(horizon=4).export()))["n"] == 0
    assert copy.describe()["settings"]["horizon"] == 4


def test_samples_are_overwritten_only_on_request(new_model, exports):
    model = new_model()
    model.observe({"x": 1, "y": 1})
    assert "replace=true" in refused(model.post("/import", exports["plain"]), 409)
    assert model.describe()["n"] == 1
    assert ok(model.post("/import", exports["plain"], replace=True))["n"] == 51
    assert "x" not in model.describe()["features"]


def test_a_newer_or_damaged_file_is_refused_untouched(api, exports):
    model, file = build(api, "plain"), exports["auto"]
    before = model.export()
    newer = file[:8] + struct.pack("<I", FORMAT + 1) + file[12:]
    assert "Upgrade" in refused(model.post("/import", newer, replace=True))
    for damaged in file[:-1], file + b"\n", file[:16]:
        assert "damaged" in refused(model.post("/import", damaged, replace=True))
    assert model.export() == before


def test_a_newer_stored_model_is_refused_untouched(api, redis_server, exports):
    model = build(api, "plain")
    with redis_server.client() as redis:
        redis.hset(f"rillfit:{{{model.name}}}:head", "format", FORMAT + 1)
        before = {key: redis.dump(key) for key in redis.keys(f"*{model.name}*")}
        for response in (
            model.get(),
            model.put(retain=1),
            model.post("/observe", rows(1)),
            model.post("/import", exports["plain"], replace=True),
            api.delete(model.path),
        ):
            assert "format" in refused(response, 409)
        assert {key: redis.dump(key) for key in redis.keys(f"*{model.name}*")} == before
        redis.hset(f"rillfit:{{{model.name}}}:head", "format", FORMAT)


def test_a_small_file_cannot_spell_a_vast_model(new_model):
    model = new_model(interactions=[["a", "b"]])
    model.observe({"a": "left", "b": "right", "y": 1})
    tree = opened(file := model.export())
    history, added = tree["snapshot"]["history"], range(40_000)
    history["changes"] += history["changes"][-1:] * len(added)
    history["texts"] += [f"level {i}" for i in added]
    history["numbers"] += [i % 2 for i in added]
    assert "columns" in refused(new_model().post("/import", sealed(tree, file)))


def test_damage_under_a_right_checksum_is_refused_or_harmless(api, new_model, exports):
    model, generator, statuses = new_model(), random.Random(0), set()
    for file in list(exports.values()) * 15:
        damaged, change = mutated(file, generator)
        status = model.post("/import", damaged, replace=True).status_code
        statuses.add(status)
        assert status in (200, 422), change
        for response in exercise(model, rows(20, start=60)) if status == 200 else ():
            assert response.status_code < 500, (change, response.url)
    assert statuses == {200, 422}
    model.delete()


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"half_life": 50},
        {"half_life": "auto"},
        {"robust": True},
        {"learner": "sgd"},
        {"half_life": "auto", "robust": True, "horizon": 3},
    ],
    ids=str,
)
def test_a_model_reloaded_halfway_is_the_same_model(new_model, other_api, settings):
    rng = np.random.default_rng(4)
    x = rng.normal(size=(100, 3))
    y = x @ [1, 2, 3] + rng.normal(size=100) + 30 * (rng.random(100) < 0.1)
    whole, first_half = new_model(**settings), new_model(**settings)
    whole.learn(x, y)
    first_half.learn(x[:50], y[:50])
    for model in first_half.on(other_api), first_half.copy():
        model.learn(x[50:], y[50:])
        assert model.weights().tolist() == whole.weights().tolist()
        assert model.predict(x="1,2,3") == whole.predict(x="1,2,3")
