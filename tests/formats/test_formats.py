"""Files written by this and every earlier format give the answers that they gave then."""

import base64
import json
from pathlib import Path

import pytest

from rillfit.formats.snapshots import FORMAT
from tests.formats.make import answers, roll_back, unfinished_business
from tests.support.models import Remote, ok

FOLDER = Path(__file__).parent
FOLDERS = sorted(FOLDER.glob("[0-9]"))
each_format = pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.name)


def read(folder, name):
    return json.loads((folder / f"{name}.json").read_text())


def near(expected):
    if isinstance(expected, dict):
        return {key: near(value) for key, value in expected.items()}
    return pytest.approx(expected, rel=1e-6, abs=1e-9)


def load_store(store, redis):
    """Ids and idempotency keys are made as old as they were when the store was written."""
    since = redis.time()[0] - store["time"]
    for encoded in store["commands"]:
        words = [base64.b64decode(word) for word in encoded]
        if words[0] == b"ZADD" and float(words[2]):
            words[2] = float(words[2]) + since
        redis.execute_command(*words)


def test_every_earlier_format_has_its_files():
    assert {*range(1, FORMAT)} <= {int(folder.name) for folder in FOLDERS}


@each_format
def test_exports_open(folder, new_model):
    for name, expected in read(folder, "expected")["models"].items():
        model = new_model()
        ok(model.post("/import", (folder / f"{name}.rillfit").read_bytes()))
        assert answers(model) == near(expected), name


def open_store(folder, api, redis_server):
    """Load a stored Redis, and check every model's answers; returns all that is expected."""
    expected = read(folder, "expected")
    with redis_server.client() as redis:
        load_store(read(folder, "store"), redis)
    for name, answered in expected["models"].items():
        assert answers(Remote(api, name)) == near(answered), name
    return expected


@each_format
def test_the_store_opens(folder, api, redis_server):
    expected = open_store(folder, api, redis_server)
    assert unfinished_business(api) == near(expected["unfinished"])
    for name in expected["models"]:
        ok(api.delete(f"/models/{name}"))


@each_format
def test_full_snapshots_and_a_log_with_a_merge_open(folder, api, redis_server):
    folder = folder.with_name(f"{folder.name}-settled")
    expected = open_store(folder, api, redis_server)
    assert roll_back(api) == near(expected["rolled_back"])
