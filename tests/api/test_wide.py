"""Sparse models with many columns."""

import numpy as np
import pytest

from tests.support.models import ok, refused


def sparse_samples(columns, values, truth, noise=0.0):
    targets = (values * truth[columns]).sum(axis=1) + noise
    return [
        {"x": {f"w{column}": value for column, value in zip(*row, strict=True)}, "y": y}
        for *row, y in zip(columns.tolist(), values.tolist(), targets.tolist(), strict=True)
    ]


def test_12000_weights_are_recovered_by_the_default_refit(new_model):
    rng = np.random.default_rng(0)
    truth, values = rng.normal(size=12_000), rng.normal(size=(30_000, 20))
    columns = rng.integers(600, size=(30_000, 20)) + 600 * np.arange(20)
    model = new_model(learner="sgd")
    model.observe(sparse_samples(columns, values, truth, rng.normal(0, 0.1, 30_000)))

    def error(fit):
        found = [fit["coefficients"][f"w{column}"] for column in range(12_000)]
        return np.sqrt(np.mean((found - truth) ** 2))

    assert error(model.describe()) < 0.5
    reply = model.refit()
    assert (reply["method"], reply["converged"]) == ("gd", True)
    assert error(reply) < 0.025
    model.observe(sparse_samples(columns[:50], values[:50], truth))
    assert error(model.describe()) < 0.025
    assert "gd" in refused(model.post("/refit", {"method": "svd"}), 413)


def test_a_very_wide_model_describes_refits_and_reloads(new_model, other_api):
    width = 100_000
    truth, columns = np.arange(width) % 10.0, np.arange(width).reshape(-1, 10)
    model = new_model(learner="sgd", intercept=False)
    rows = sparse_samples(columns, np.ones(columns.shape), truth)
    model.observe(rows)
    reply = ok(model.post("/refit", top=3))
    assert list(reply["coefficients"].values()) == pytest.approx([4.5] * 3)
    elsewhere = model.on(other_api)
    assert ok(elsewhere.get(top=3))["columns"] == width
    assert elsewhere.predict(rows[-1])["prediction"] == pytest.approx(45)


def test_rls_refuses_to_pass_its_column_limit_and_names_the_ways_out(new_model):
    model = new_model()
    model.observe({"a": 1, "user": "u", "y": 1})
    detail = refused(
        model.post("/observe", [{"a": 1, "user": f"u{i}", "y": i} for i in range(2000)])
    )
    assert all(word in detail for word in ("user", "2,000", "ignore", "sgd"))
    assert model.describe()["columns"] == 2
