"""A corrected model must be the twin of one that was sent the right samples."""

import random
import re

import numpy as np
import pytest

from tests.formats.test_formats import FOLDER, load_store, read
from tests.support.models import Remote, least_squares, ok, refused
from tests.support.mutation import mutated

CITIES = "Austin", "Dallas", "Waco"
PROBES = [{"x": {"a": a, "city": city}} for a in (-1.0, 2.0) for city in CITIES[:2]]
LEARNERS = {
    "plain": {},
    "forgetting": {"half_life": 40, "ridge": 0.5},
    "auto": {"half_life": "auto", "horizon": 3},
    "robust": {"robust": True},
    "sgd": {"learner": "sgd"},
    "spline": {"features": {"a": {"basis": "spline", "knots": 4}}},
    "shaped": {"shape": "auto"},
    "fleet": {"by": "city", "half_life": "auto"},
    "window": {"window": 300, "transform": "log"},
    "duration": {"time": "day", "half_life": "30d"},
}


def sales(count, seed=0):
    rng = np.random.default_rng(seed)
    rows = zip(*rng.normal(size=(2, count)).tolist(), rng.integers(0, 3, count), strict=True)
    return [
        {"x": {"a": a, "city": CITIES[city]}, "y": 20 + 2 * a + int(city) + noise}
        for a, noise, city in rows
    ]


def dated(rows, settings):
    days = (np.datetime64("2020-01-01") + np.arange(len(rows))).astype(str).tolist()
    with_days = [row | {"x": row["x"] | {"day": day}} for row, day in zip(rows, days, strict=True)]
    return with_days if "time" in settings else rows


def fed(model, *batches):
    for batch in batches:
        model.observe(batch)
    return model


def assert_twins(model, twin, scores=True):
    ours, theirs = model.describe(), twin.describe()
    assert ours["n"] == theirs["n"]
    assert ours["coefficients"] == pytest.approx(theirs["coefficients"], rel=1e-8, abs=1e-9)
    ours, theirs = model.predict(PROBES), twin.predict(PROBES)
    for field in ("predictions", "lower", "upper")[: 3 if scores else 1]:
        assert ours[field] == pytest.approx(theirs[field], rel=1e-8)
    if scores:
        assert model.metrics()["mae"] == pytest.approx(twin.metrics()["mae"], rel=1e-8)


def listed(model, field):
    return [row.get(field) for row in ok(model.get("/samples", limit=5000))["samples"]]


@pytest.mark.parametrize("settings", LEARNERS.values(), ids=LEARNERS)
def test_amending_gives_the_model_that_would_have_been(new_model, settings):
    right = dated(sales(2600), settings)
    sent = [dict(row) for row in right]
    sent[2400]["y"] = 1e12
    sent[2450] |= {"x": sent[2450]["x"] | {"a": 1e9, "city": "Wako"}, "weight": 3}
    sent[2500:2500] = dated(sales(30, 1), settings)
    batches = slice(1200), slice(1200, 2300), slice(2300, None)
    model = fed(new_model(retain=500, **settings), *(sent[rows] for rows in batches))

    assert ok(model.post("/forget", {"n": [{"from": 2501, "to": 2530}]}))["removed"] == 30
    fixes = [{"n": 2451, "x": right[2450]["x"], "weight": 1}, {"n": 2401, "y": right[2400]["y"]}]
    assert ok(model.post("/correct", fixes)) == {"corrected": 2, "n": 2600}

    twin = fed(new_model(retain=500, **settings), *(right[rows] for rows in batches))
    assert_twins(model, twin)
    assert_twins(fed(model, right[:50]), fed(twin, right[:50]))


def test_the_fit_is_least_squares_on_all_history_that_is_left(new_model):
    x, y = np.random.default_rng(0).normal(size=(3000, 3)), np.arange(3000.0) % 7
    model = new_model(retain=100)
    model.learn(x, y)
    ok(model.post("/forget", {"n": [2950, 3000]}))
    kept = np.delete(np.arange(3000), [2949, 2999])
    np.testing.assert_allclose(model.weights(), least_squares(x[kept], y[kept]), atol=1e-10)


def test_the_first_sample_takes_its_origin_and_its_part_in_the_knots_with_it(new_model):
    rows, wild = sales(90), {"x": {"a": 123456.0, "city": "Paris"}, "y": 5}
    model = fed(new_model(**LEARNERS["spline"]), [wild, *rows[:50]], rows[50:])
    twin = fed(new_model(**LEARNERS["spline"]), rows[:50], rows[50:])
    ok(model.post("/forget", {"n": 1}))
    assert model.describe()["features"] == twin.describe()["features"]
    assert_twins(model, twin)


def test_samples_keep_their_numbers_and_the_model_counts_those_left(new_model):
    model = fed(new_model(), sales(30))
    ok(model.post("/forget", {"n": [3, {"from": 10, "to": 12}, 30]}))
    assert ok(model.post("/forget", {"n": [3, {"from": 9, "to": 13}]}))["removed"] == 2
    assert model.observe(sales(1)[0])["n"] == 31
    left = [1, 2, 4, 5, 6, 7, 8, *range(14, 30), 31]
    ok(model.post("/correct", {"n": 14, "y": 1000}))
    for holder in model, model.copy():
        assert listed(holder, "n") == ok(holder.get("/plot"))["n"] == left
        assert holder.metrics()["latest"]["n"][-3:] == left[-3:]
        assert holder.describe()["n"] == len(left)
        assert 14 in holder.refit(method="ransac")["outliers"]
    model.rebuild(ridge=1)
    ok(model.post("/rollback"))
    assert listed(model, "n") == left


def test_forgetting_every_sample_leaves_a_model_that_takes_any_settings(new_model):
    model = fed(new_model(), sales(20))
    assert ok(model.post("/forget", {"n": {"from": 1, "to": 20}}))["n"] == 0
    assert model.describe()["features"] == {}
    ok(model.put(half_life=30))
    assert model.observe(sales(40, 1))["n"] == 60
    ok(model.post("/forget", {"n": 60}))
    assert_twins(model, fed(new_model(half_life=30), sales(40, 1)[:-1]))


@pytest.mark.parametrize(
    "revise",
    [
        lambda model: model.refit(method="lasso", alpha=0.3),
        lambda model: model.refit(method="ransac"),
        lambda model: model.rebuild(half_life=25),
    ],
    ids=["lasso", "ransac", "rebuild"],
)
def test_a_refit_or_rebuild_is_made_again_and_can_still_be_rolled_back(new_model, revise):
    rows, pair = sales(300), []
    for y in 900.0, rows[20]["y"]:
        model = fed(new_model(), [*rows[:20], rows[20] | {"y": y}, *rows[21:200]])
        revise(model)
        ok(model.put(ignore=["note"]))
        pair.append(fed(model, rows[200:]))
    model, twin = pair
    copy = model.copy()
    for amended in model, copy:
        ok(amended.post("/correct", {"n": 21, "y": rows[20]["y"]}))
        assert amended.describe()["settings"] == twin.describe()["settings"]
        assert_twins(amended, twin)
    ok(model.post("/rollback"))
    ok(model.post("/forget", {"n": 1}))
    assert_twins(model, fed(new_model(), rows[1:]), scores=False)


def test_a_refit_reads_again_the_samples_that_are_no_longer_retained(new_model):
    rows, pair = sales(4400), []
    for y in rows[3000]["y"] + 0.5, rows[3000]["y"]:
        sent = [*rows[:3000], rows[3000] | {"y": y}, *rows[3001:]]
        model = fed(new_model(retain=1500), sent[:1500], sent[1500:3100])
        model.refit(method="svd", last=1500)
        pair.append(fed(model, sent[3100:]))
    for y in 0.0, rows[3000]["y"]:
        ok(pair[0].post("/correct", {"n": 3001, "y": y}))
    assert_twins(*pair, scores=False)


@pytest.mark.parametrize("whole", [True, False])
def test_merged_samples_can_be_amended_if_all_came_with_the_merge(new_model, whole):
    def merged(own, theirs):
        model, other = fed(new_model(), own), fed(new_model(retain=99 if whole else 20), theirs)
        ok(model.post("/import", other.export(), merge=True))
        model.refit(method="ridge", alpha=2)
        return fed(model, sales(10, 2))

    own, theirs = sales(40), sales(50, 1)
    model = merged(own, theirs)
    ok(model.post("/forget", {"n": 1}))
    reply = model.post("/forget", {"n": 90})
    assert (reply.status_code, reply.json().get("code")) == (
        (200, None) if whole else (409, "not_replayable")
    )
    assert_twins(model, merged(own[1:], theirs[:-1] if whole else theirs))


def test_an_import_and_a_rebuilt_copy_can_be_amended_and_keep_their_ids(new_model):
    rows = [row | {"id": f"sale-{index}"} for index, row in enumerate(sales(1500))]
    model, rebuilt = fed(new_model(retain=100), rows), new_model()
    copy = model.copy()
    ok(rebuilt.put_from(model))
    for holder, first in (copy, 0), (rebuilt, 1400):
        ok(holder.post("/forget", {"id": ["sale-1450"]}))
        left = rows[:1450] + rows[1451:]
        assert listed(holder, "id") == [row["id"] for row in left[1400:]]
        assert_twins(holder, fed(new_model(), left[first:]))


def test_a_format_1_model_is_amended_if_its_samples_give_its_fit(api, redis_server, new_model):
    with redis_server.client() as redis:
        load_store(read(FOLDER / "1-settled", "store"), redis)
    imported = new_model()
    ok(imported.post("/import", (FOLDER / "1" / "plain.rillfit").read_bytes()))
    for model in imported, Remote(api, "plain"):
        rows = ok(model.get("/samples", limit=5000))["samples"]
        ok(model.post("/forget", {"n": 1}))
        twin = new_model()
        twin.observe([{key: row[key] for key in ("x", "y", "weight")} for row in rows[1:]])
        assert model.describe()["coefficients"] == pytest.approx(twin.describe()["coefficients"])

    refitted = Remote(api, "refitted")
    assert refitted.post("/forget", {"n": 1}).json()["code"] == "not_replayable"
    ok(refitted.put_from(refitted, forget_older=True))
    assert ok(refitted.post("/forget", {"n": 1}))["removed"] == 1


def test_late_labels_are_predicted_again_and_keep_their_ids(new_model):
    rows, pair = sales(120), []
    for y in 5000.0, rows[45]["y"]:
        model = fed(new_model(half_life="auto", retain=90), rows[:20])
        for start in range(20, 130, 10):
            asked = range(start, min(start + 10, 120))
            if asked:
                model.predict([{"id": n, "x": rows[n]["x"]} for n in asked])
            if start > 20:
                labels = range(start - 10, start)
                model.observe([{"id": n, "y": y if n == 45 else rows[n]["y"]} for n in labels])
        pair.append(model)
    assert listed(pair[0], "id") == [str(n) for n in range(30, 120)]
    copy = pair[0].copy()
    for model in pair[0], copy:
        ok(model.post("/correct", {"id": 45, "y": rows[45]["y"]}))
        assert_twins(model, pair[1])


def test_a_row_whose_id_waits_is_its_label_and_any_other_is_a_sample(new_model):
    model = fed(new_model(), sales(5))
    model.predict({"id": "late", "x": {"a": 7.0, "city": "Waco"}})
    model.observe({"id": "own", "x": {"a": 8.0, "city": "Waco"}, "y": 1})
    model.observe({"id": "late", "x": {"a": 9.0, "city": "Waco"}, "y": 2})
    assert listed(model, "id") == [None] * 5 + ["own", "late"]
    assert [x["a"] for x in listed(model, "x")[5:]] == [8.0, 7.0]
    assert model.get("/samples", format="csv").text.splitlines()[-1].endswith(',"late"')


def test_where_takes_retained_and_waiting_rows_and_counts_the_older(new_model):
    rows = sales(300)
    model = fed(new_model(retain=200), rows)
    model.predict([{"id": city, "x": {"a": 1, "city": city}} for city in CITIES])
    left = rows[:100] + [row for row in rows[100:] if row["x"]["city"] != "Waco"]
    reply = ok(model.post("/forget", {"where": {"city": "Waco"}}))
    assert reply == {"removed": 300 - len(left), "pending": 1, "unexamined": 100, "n": len(left)}
    assert_twins(model, fed(new_model(), left))
    refused(model.post("/observe", {"id": "Waco", "y": 1}), 404)
    assert ok(model.post("/forget", {"id": "Dallas"}))["pending"] == 1
    model.observe({"id": "Austin", "y": 1})


@pytest.mark.parametrize(
    ("where", "left"),
    [
        ({"size": 2}, [1, 3, 4]),
        ({"size": ["1", 3.0], "zip": "A1"}, [2, 3, 4]),
        ({"size": None}, [1, 2, 3]),
        ({"day": "2024-01-03"}, [1, 2, 4]),
        ({"y": [10, 40]}, [2, 3]),
        ({"zip": 77}, [1, 2, 3]),
        ({"zip": "nowhere"}, [1, 2, 3, 4]),
    ],
)
def test_where_reads_values_as_samples_are_read(new_model, where, left):
    model = new_model()
    model.observe(
        "size,zip,day,y\n1,A1,2024-01-01,10\n2,A1,2024-01-02,20\n"
        "3,B2,2024-01-03,30\n,77,2024-01-04,40\n"
    )
    ok(model.post("/forget", {"where": where}))
    assert listed(model, "n") == left


def test_a_refusal_names_the_sample_and_changes_nothing(new_model):
    model = fed(new_model(retain=50), sales(100), [row | {"id": "twice"} for row in sales(2)])
    ok(model.post("/forget", {"n": 70}))
    before = model.export()
    for route, body, code, fields in [
        ("/forget", {"n": [60, 17]}, "not_retained", {"n": [17], "oldest": 53}),
        ("/forget", {"n": [{"from": 1, "to": 60}]}, "not_retained", {"n": [1]}),
        ("/forget", {"n": [60, 103]}, "no_sample", {"n": [103]}),
        ("/forget", {"id": ["twice", "never"]}, "no_sample", {"ids": ["never"]}),
        ("/forget", {"where": {"town": "Waco"}}, "no_feature", {"column": "town"}),
        ("/forget", {"where": {}}, "invalid_input", {}),
        ("/forget", {"n": [60], "id": ["twice"]}, "invalid_input", {}),
        ("/forget", {"n": [{"from": 61, "to": 60}]}, "invalid_input", {}),
        ("/forget", {"n": [True]}, "invalid_input", {}),
        ("/correct", {"n": 52, "y": 1}, "not_retained", {"n": [52]}),
        ("/correct", {"n": 70, "y": 1}, "no_sample", {"n": [70]}),
        ("/correct", {"id": "twice", "y": 1}, "ambiguous_id", {"n": [101, 102]}),
        ("/correct", [{"n": 61, "y": 1}, {"n": 60, "y": "NA"}], "bad_row", {"row": 2}),
        ("/correct", [{"n": 61, "y": 1}, {"n": 60}], "bad_row", {"row": 2}),
        ("/correct", [{"n": 60, "y": 1}, {"n": 60, "y": 2}], "invalid_input", {}),
        ("/correct", [], "invalid_input", {}),
    ]:
        assert model.post(route, body).json().items() >= {"code": code, **fields}.items(), body
    refused(model.post("/correct", {"n": 60, "x": {"a": "many"}}))
    refused(model.post("/correct", {"n": 60, "y": 1e60}))
    refused(new_model().post("/forget", {"n": 1}), 404)
    assert model.export() == before


def test_a_keyed_repeat_gets_the_first_reply_and_changes_nothing(new_model):
    def key(text):
        return {"idempotency-key": text}

    model = fed(new_model(), sales(30))
    batch = ok(model.post("/observe", sales(5, 1), key("batch"), predictions=True))
    for city in "Waco", "Paris":
        first = ok(model.post("/forget", {"where": {"city": city}}, key(city)))
        n = model.observe({"x": {"a": 1, "city": city}, "y": 1})["n"]
        again = model.post("/forget", {"where": {"city": city}}, key(city))
        assert (ok(again), again.headers["idempotent-replayed"]) == (first, "true")
        assert listed(model, "n")[-1] == n
    assert (
        ok(model.post("/observe", sales(5, 1), key("batch"), predictions=True))["n"] == batch["n"]
    )


def test_a_sparse_feature_goes_with_its_only_sample(new_model):
    rows = [{"x": {f"word{n % 7}": 1, f"word{n % 5 + 7}": 2}, "y": n % 3} for n in range(60)]
    sent = [*rows[:30], {"x": {"secret": 1}, "y": 9}, rows[30] | {"x": {"typo": 1}}, *rows[31:]]
    model, twin = fed(new_model(learner="sgd"), sent), fed(new_model(learner="sgd"), rows)
    ok(model.post("/forget", {"where": {"secret": 1}}))
    ok(model.post("/correct", {"n": 32, "x": rows[30]["x"]}))
    assert model.describe()["coefficients"] == pytest.approx(twin.describe()["coefficients"])
    assert not re.search(b"secret|typo", model.export())


def test_a_damaged_history_in_an_export_is_refused_or_harmless(new_model):
    source = fed(new_model(retain=40, half_life="auto"), sales(80))
    source.refit(method="ridge", alpha=1)
    source.rebuild(ridge=1)
    source.predict([row | {"id": n} for n, row in enumerate(sales(10))])
    source.observe([{"id": n, "y": n} for n in range(10)])
    ok(source.put(retain=60))
    source.refit(method="lasso")
    file, model, statuses = source.export(), new_model(), set()
    generator = random.Random(0)
    for part in ["checkpoint", "revisions"] * 8:
        damaged, change = mutated(file, generator, part)
        statuses.add(status := model.post("/import", damaged, replace=True).status_code)
        if status == 200:
            assert model.post("/forget", {"n": 85}).status_code < 500, change
            assert model.get("/export").status_code == 200, change
    assert statuses == {200, 422}
