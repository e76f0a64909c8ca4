"""The schema is whole and true. Set FUZZ_EXAMPLES for a longer run of Schemathesis."""

import os

import pytest
import schemathesis
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi import checks

from tests.support.models import ok
from tests.support.specimens import SPECIMENS, build, rows

EXAMPLES = int(os.environ.get("FUZZ_EXAMPLES", "5"))
LONGEST_DRAWN = 10_000  # Hypothesis gives up on an example before it is this long
CHECKS = [
    not_a_server_error,
    checks.status_code_conformance,
    checks.content_type_conformance,
    checks.response_schema_conformance,
]


def without_vast_lengths(node):
    """Schemathesis would spend half its time compiling them into patterns, and reach none."""
    if isinstance(node, list):
        return [without_vast_lengths(item) for item in node]
    if not isinstance(node, dict):
        return node
    copy = {key: without_vast_lengths(value) for key, value in node.items()}
    if "pattern" in copy and copy.get("maxLength", 0) > LONGEST_DRAWN:
        del copy["maxLength"]
    return copy


@pytest.fixture(scope="module")
def document(api):
    return ok(api.get("/openapi.json"))


@pytest.fixture(scope="module")
def schema(document, service):
    loaded = schemathesis.openapi.from_dict(without_vast_lengths(document))
    loaded.config.update(base_url=service.url)
    return loaded


def test_the_schema_is_valid_openapi(document):
    assert schemathesis.openapi.from_dict(document).validate() is None


def test_every_body_and_reply_has_a_type_and_an_example(document):
    assert {"/observe", "/predict", "/models/{name}/predict"} <= document["paths"].keys()
    for path, methods in document["paths"].items():
        for operation in methods.values():
            body = [operation["requestBody"]] if "requestBody" in operation else []
            for part in *body, *operation["responses"].values():
                for content in part["content"].values():
                    assert content["schema"], path
                    assert content["example"], path


def test_the_examples_of_requests_work(api, document, new_model):
    """Also on the model that the dashboard's first commands make."""
    model = new_model()
    model.observe([{"x": {"sqft": 70}, "y": 410}, {"x": {"sqft": 90}, "y": 520}])
    for route, method in (
        ("", "put"),
        ("/observe", "post"),
        ("/predict", "post"),
        ("/refit", "post"),
    ):
        body = document["paths"]["/models/{name}" + route][method]["requestBody"]["content"]
        ok(api.request(method, model.path + route, json=body["application/json"]["example"]))


@pytest.mark.parametrize("kind", SPECIMENS)
def test_replies_match_their_schemas(api, schema, new_model, kind):
    model, empty, question = build(api, kind), new_model(**SPECIMENS[kind], target="y"), {"a": 1}
    responses = [model.get("/predict", a=1, city="new", _explain=True)]
    responses += [model.post(route, rows(2)) for route in ("/predict", "/observe")]
    for each in model, empty:
        responses += [
            each.get(route) for route in ("", "/metrics", "/samples", "/plot", "/features")
        ]
        responses.append(each.post("/predict", {"x": question, "id": 1}))
    for method in "svd", "ridge", "lasso", "gd", "ransac":
        responses.append(
            model.post("/refit", {"method": method, "apply": False}, plot="", trial=True)
        )
    for response in responses:
        ok(response)
        route = response.url.path.split("/", 3)[3:]
        operation = schema["/".join(["/models/{name}", *route])][response.request.method]
        operation.validate_response(response)


def test_schemathesis_finds_no_fault(api, schema):
    """The routes at the root are those of the model `default`, and are not tried twice."""
    model = build(api, "plain")
    file = model.export()
    operations = [result.ok() for result in schema.get_all_operations()]
    paths = {operation.path for operation in operations}
    for operation in operations:
        if f"/models/{{name}}{operation.path}" not in paths:
            fuzz(operation, model, file)
    model.delete()


def fuzz(operation, model, file):
    named = {"path_parameters": {"name": model.name}} if "{name}" in operation.path else {}
    modes = schemathesis.GenerationMode

    @given(st.one_of(operation.as_strategy(mode, **named) for mode in modes))
    @settings(
        max_examples=EXAMPLES,
        suppress_health_check=list(HealthCheck),
    )
    def run(case):
        ok(model.post("/import", file, replace=True))
        before = model.export()
        response = case.call_and_validate(checks=CHECKS)
        if response.status_code != 200:
            assert model.export() == before, (response.request.url, response.text)

    run()
