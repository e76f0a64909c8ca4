"""Write the store and the exports that every later version must open.

Run `python -m tests.formats.make` when the format number rises. The files go into a folder
named for that number; keep the older folders.
"""

import base64
import json
import tempfile
from pathlib import Path

from rillfit.formats.codec import FORMAT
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


def write(folder, api, redis):
    models = [build(api, name, name) for name in SPECIMENS]
    plain = Remote(api, "plain")
    plain.observe(KEYED_SAMPLE, headers=KEYED)
    plain.predict(WAITING)
    for model in models:
        (folder / f"{model.name}.rillfit").write_bytes(model.get("/export").content)
    store = {
        "time": redis.time()[0],
        "commands": [[base64.b64encode(w).decode() for w in words] for words in commands(redis)],
    }
    expected = {"models": {model.name: answers(model) for model in models}}
    expected["unfinished"] = unfinished_business(api)
    for name, content in ("store", store), ("expected", expected):
        (folder / f"{name}.json").write_text(json.dumps(content, indent=1) + "\n")


def main():
    folder = Path(__file__).parent / str(FORMAT)
    folder.mkdir(exist_ok=True)
    with (
        tempfile.TemporaryDirectory() as scratch,
        RedisServer(Path(scratch)) as server,
        Service(server.url) as service,
        service.client() as api,
    ):
        write(folder, api, server.client())


if __name__ == "__main__":
    main()
