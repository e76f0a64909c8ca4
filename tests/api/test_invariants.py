"""What holds for every learner, setting and fit."""

import itertools

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rillfit.fits import registry
from rillfit.learners.registry import LEARNERS
from tests.support.invariants import assert_a_fit_is_learned_on, assert_grouping_does_not_matter
from tests.support.models import Remote, ok, reported

CURVED = {"features": {"a": {"basis": "polynomial"}}, "interactions": [["b", "city"]]}
SETTINGS = {
    **{name: {"learner": name} for name in LEARNERS},
    "no intercept": {"intercept": False},
    "ridge": {"ridge": 2},
    "forgetting": {"half_life": 60},
    "auto": {"half_life": "auto"},
    "robust": {"robust": True},
    "horizon": {"horizon": 5},
    "curved": CURVED,
    "plain sgd": {"learner": "sgd", "learning_rate": 1e-4},
    "loaded sgd": {"learner": "sgd", "half_life": 60, "robust": True, "ridge": 0.1} | CURVED,
}
METHODS = list(registry.FITS)
FITS = [
    (name, method)
    for name, method in itertools.product(SETTINGS, METHODS)
    if method != "hough" or name in ("rls", "forgetting", "auto", "sgd")
]


@pytest.mark.parametrize("name", SETTINGS)
def test_grouping_key_order_workers_and_predictions_do_not_matter(new_model, other_api, name):
    assert_grouping_does_not_matter(new_model, other_api, SETTINGS[name])


@pytest.mark.parametrize(("name", "method"), FITS)
def test_a_fit_is_previewed_applied_shared_and_learned_on(new_model, other_api, name, method):
    assert_a_fit_is_learned_on(new_model, other_api, SETTINGS[name], method)


def columns(*values):
    return st.sampled_from(values) | st.sampled_from(values[:2])


awkward_rows = st.fixed_dictionaries(
    {"a": columns(0, 1, 2, -3.5, 1e-20, 1.7e12, None), "y": columns(0, 1, 5, -1e40, 1e-40)},
    optional={"b": columns(1, 2, 1e20), "city": columns("u", "v"), "w": columns(1, 0, 1e-20, 1e20)},
)


@settings(max_examples=40)
@given(
    rows=st.lists(awkward_rows, min_size=1, max_size=25),
    name=st.sampled_from(list(SETTINGS)),
    method=st.sampled_from(METHODS),
    last=st.sampled_from([None, 1, 6]),
)
def test_awkward_data_gives_a_finite_fit_or_a_refusal(api, rows, name, method, last):
    model = Remote(api, **SETTINGS[name])
    batch = [{"y": row.pop("y"), "weight": row.pop("w", 1), "x": row} for row in map(dict, rows)]
    model.observe(batch)
    before = model.describe()
    response = model.post("/refit", {"method": method, "last": last})
    if response.status_code == 409:
        assert model.describe() == before
    else:
        assert None not in reported(ok(response))
        model.observe(batch)
        assert None not in reported(model.describe())
