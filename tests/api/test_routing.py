"""HEAD, and a wrong method or path."""

import pytest

from tests.support.models import refused


@pytest.mark.parametrize("route", ["", "/predict?sqft=1", "/samples", "/export"])
def test_head_is_get_without_the_body(new_model, api, route):
    houses = new_model()
    houses.observe([{"sqft": sqft, "y": 5 * sqft} for sqft in range(40, 52)])
    head, get = api.head(houses.path + route), api.get(houses.path + route)
    assert (head.status_code, head.content) == (200, b"")
    assert int(head.headers["content-length"]) == len(get.content)


@pytest.mark.parametrize(
    ("method", "path", "allowed"),
    [
        ("GET", "/observe", "POST"),
        ("PUT", "/models/a/predict", "GET, HEAD, POST"),
        ("GET", "/models/a/refit", "POST"),
        ("POST", "/models/a", "PUT, GET, HEAD, DELETE"),
    ],
)
def test_a_wrong_method_is_told_the_right_ones(api, method, path, allowed):
    response = api.request(method, path)
    assert "POST" in refused(response, 405)
    assert response.headers["allow"] == allowed


@pytest.mark.parametrize(
    ("path", "meant"),
    [("/obsrve", "/observe"), ("/predict/", "/predict"), ("/models/a/metric", "{name}/metrics")],
)
def test_a_wrong_path_is_told_the_nearest(api, path, meant):
    assert f"{meant}?" in refused(api.get(path), 404)
