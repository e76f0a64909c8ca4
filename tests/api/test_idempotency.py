"""Every write takes an Idempotency-Key."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.models import ok, refused

KEY = {"Idempotency-Key": "once"}
ROWS = [{"a": k, "b": k % 3, "y": k * k} for k in range(30)]


def write(model, kind, file):
    client, path = model.client, model.path
    calls = {
        "settings": lambda: client.put(path, json={"retain": 500}, headers=KEY),
        "rebuild": lambda: client.put(path, json={"from": model.name, "ridge": 9}, headers=KEY),
        "refit": lambda: model.post("/refit", {"last": 10}, KEY),
        "ransac": lambda: model.post("/ransac", {}, KEY),
        "rollback": lambda: model.post("/rollback", b"", KEY),
        "import": lambda: model.post("/import", file, KEY, replace=True),
        "merge": lambda: model.post("/import", file, KEY, merge=True),
        "delete": lambda: client.delete(path, headers=KEY),
    }
    return calls[kind]()


@pytest.fixture
def model(new_model):
    model = new_model()
    model.observe(ROWS)
    model.refit()
    return model


@pytest.mark.parametrize(
    "kind", ["settings", "rebuild", "refit", "ransac", "rollback", "import", "merge", "delete"]
)
def test_a_repeat_changes_nothing_whatever_came_between(model, kind):
    file = model.export()
    with ThreadPoolExecutor() as pool:
        replies = list(pool.map(lambda _: write(model, kind, file), range(3)))
    assert [reply.status_code for reply in replies] == [200] * 3
    assert sum("idempotent-replayed" not in reply.headers for reply in replies) == 1
    model.observe(ROWS)
    ok(model.put(retain=600))
    model.refit(method="ridge", alpha=50)
    before = model.describe(), model.metrics()["events"]
    again = write(model, kind, file)
    assert (again.status_code, again.headers["idempotent-replayed"]) == (200, "true")
    assert (model.describe(), model.metrics()["events"]) == before


def test_a_key_belongs_to_one_request(model):
    ok(write(model, "refit", b""))
    for other in "rollback", "delete", "settings":
        assert "different request" in refused(write(model, other, b""))


def test_a_write_that_was_refused_leaves_its_key_free(new_model):
    model = new_model()
    refused(write(model, "delete", b""), 404)
    model.observe(ROWS)
    refused(write(model, "rollback", b""), 409)
    assert "idempotent-replayed" not in write(model, "refit", b"").headers


@pytest.mark.parametrize("waiting", ["bd", ""])
@pytest.mark.parametrize("beside", [{}, {"a": 1.0}, {"x": {"a": 1.0}}])
def test_a_keyed_repeat_of_labels_names_the_same_unknown_ids(new_model, waiting, beside):
    model = new_model()
    model.observe([{"a": k / 2, "city": ["Waco", "Dallas"][k % 2], "y": k * k} for k in range(5)])
    model.predict([{"id": name, "x": {"a": 1, "city": "Waco"}} for name in "z" + waiting])
    labels = [{"id": name, "y": 1} | (beside if waiting else {}) for name in "abcdb"]
    first, again = (
        ok(model.post("/observe", labels, {"idempotency-key": "k"}, skip_unknown=1, predictions=1))
        for _ in range(2)
    )
    assert first["accepted"] == len(waiting)
    assert again == first
