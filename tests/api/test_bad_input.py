"""Bad input gets a 4xx that says what to do, and changes nothing."""

import gzip
import json
from urllib.parse import quote

import pytest

from tests.support.models import CSV, Remote, ok, refused
from tests.support.remains import traces

GOOD = '{"x": {"a": 1}, "y": 1}'
NDJSON = {"content-type": "application/x-ndjson"}

# body, headers, query, and words that the refusal must hold
BAD_SAMPLES = [
    ("", {}, {}, ["empty"]),
    ("{", {}, {}, ["JSON"]),
    (b'{"x": "\xff", "y": 1}', {}, {}, ["JSON"]),
    ('{"x": {"\\ud800": 1}, "y": 1}', {}, {}, ["JSON"]),
    ("[" * 10_000, {}, {}, ["JSON"]),
    ("7", {}, {}, []),
    ('{"x": {"a": 1}}', {}, {}, ["y"]),
    ('{"x": {"a": 1}, "y": "NaN"}', {}, {}, ["y"]),
    ('{"x": {"a": 1}, "y": 1, "wieght": 2}', {}, {}, ["wieght"]),
    ('{"x": {"a": 1}, "y": 1, "weight": -1}', {}, {}, ["weight"]),
    ('{"x": {"a": Infinity}, "y": 1}', {}, {}, ["'a'"]),
    (f'[{GOOD}, {{"x": {{"a": 1e200}}, "y": 1}}]', {}, {}, ["Row 2", "'a'", "Rescale"]),
    (f'[{GOOD}, {{"x": {{"a": {{"b": 1}}}}, "y": 1}}]', {}, {}, ["Row 2", "'a'"]),
    (f"{GOOD}\n{{", NDJSON, {}, ["Row 2"]),
    ("a,y\n1,1\n2,2\n3x,3\n", CSV, {}, ["Row 3", "'a'", "3x"]),
    ("a,price\n1,2\n", CSV, {}, ["'a'", "'price'", "target"]),
    ("a,y\n1,2\n", CSV, {"traget": "y"}, ["traget", "'target'"]),
    ("a,y\n1,2\n", CSV, {"ignore": "y"}, ["target"]),
    ("a,y\n1,2\n", CSV, {"decimal": ";"}, ["decimal"]),
    ("a,y\n1,2\n", {"content-type": "text/csv; charset=nope"}, {}, ["nope"]),
    ("a,y\n1,2\n", {"content-type": "image/png"}, {}, ["text/csv"]),
    ("d,y\n1/2/2024,2\n", CSV, {"date_format": "%d%d"}, ["date_format"]),
    ("PAR1", {"content-type": "application/vnd.apache.parquet"}, {}, ["Parquet"]),
    ("ARROW1", {"content-type": "application/vnd.apache.arrow.stream"}, {}, ["Arrow"]),
    (gzip.compress(GOOD.encode(), mtime=0)[:-5], {"content-encoding": "gzip"}, {}, ["gzip"]),
    (GOOD, {"content-encoding": "br"}, {}, ["gzip"]),
    (GOOD, {"idempotency-key": "k" * 257}, {}, ["Idempotency-Key"]),
]

BAD_SETTINGS = [
    ('{"half_lif": 5}', "Did you mean 'half_life'"),
    ('{"half_life": true}', "half_life: Input should be a valid number, or 'auto'"),
    ('{"half_life": NaN}', "half_life"),
    ('{"half_life": 0}', "half_life"),
    ('{"ridge": Infinity}', "ridge"),
    ('{"ridge": "1"}', "ridge"),
    ('{"horizon": true}', "horizon"),
    ('{"horizon": 1.5}', "horizon"),
    ('{"retain": 1e300}', "retain"),
    ('{"intercept": "no"}', "intercept"),
    ('{"learner": "forest"}', "'sgd'"),
    ('{"learning_rate": 0.1}', "SGD"),
    ('{"target": " "}', "target"),
    ('{"ignore": "a"}', "ignore"),
    ('{"missing_values": [NaN]}', "missing_values"),
    ('{"features": {"a": {"basis": "polynomial", "degree": 1000000}}}', "degree"),
    ('{"features": {"a": {"basis": "polynomial", "degree": true}}}', "degree"),
    ('{"features": {"a": {"basis": "fourier"}}}', "period"),
    ('{"features": {"a": {"basis": "spline", "knots": [1, 1, 1]}}}', "knots"),
    ('{"features": {"a": {"basis": []}}}', "features.a"),
    ('{"features": {"a": 3}}', "features.a"),
    ('{"features": ' + "[" * 190 + "]" * 190 + "}", "features"),
    ('{"interactions": [["a", "a"]]}', "polynomial"),
    ('{"interactions": [["a"]]}', "interactions"),
    ('{"from": 3}', "from"),
    ('{"from": "a/b"}', "name"),
    ("[]", "object"),
]

BAD_CALLS = [
    ("POST", "/refit", '{"method": "magic"}', "'svd'"),
    ("POST", "/refit", '{"method": []}', "method"),
    ("POST", "/refit", '{"alpha": 1}', "alpha"),
    ("POST", "/refit", '{"last": true}', "last"),
    ("POST", "/refit", '{"keys": 1}', "keys: no such option"),
    ("POST", "/refit", "null", "object"),
    ("GET", "/export?format=json", "", "takes none"),
    ("GET", "/samples?limt=5", "", "offset, limit, format"),
    ("POST", "/refit", '{"method": "ridge", "alpha": NaN}', "alpha"),
    ("POST", "/refit?apply=false", "", "JSON body"),
    ("POST", "/ransac", '{"method": "svd"}', "/refit"),
    ("POST", "/import", "a,y\n1,2\n", "export"),
    ("POST", "/import?merge=true&replace=true", "", "either"),
    ("POST", "/predict?_explain=true", '[{"a": 1}]', "one row"),
    ("GET", "/predict?a=word", "", "'a'"),
    ("GET", "/predict?a=inf", "", "'a'"),
    ("GET", "/predict?a=%ff", "", "UTF-8"),
    ("GET", "/predict?a=1&a=2", "", "'a'"),
    ("GET", "/predict?a=1&_level=95", "", "_level"),
    ("GET", "/samples?limit=0", "", "limit"),
    ("GET", "/plot?feature=b", "", "'b'"),
]


@pytest.fixture
def trained(new_model):
    """Checked afterwards to be as it was, to the byte."""
    model = new_model()
    model.observe([{"a": a, "y": a % 3} for a in range(8)])
    before = model.export()
    yield model
    assert model.export() == before


@pytest.fixture
def absent(new_model, store):
    """Checked afterwards to have left no key and no name."""
    model = new_model()
    yield model
    assert traces(store, model.name) == []


@pytest.mark.parametrize(
    ("body", "headers", "query", "words"), BAD_SAMPLES, ids=lambda v: str(v)[:20]
)
def test_bad_samples(api, trained, absent, body, headers, query, words):
    for model in trained, absent:
        response = api.post(f"{model.path}/observe", content=body, headers=headers, params=query)
        detail = refused(response)
        assert [word for word in words if word not in detail] == [], detail


@pytest.mark.parametrize(("body", "word"), BAD_SETTINGS, ids=lambda value: value[:40])
def test_bad_settings(api, trained, absent, body, word):
    for model in trained, absent:
        assert word in refused(api.put(model.path, content=body))


@pytest.mark.parametrize(("method", "route", "body", "word"), BAD_CALLS)
def test_bad_calls(api, trained, method, route, body, word):
    assert word in refused(api.request(method, trained.path + route, content=body))


def test_no_refusal_creates_a_model(api, absent):
    for route in "", "/predict", "/metrics", "/samples", "/plot", "/export":
        assert absent.name in refused(absent.get(route), 404)
    for route in "/refit", "/ransac", "/rollback":
        refused(absent.post(route), 404)
    refused(api.delete(absent.path), 404)
    refused(absent.put_from(absent), 404)
    refused(absent.post("/predict", {"x": 1}), 404)
    refused(absent.post("/observe", {"id": "never", "y": 1}), 404)
    refused(absent.post("/predict", {"x": {"a": 1e200}, "id": "new"}))
    refused(absent.post("/observe", {"x": list(range(2001)), "y": 1}))
    refused(absent.post("/import", b"RILLFIT\n"))


@pytest.mark.parametrize(
    "name", ["two words", "{tag}:*", "größe 🏠", "%2f?#", '"<b>', "predict", "import", "x" * 128]
)
def test_an_odd_name_is_just_a_name(api, store, name):
    model = Remote(api, quote(name, safe=""))
    assert model.observe({"x": 1, "y": 5})["n"] == 1
    assert model.describe()["name"] == name
    assert name in [
        each["name"] for each in ok(api.get("/models", params={"search": name}))["models"]
    ]
    assert model.get("/export").headers["content-disposition"].endswith(f"''{model.name}.rillfit")
    model.delete()
    assert traces(store, name) == []


@pytest.mark.parametrize("name", ["a%2Fb", "a%00", "a%0A", "%2E%2E", "%ff", "x" * 129])
def test_an_impossible_name_is_refused(api, name):
    model = Remote(api, name)
    for response in model.put(), model.get(), model.post("/observe", {"x": 1, "y": 1}):
        assert "name" in refused(response)


def test_every_route_refuses_an_unknown_query_option(api, trained):
    paths = ok(api.get("/openapi.json"))["paths"]
    for path, methods in paths.items():
        if f"/models/{{name}}{path}" not in paths or path == "/metrics":
            for method in methods:
                url = path.replace("{name}", trained.name)
                assert "bogus" in refused(api.request(method, url, params={"bogus": 1})), path


@pytest.mark.parametrize("settings", [{}, {"learner": "sgd"}], ids=str)
@pytest.mark.parametrize(
    "sample",
    [
        {"x": {"a": 1, "b": 1}, "y": "NaN"},
        {"x": {"a": 1, "b": 1}, "y": float("nan")},
        {"x": {"a": 1, "b": 1}, "y": "-inf"},
        {"x": {"a": float("inf")}, "y": 1},
        {"x": {"a": float("inf")}},
        {"x": {"a": "Infinity", "b": None}, "y": 1},
        {"x": {"a": 1e200, "b": 1}, "y": 1},
        {"x": {"a": 1, "b": 1}, "y": 1e200},
        {"x": {"a": 1, "b": 1}, "y": 1, "weight": 1e200},
    ],
    ids=str,
)
def test_a_number_that_is_not_usable_is_refused_and_changes_nothing(new_model, settings, sample):
    model = new_model(**settings)
    model.observe([{"x": {"a": i, "b": i % 3}, "y": 2 * i} for i in range(20)])
    before = model.predict(a=3, b=1)
    assert refused(model.post("/observe", json.dumps(sample).encode()))
    assert model.predict(a=3, b=1) == before
