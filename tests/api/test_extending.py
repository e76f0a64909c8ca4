"""A learner or a fit is one class and one registration: see `tests/support/toys.py`."""

import numpy as np
import pytest

from tests.support.frames import linear
from tests.support.invariants import assert_a_fit_is_learned_on, assert_grouping_does_not_matter
from tests.support.models import Remote, least_squares, ok, refused, reported
from tests.support.servers import Service

TOY_SETTINGS = [{"learner": "level"}, {"learner": "level", "half_life": "auto", "horizon": 3}]


def serving_toys(redis_server):
    service = Service(redis_server.url, module="tests.support.toys")
    with service, service.client() as client:
        yield client


@pytest.fixture(scope="module")
def api(redis_server):
    yield from serving_toys(redis_server)


@pytest.fixture(scope="module")
def other_api(redis_server):
    yield from serving_toys(redis_server)


def test_the_learner_learns_predicts_and_is_stored(new_model):
    model, (x, y) = new_model(learner="level"), linear()
    model.learn(x, y)
    copy = model.copy()
    assert copy.predictions(x[:2]) == pytest.approx([y.mean()] * 2)


def test_an_option_that_the_learner_cannot_take_is_refused_by_name(new_model):
    assert "robust" in refused(new_model().put(learner="level", robust=True))


def test_a_service_without_the_learner_refuses_its_export(new_model, service):
    file = new_model(learner="level").export()
    with service.client() as plain:
        assert "learner" in refused(Remote(plain).post("/import", file))


def test_the_fit_takes_its_options_and_gives_its_report(new_model):
    model, (x, y) = new_model(), linear()
    y[:4] += 50
    model.learn(x, y)
    reply = model.refit(method="trimmed", share=0.02)
    assert reply["largest_miss"] > 40
    np.testing.assert_allclose(reported(reply), least_squares(x[4:], y[4:]))
    assert "share" in refused(model.post("/refit", {"method": "trimmed", "share": 2}))


def test_both_are_in_the_schema_and_the_menu(api):
    schemas = ok(api.get("/openapi.json"))["components"]["schemas"]
    assert schemas["SettingsChange"]["properties"]["learner"]["enum"] == ["rls", "sgd", "level"]
    assert "share" in schemas["Trimmed"]["properties"]
    assert "largest_miss" in schemas["TrimmedRefit"]["properties"]
    assert ok(api.get("/fits"))["fits"]["trimmed"]["options"] == {"share": "Share to trim"}


@pytest.mark.parametrize("settings", TOY_SETTINGS, ids=str)
def test_grouping_does_not_matter_to_the_learner(new_model, other_api, settings):
    assert_grouping_does_not_matter(new_model, other_api, settings)


@pytest.mark.parametrize(
    ("settings", "method"),
    [(settings, method) for settings in TOY_SETTINGS for method in ("svd", "lasso", "trimmed")]
    + [({"learner": learner}, "trimmed") for learner in ("rls", "sgd")],
    ids=str,
)
def test_fits_are_learned_on(new_model, other_api, settings, method):
    assert_a_fit_is_learned_on(new_model, other_api, settings, method)
