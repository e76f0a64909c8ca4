"""However samples arrive, and at whichever worker, the model is their batch fit."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest

from tests.support.data import shared_file
from tests.support.models import Remote, least_squares, samples
from tests.support.servers import Service

TARGET = "median_house_value"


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


def test_clients_on_two_workers_get_every_number_once_and_agree(api, other_api):
    model = Remote(api)

    def client(number):
        worker, random = model.on([api, other_api][number % 2]), np.random.default_rng(number)
        sent = [
            {"x": {"a": a, "shop": f"s{number}-{i // 10}"}, "y": 2 * a + number}
            for i, a in enumerate(random.normal(size=60).tolist())
        ]
        return [worker.observe(sample)["n"] for sample in sent]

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
