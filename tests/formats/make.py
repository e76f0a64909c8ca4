"""Write the store and the exports that every later version must open.

Run `python -m tests.formats.make` when a format is released. The files go into two folders named
for its number; keep the older folders.
"""

import base64
import json
import tempfile
from pathlib import Path

from rillfit.formats.snapshots import FORMAT
from tests.formats.further import SETTINGS, build_histories, exported, further_business
from tests.support.models import Remote, ok
from tests.support.servers import RedisServer, Service
from tests.support.specimens import SPECIMENS, build, rows

KEYED = {"Idempotency-Key": "stored"}
KEYED_SAMPLE = rows(1, start=200)[0]
WAITING = {"x": rows(1, start=201)[0]["x"], "id": "ride-1"}


def answers(model):
    """What the model says now, and after it has learned more."""
    questions = [{"x": row["x"]} for row in rows(3, start=300)]
    found = {
        "coefficients": model.describe()["coefficients"],
        "mae": model.metrics()["mae"],
        "retained": ok(model.get("/samples"))["total"],
        "before": model.predict(questions),
    }
    model.observe(rows(5, start=400))
    return found | {"after": model.predict(questions)}


def unfinished_business(api):
    """What a store holds and an export does not."""
    plain = Remote(api, "plain")
    return {
        "repeated": plain.observe(KEYED_SAMPLE, headers=KEYED),
        "labelled": plain.observe({"id": WAITING["id"], "y": 7}),
        "rolled_back": ok(Remote(api, "refitted").post("/rollback"))["coefficients"],
    }


def commands(redis):
    """The commands that rebuild every key. RDB would tie the file to one Redis version."""
    for key in sorted(redis.scan_iter()):
        match redis.type(key):
            case b"hash":
                yield from ([b"HSET", key, *pair] for pair in sorted(redis.hgetall(key).items()))
            case b"zset":
                for member, score in redis.zrange(key, 0, -1, withscores=True):
                    yield [b"ZADD", key, repr(score).encode(), member]
            case b"stream":
                for position, fields in redis.xrange(key):
                    yield [b"XADD", key, position, *(w for pair in fields.items() for w in pair)]
            case kind:
                raise TypeError(f"{key} is a {kind}, which this script does not copy")


def write_export(folder, api, name):
    """Of a model that is not left in the store, where the same snapshot would only repeat it."""
    model = exported(api, name)
    (folder / f"{name}.rillfit").write_bytes(model.get("/export").content)
    answered = answers(model)
    ok(api.delete(model.path))
    return answered


def write_young(folder, api, server):
    """Models whose whole life is still in their logs, those with a history, and their exports."""
    exports = {name: write_export(folder, api, name) for name in SETTINGS}
    models = [*(build(api, name, name) for name in SPECIMENS), *build_histories(api, server.url)]
    Remote(api, "blank", ridge=1.0)
    plain = Remote(api, "plain")
    plain.observe(KEYED_SAMPLE, headers=KEYED)
    plain.predict(WAITING)
    for model in models:
        (folder / f"{model.name}.rillfit").write_bytes(model.get("/export").content)
    ok(api.get("/models"))  # which stores summaries
    write_store(folder, server.client())
    expected = {"models": {model.name: answers(model) for model in models}}
    expected |= {"unfinished": unfinished_business(api), "further": further_business(api, folder)}
    write_json(folder / "expected.json", expected | {"exports": exports})


def write_settled(folder, api, server):
    """Models with full snapshots, and one whose log holds a merge that a rollback replays."""
    models = [Remote(api, name) for name in SPECIMENS]
    for model in models:
        ok(model.post("/import", build(api, model.name, "scratch").get("/export").content))
        ok(api.delete("/models/scratch"))
        model.observe(rows(3, start=100))
    merged = build(api, "refitted", "merged")
    ok(merged.post("/import", Remote(api, "robust").get("/export").content, merge=True))
    merged.observe(rows(3, start=150), ignore="note")
    write_store(folder, server.client())
    expected = {"models": {model.name: answers(model) for model in [*models, merged]}}
    write_json(folder / "expected.json", expected | {"rolled_back": roll_back(api)})


def roll_back(api):
    return ok(Remote(api, "merged").post("/rollback"))["coefficients"]


def write_store(folder, redis):
    encoded = [[base64.b64encode(w).decode() for w in words] for words in commands(redis)]
    write_json(folder / "store.json", {"time": redis.time()[0], "commands": encoded})


def write_json(path, content):
    path.write_text(json.dumps(content, indent=1) + "\n")


def write(name, fill):
    folder = Path(__file__).parent / name
    folder.mkdir()
    with (
        tempfile.TemporaryDirectory() as scratch,
        RedisServer(Path(scratch)) as server,
        Service(server.url) as service,
        service.client() as api,
    ):
        fill(folder, api, server)


if __name__ == "__main__":
    write(f"{FORMAT}", write_young)
    write(f"{FORMAT}-settled", write_settled)
