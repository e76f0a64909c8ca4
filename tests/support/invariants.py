"""Checks that every learner and every fit must pass."""

import itertools

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from tests.support.frames import by_hand, csv, everything, mixed, predicted, records
from tests.support.models import reported

FRAME = mixed(160, gaps=0.05)


def assert_grouping_does_not_matter(new_model, other_api, chosen):
    frame = pd.concat([mixed(10), FRAME[:50]])
    batched, single = new_model(**chosen), new_model(**chosen)
    scored = batched.observe(csv(frame), predictions=True)["predictions"]
    served, workers = [], itertools.cycle([single, single.on(other_api)])
    for index, row in enumerate(records(frame)):
        served.append(next(workers).observe(dict(reversed(row.items())))["prediction"])
        if index % 7 == 3:
            next(workers).predict(a=50, city="Nowhere")
    assert_allclose(np.array(served, float), np.array(scored, float), rtol=1e-7)
    expected = batched.describe()["coefficients"]
    assert single.describe()["coefficients"] == pytest.approx(expected, rel=1e-6, abs=1e-9)


def assert_a_fit_is_learned_on(new_model, other_api, chosen, method):
    frame = FRAME[["a", "y"]].dropna() if method == "hough" else FRAME
    model = new_model(**chosen)
    model.observe(csv(frame))
    before = everything(model)
    preview = model.refit(method=method, apply=False)
    assert everything(model) == before

    assert model.refit(method=method) == preview | {"applied": True}
    assert np.array_equal(model.weights(), reported(preview))
    predictions = predicted(model, frame)
    assert_allclose(predictions, by_hand(model, frame), atol=1e-7)

    copy, elsewhere = model.copy(), model.on(other_api)
    agreeable = frame[:1].assign(y=predictions[0] + 0.01)
    for each in copy, elsewhere:
        each.observe(csv(agreeable))
    after = predicted(model, frame)
    assert_allclose(after, predictions, atol=0.01 * frame.y.std())
    assert np.array_equal(predicted(copy, frame), after)
    assert np.array_equal(predicted(elsewhere, frame), after)
