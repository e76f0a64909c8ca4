"""Observe, predict and refit, as the README promises them."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest

from tests.support.data import shared_file
from tests.support.models import Remote, least_squares, ok, samples
from tests.support.servers import Service

TARGET = "median_house_value"


def test_the_default_model_takes_curl_as_typed(api):
    form = {"content-type": "application/x-www-form-urlencoded"}
    first = api.post(
        "/observe", content=b'{"x": {"sqft": 70, "city": "Oslo"}, "y": 410}', headers=form
    )
    assert ok(first) == {"n": 1, "prediction": None}
    api.post("/observe", content=b'{"x": {"sqft": 90, "city": "Oslo"}, "y": 510}', headers=form)
    assert ok(api.get("/predict?sqft=100&city=Oslo"))["prediction"] == pytest.approx(560)
    assert ok(api.post("/refit"))["coefficients"]["sqft"] == pytest.approx(5)
    ok(api.delete("/models/default"))


@pytest.fixture(scope="module")
def housing():
    path = shared_file("streams/california_housing.csv")
    header, *lines = path.read_text().splitlines(keepends=True)
    return header, lines, pd.read_csv(path)


def assert_is_the_batch_fit(model, header, lines, frame):
    frame = frame[: len(lines)]
    x = pd.get_dummies(frame.drop(columns=TARGET)).assign(gap=frame.total_bedrooms.isna())
    x = x.astype(float).fillna(0.0).to_numpy()
    weights = least_squares(x, frame[TARGET].to_numpy())
    predictions = model.predict(header + "".join(lines))["predictions"]
    np.testing.assert_allclose(predictions, weights[0] + x @ weights[1:], rtol=1e-8, atol=1e-4)


def test_a_real_file_row_by_row_gives_the_batch_fit(new_model, housing):
    header, lines, frame = housing
    model = new_model(target=TARGET)
    for row in frame[:1000].to_dict("records"):
        model.observe({name: value for name, value in row.items() if value == value})
    assert_is_the_batch_fit(model, header, lines[:1000], frame)


def test_a_real_file_in_batches_across_a_restart_gives_the_batch_fit(
    redis_server, new_model, housing
):
    header, lines, frame = housing
    model = new_model()
    with Service(redis_server.url) as doomed, doomed.client() as client:
        for start in range(0, 9000, 1500):
            model.on(client).observe(header + "".join(lines[start : start + 1500]), target=TARGET)
    assert model.observe(header + "".join(lines[9000:]))["n"] == len(lines)
    assert_is_the_batch_fit(model, header, lines, frame)


def test_one_sample_with_no_intercept_refits_to_the_shortest_weights(new_model):
    model = new_model(intercept=False)
    model.observe({"x": [1, -1], "y": 1})
    assert model.refit()["coefficients"] == pytest.approx({"x0": 0.5, "x1": -0.5})


def test_sgd_needs_no_scaling(new_model):
    random, scales = np.random.default_rng(0), np.array([1e-3, 1, 1e5])
    x = random.normal(size=(9000, 3)) * scales
    y = x @ ([2, -3, 1] / scales) + 5 + random.normal(0, 0.1, 9000)
    model = new_model(learner="sgd")
    model.learn(x[:8000], y[:8000])
    assert np.mean((model.predictions(x[8000:]) - y[8000:]) ** 2) < 2 * 0.1**2


def test_ransac_finds_the_masked_outliers_and_the_next_sample_keeps_its_fit(new_model):
    model = new_model()
    model.observe(shared_file("robust/hbk.csv").read_text(), target="Y")
    assert ok(model.post("/ransac"))["outliers"] == list(range(1, 11))
    model.observe({"x": {"X1": 1, "X2": 2, "X3": 1}, "y": 0})
    assert model.weights() == pytest.approx([-0.1805, 0.0814, 0.0399, -0.0517], abs=0.01)


def test_clients_on_two_workers_get_every_number_once_and_agree(service, api, other_api):
    model = Remote(api)

    def client(number):
        worker, random = model.on([api, other_api][number % 2]), np.random.default_rng(number)
        return [
            worker.observe({"x": {"a": a, "shop": f"s{number}-{i // 10}"}, "y": 2 * a + number})[
                "n"
            ]
            for i, a in enumerate(random.normal(size=60).tolist())
        ]

    with ThreadPoolExecutor(8) as pool:
        numbers = sorted(n for part in pool.map(client, range(8)) for n in part)
    assert numbers == list(range(1, 481))
    answer = model.predict(a=1, shop="s3-2")
    assert answer == model.on(other_api).predict(a=1, shop="s3-2")
    assert answer["prediction"] == pytest.approx(5)


@pytest.mark.parametrize("others", [0, 150])
def test_a_large_upload_is_the_batch_fit_whatever_comes_between(new_model, other_api, others):
    random = np.random.default_rng(0)
    x = random.normal(size=(40_000 + others, 10))
    y = x.sum(axis=1) + random.normal(size=len(x))
    model, table = new_model(), pd.DataFrame(x).add_prefix("x").assign(y=y)[others:]
    with ThreadPoolExecutor(1) as pool:
        upload = pool.submit(model.observe, table.to_csv(index=False), predictions=True)
        for sample in samples(x[:others], y[:others]):
            model.on(other_api).observe(sample)
    assert len(upload.result()["predictions"]) == 40_000
    assert model.describe() == model.on(other_api).describe()
    assert model.weights() == pytest.approx(least_squares(x, y))
