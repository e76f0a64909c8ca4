"""Predicting with an id, and sending the label later."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from tests.support.models import ok, refused


@pytest.fixture
def line(new_model):
    model = new_model()
    model.observe([{"x": {"km": km}, "y": 2 * km + km % 2} for km in range(20)])
    return model


def test_an_empty_model_remembers_the_row(new_model):
    model = new_model()
    assert model.predict({"x": {"km": 3}, "id": "a"})["prediction"] is None
    assert model.observe({"id": "a", "y": 7}) == {"n": 1, "prediction": None}
    assert model.predict(km=3)["prediction"] == 7


def test_a_label_is_scored_against_the_prediction_that_was_served(line):
    served = line.predict({"x": {"km": 30}, "id": 17})["prediction"]
    line.observe([{"x": {"km": 30}, "y": 500}] * 5)
    assert line.observe({"id": 17, "y": 61}) == {"n": 26, "prediction": served}
    assert line.metrics()["latest"]["prediction"][-1] == served


def test_the_latest_row_of_an_id_wins(line):
    line.predict({"x": {"km": 1}, "id": "a"})
    line.predict([{"x": {"km": 2}, "id": "a"}, {"x": {"km": 40}, "id": "a"}])
    assert line.observe({"id": "a", "y": 80})["prediction"] > 70


def test_an_unknown_or_spent_id_is_not_found_and_its_batch_is_not_learned(line):
    line.predict({"x": {"km": 1}, "id": "a"})
    labels = [{"id": "a", "y": 2}, {"id": "lost", "y": 3}]
    assert "lost" in refused(line.post("/observe", labels), 404)
    assert "two labels" in refused(line.post("/observe", labels[:1] * 2))
    assert line.observe(labels[0])["n"] == 21
    refused(line.post("/observe", labels[0]), 404)


@pytest.mark.parametrize("learner", ["rls", "sgd"])
def test_late_labels_teach_what_samples_would(new_model, learner):
    rng = np.random.default_rng(0)
    rows = [
        {
            "km": rng.uniform(0, 9) if i % 7 else None,
            "zip": ["007", "12", "N1"][i % 3],
            "rain": bool(i % 2),
            "day": f"2024-03-01T{i % 24:02}:00:00.25",
            "at": f"2024-03-{1 + i % 9:02}T{i % 5:02}:00:00+10:00",
        }
        | ({"toll": i % 4} if i > 70 else {})
        for i in range(120)
    ]
    targets = rng.normal(size=120).tolist()
    settings = {"learner": learner, "features": {"at": {"basis": "calendar"}}}
    late, direct = new_model(**settings), new_model(**settings)
    for part in range(60), range(60, 120):
        late.predict([{"x": rows[i], "id": i} for i in part])
        late.observe([{"id": i, "y": targets[i], "weight": 1 + i % 2} for i in part])
        direct.observe([{"x": rows[i], "y": targets[i], "weight": 1 + i % 2} for i in part])
    assert late.describe()["coefficients"] == pytest.approx(direct.describe()["coefficients"])


def test_tables_carry_ids_too(line):
    served = line.predict("id,km\n007,3\n7,4\n")["predictions"]
    reply = line.observe("id,y\n7,8\n007,7\n", predictions=True)
    assert (reply["n"], reply["predictions"]) == (22, served[::-1])


def test_a_label_without_a_target_leaves_its_row_waiting(line):
    line.predict([{"x": {"km": 1}, "id": "a"}, {"x": {"km": 2}, "id": "b"}])
    reply = line.observe([{"id": "a", "y": None}, {"id": "b", "y": 4}])
    assert (reply["accepted"], reply["skipped"]) == (1, 1)
    assert line.observe({"id": "a", "y": 2})["n"] == 22


def test_racing_workers_learn_each_label_once(line, other_api):
    line.predict([{"x": {"km": i}, "id": i} for i in range(60)])
    attempts = [(model, i) for i in range(60) for model in (line, line.on(other_api)) * 2]

    def label(model, i):
        return model.post("/observe", {"id": i, "y": 2 * i})

    with ThreadPoolExecutor(8) as pool:
        replies = list(pool.map(label, *zip(*attempts, strict=True)))
    assert {reply.status_code for reply in replies} == {200, 404}
    numbers = [reply.json()["n"] for reply in replies if reply.is_success]
    assert sorted(numbers) == list(range(21, 81))


def test_a_label_repeated_under_its_key_gets_the_same_reply(line, other_api):
    line.predict({"x": {"km": 1}, "id": "a"})
    request = "/observe", {"id": "a", "y": 2}, {"Idempotency-Key": "label-a"}
    assert ok(line.post(*request)) == ok(line.on(other_api).post(*request))
    assert line.describe()["n"] == 21


@pytest.mark.parametrize("named", ["before", "between"])
def test_batches_with_gaps_and_sentinels_teach_what_samples_would(new_model, named):
    rng = np.random.default_rng(0)
    cells = {"a": [-999, 1, 2, 5], "b": [0.5, 3, 4], "city": ["Oslo", "Waco", "none"]}
    rows = [
        {
            key: cells[key][rng.integers(3)]
            for key in rng.permutation([*cells]).tolist()[: 2 + i % 2]
        }
        for i in range(420)
    ]
    samples = [{"x": x, "y": rng.normal()} for x in rows]
    sentinels = {"missing_values": [-999, "none"]}
    late, direct = new_model(**sentinels if named == "before" else {}), new_model(**sentinels)
    late.observe(samples[:60])
    for start in 60, 180, 300:
        late.predict([{"x": rows[i], "id": i} for i in range(start, start + 120)])
    late.rebuild(**sentinels)
    for start in 60, 240:
        late.observe([{"id": i, "y": samples[i]["y"]} for i in range(start, start + 180)])
    direct.observe(samples)
    assert late.describe()["coefficients"] == pytest.approx(direct.describe()["coefficients"])
    assert ok(late.get("/samples", offset=60))["samples"] == [
        sample | {"id": str(sample["n"] - 1)}
        for sample in ok(direct.get("/samples", offset=60))["samples"]
    ]


@pytest.mark.parametrize("settings", [{}, {"learner": "sgd"}], ids=str)
def test_an_id_does_not_turn_off_the_check_for_typos(new_model, settings):
    model = new_model(**settings)
    model.observe([{"km": k, "stop1": 1, "y": 2 * k} for k in range(1, 20)])
    assert "Did you mean 'km'" in refused(model.post("/predict", {"id": 1, "x": {"kms": 30}}))
    for new in {"km": 3, "kms": 3}, {"rain": 1}, {"km": 3, "stop2": 1}:
        assert model.predict({"id": 1, "x": new})["prediction"] is not None


@pytest.mark.parametrize(
    "label",
    [
        {"id": "r1", "km": 99, "y": 7},
        {"id": "r1", "x": {"km": 99}, "y": 7},
        [{"id": "r1", "km": "far", "note": "late", "y": 7}],
        "id,km,y\nr1,99,7\n",
    ],
    ids=["flat", "nested", "other types", "csv"],
)
def test_a_row_whose_id_is_waiting_is_its_label(new_model, label):
    model = new_model()
    model.observe([{"km": k, "y": 2 * k} for k in range(5)])
    model.predict({"id": "r1", "km": 3})
    model.observe(label)
    newest = ok(model.get("/samples"))["samples"][-1]
    assert (newest["x"], newest["y"]) == ({"km": 3}, 7)
    assert list(model.describe()["features"]) == ["km"]


def test_a_batch_of_labels_can_skip_and_list_its_unknown_ids(new_model):
    model = new_model()
    model.observe([{"km": k, "y": 2 * k} for k in range(5)])
    model.predict([{"id": k, "km": k} for k in (1, 2)])
    labels = [{"id": k, "y": y} for k, y in [(9, 0), (1, None), (1, 2), (1, 3), (2, 4)]]
    assert "skip_unknown" in refused(model.post("/observe", labels), 404)
    reply = model.observe(labels, skip_unknown=True, predictions=True)
    assert (reply["n"], reply["accepted"], reply["skipped"]) == (7, 2, 3)
    assert reply["unknown"] == ["9", "1"]
    assert reply["predictions"] == [None, None, pytest.approx(2), None, pytest.approx(4)]
    again = model.observe(labels, skip_unknown=True, predictions=True)
    assert (again["n"], again["accepted"], again["predictions"]) == (7, 0, [None] * 5)
