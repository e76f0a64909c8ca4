import asyncio
import re
from datetime import datetime

import numpy as np
import pandas as pd
import polars as pl
import pytest

from rillfit_client import AsyncClient, Client, Conflict, InvalidInput, NotFound
from rillfit_client.routes import ModelRoutes, ServiceRoutes
from tests.support.models import least_squares

COLUMNS = {
    "size": [1 / 3, None, 3.5, 4.0, 9.25],
    "city": ["007", "Oslo", None, "# Rome", "Oslo"],
    "open": [True, False, True, True, False],
    "time": [datetime(2024, 1, day, 6) for day in range(1, 6)],
    "price": [1.0, 2.0, 3.0, None, 5.0],
}
ROWS = [dict(zip(COLUMNS, row, strict=True)) for row in zip(*COLUMNS.values(), strict=True)]
TABLES = {
    "polars": lambda: pl.DataFrame(COLUMNS),
    "polars categories": lambda: pl.DataFrame(COLUMNS, schema_overrides={"city": pl.Categorical}),
    "pandas": lambda: pd.DataFrame(COLUMNS),
    "pandas nullable": lambda: pd.DataFrame(COLUMNS).convert_dtypes(),
    "pandas index": lambda: pd.DataFrame(COLUMNS).set_index("time").rename_axis(None),
    "pandas rows": lambda: (row for _, row in pd.DataFrame(COLUMNS).iterrows()),
    "numpy scalars": lambda: [row | {"time": np.datetime64(row["time"], "ns")} for row in ROWS],
}


@pytest.mark.parametrize("kind", TABLES)
def test_every_kind_of_table_reads_as_its_dicts(fresh, kind):
    plain, other = fresh(), fresh()
    plain.observe_many(ROWS, target="price")
    reply = other.observe_many(TABLES[kind](), target="price", skipped_rows=True)
    assert (reply["accepted"], reply["skipped_rows"]) == (4, [4])
    assert other.samples()["samples"] == plain.samples()["samples"]
    assert other.predict_many(TABLES[kind]()) == plain.predict_many(ROWS)


@pytest.mark.parametrize("table", [np.asarray, pd.DataFrame, pl.DataFrame])
def test_features_and_targets_may_come_apart(model, table):
    random = np.random.default_rng(0)
    x, y = random.normal(size=(20, 2)), random.normal(size=20)
    model.observe_many(table(x), pd.Series(y))
    weights = least_squares(x, y)
    predicted = model.predict_many(table(x), ids=range(20))["predictions"]
    assert predicted == pytest.approx(weights[0] + x @ weights[1:])
    assert model.label(7, 1.5)["prediction"] == pytest.approx(predicted[7])


@pytest.mark.parametrize("table", [pd.DataFrame, pl.DataFrame])
def test_a_frame_keeps_odd_names_and_is_refused_for_infinity_beside_a_gap(model, table):
    name = 'the "a" \\ b'
    model.observe_many(table({name: [1.0, None]}), np.array([1, 2]))
    assert [sample["x"] for sample in model.samples()["samples"]] == [{name: 1}, {}]
    for infinity in np.inf, -np.inf:
        with pytest.raises(InvalidInput, match="Row 2"):
            model.observe_many(table({"c": [None, infinity]}), [1, 2])
    with pytest.raises(ValueError, match="shorter"):
        model.observe_many(table({"c": [1, 2]}), [1])
    assert model.observe({"c": None, "d": 10**30}, 1)["n"] == 3


def test_errors_have_a_class_a_code_and_fields(model):
    def refusal(kind, call, *arguments, **options):
        with pytest.raises(kind) as caught:
            call(*arguments, **options)
        return caught.value.code, caught.value.fields

    assert refusal(NotFound, model.describe)[0] == "no_model"
    model.observe({"size": 1}, 2)
    assert refusal(InvalidInput, model.observe_many, [{"size": 2}, {"size": "big"}], [1, 2]) == (
        "not_a_number",
        {"row": 2, "column": "size", "value": "big"},
    )
    assert refusal(InvalidInput, model.observe, {"size": np.inf}, 1)[0] == "bad_value"
    assert refusal(InvalidInput, model.observe, {"size": object()}, 1)[0] == "bad_value"
    assert refusal(InvalidInput, model.predict, {"sise": 1})[1]["meant"] == "size"
    assert refusal(Conflict, model.configure, robust=True)[0] == "needs_rebuild"
    assert refusal(InvalidInput, Client, "ftp://127.0.0.1")[0] == "bad_url"
    assert model.describe()["n"] == 1


def test_a_models_life_through_the_async_client(service, model, fresh):
    async def run():
        async with AsyncClient(service.url) as client:
            first, copy = client.model(model.name), client.model(fresh().name)
            await first.configure(target="price")
            await asyncio.gather(*(first.observe({"a": a, "price": 2 * a}) for a in range(9)))
            await first.refit("ridge", alpha=1e9)
            assert (await first.predict({"a": 8}))["prediction"] < 9
            await first.rollback()
            await copy.restore(await first.export())
            assert (await copy.rebuild(intercept=False))["replayed"] == 9
            await first.delete()
            assert (await client.models(model.name))["total"] == 0
            await first.configure()
            return await copy.predict({"a": 4}, level=0.5, explain=True)

    assert asyncio.run(run())["explanation"]["contributions"] == pytest.approx({"a": 8})


def test_every_route_has_a_method_and_the_replies_have_their_fields(api):
    schema, model = api.get("/openapi.json").json(), ModelRoutes()
    model.name = "0"
    called = set()
    for routes, caller in (ModelRoutes, model), (ServiceRoutes, None):
        for name in dir(routes):
            if not name.startswith("_"):
                build = getattr(routes, name)
                required = build.__code__.co_argcount - 1 - len(build.__defaults__ or ())
                call = build(caller, *["0"] * required)
                called.add(f"{call.method} {call.path}")
    served = {
        f"{method.upper()} {re.sub('{.+?}', '0', path)}"
        for path, methods in schema["paths"].items()
        for method in methods
        if path.startswith("/models")
    }
    assert served - called == {"GET /models/0/predict", "POST /models/0/ransac"}


def test_corrections_and_members(model):
    rows = [{"shop": ["ab/", "b/."][n % 2], "a": n % 7, "b": n % 5} for n in range(60)]
    model.observe_many(rows, range(60), ids=(f"r{n}" for n in range(60)), by="shop")
    assert model.correct(id="r0", y=5)["corrected"] == 1
    assert model.correct_many([{"n": 2, "y": 6}])["corrected"] == 1
    assert model.forget(n=range(3, 11))["removed"] == 8
    assert model.forget(id="r59")["removed"] == 1
    assert [sample["y"] for sample in model.samples(limit=3)["samples"]] == [5, 6, 10]
    assert [member["key"] for member in model.members()["members"]] == ["ab/", "b/."]
    assert model.delete_member("b/.")["removed"] == 25
    assert model.predict(rows[0], quantile=0.9)["member_n"] == model.member("ab/")["n"] == 26


def test_views_and_comparisons(client, model):
    model.observe_many({"a": n, "b": n % 5, "y": n + n % 3} for n in range(100))
    assert model.curve("a")["feature"] == model.plot("a")["feature"] == "a"
    assert model.surface("a", "b")["features"] == ["a", "b"]
    assert client.columns(b"a,y\n1,2\n")["columns"] == ["a", "y"]
    best = model.compare([{"ridge": 1e9}, {"ridge": 1}])["results"]
    assert best[-1]["settings"] == {"ridge": 1e9}
