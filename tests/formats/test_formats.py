"""Files written by this and every earlier format give the answers that they gave then."""

import base64
import json
from pathlib import Path

import pytest

from rillfit.formats.snapshots import FORMAT
from rillfit.state import Part
from tests.formats.further import SETTINGS, further_business
from tests.formats.make import answers, roll_back, unfinished_business
from tests.support.folding import Local
from tests.support.models import Remote, ok
from tests.support.specimens import SPECIMENS

FOLDER = Path(__file__).parent
FOLDERS = sorted(FOLDER.glob("[0-9]"))
each_format = pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.name)


def read(folder, name):
    return json.loads((folder / f"{name}.json").read_text())


def near(expected):
    """Other processors round otherwise, in BLAS and in NumPy's vector loops."""
    if isinstance(expected, dict):
        return {key: near(value) for key, value in expected.items()}
    if isinstance(expected, list):
        return [*map(near, expected)]
    return pytest.approx(expected, rel=1e-6, abs=1e-9) if isinstance(expected, float) else expected


def load_store(store, redis):
    """Ids and idempotency keys are made as old as they were when the store was written."""
    since = redis.time()[0] - store["time"]
    for encoded in store["commands"]:
        words = [base64.b64decode(word) for word in encoded]
        if words[0] == b"ZADD" and float(words[2]):
            words[2] = float(words[2]) + since
        redis.execute_command(*words)


def test_every_format_has_its_files():
    assert {*range(1, FORMAT + 1)} <= {int(folder.name) for folder in FOLDERS}


def test_the_specimens_have_every_kind_of_part():
    def kinds(part):
        own = (
            {part.kind} if "kind" in vars(part) and part.__module__.startswith("rillfit") else set()
        )
        return own.union(*map(kinds, part.__subclasses__()))

    models = [Local(**settings).model for settings in (SPECIMENS | SETTINGS).values()]
    assert {part.kind for model in models for part in model.parts()} == kinds(Part)


@each_format
def test_exports_open(folder, new_model):
    written = read(folder, "expected")
    for name, expected in (written["models"] | written.get("exports", {})).items():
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
    if "further" in expected:
        assert further_business(api, folder) == near(expected["further"])
    for name in expected["models"]:
        ok(api.delete(f"/models/{name}"))


@each_format
def test_full_snapshots_and_a_log_with_a_merge_open(folder, api, redis_server):
    folder = folder.with_name(f"{folder.name}-settled")
    expected = open_store(folder, api, redis_server)
    assert roll_back(api) == near(expected["rolled_back"])
