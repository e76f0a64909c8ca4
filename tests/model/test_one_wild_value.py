"""Whatever single legal value is sent, and wherever, every learner ends at the right answer."""

from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rillfit import limits
from rillfit.design.block import Block, Header
from rillfit.model.fold import fold
from rillfit.model.model import Model
from rillfit.model.records import Observation
from rillfit.model.settings import DEFAULTS

HEADER, TRUTH, ROWS = Header(("a", "b"), bytes(2)), np.array([1.0, 2.0, -3.0]), 3000
CELLS = st.tuples(st.integers(0, 20) | st.integers(0, 400), st.integers(0, 2))
SIZES = st.floats(-50, np.log10(limits.MAGNITUDE)).map(lambda power: 10**power)
VALUES = st.builds(lambda size, sign: size * sign, SIZES, st.sampled_from([-1, 1]))
SGD = {"learner": "sgd"}


def table(rows, cell, value):
    """Rows of [a b y]."""
    rng = np.random.default_rng(0)
    x = rng.normal(size=(rows, 2))
    cells = np.column_stack([x, TRUTH[0] + x @ TRUTH[1:] + 0.01 * rng.normal(size=rows)])
    cells[cell[0] % rows, cell[1]] = value
    return cells


def learned(cells, **changes):
    model = Model(DEFAULTS.changed(changes))
    block = Block(HEADER, len(cells), cells[:, :2].flatten(), targets=cells[:, 2].copy())
    fold(model, Observation(block, 0.0), 0)
    return model


def exact_fit(cells, ridge):
    """The normal equations, solved in rational numbers."""
    rows = np.array([[Fraction(1), *map(Fraction, row)] for row in cells.tolist()])
    system = rows[:, :3].T @ rows
    system[[1, 2], [1, 2]] += Fraction(ridge)
    for pivot in range(3):
        system[pivot] /= system[pivot, pivot]
        for other in {0, 1, 2} - {pivot}:
            system[other] -= system[other, pivot] * system[pivot]
    return system[:, 3].astype(float)


@pytest.mark.parametrize(
    "options",
    [
        {"half_life": 5},
        {"half_life": 5, "ridge": 0.01, "horizon": 3},
        {"half_life": "auto"},
        {"half_life": "auto", "horizon": 3},
        {"half_life": "auto", "robust": True},
        {"robust": True},
        {"robust": True, "half_life": 50},
        {"robust": True, "ridge": 0.01, "horizon": 3},
        SGD,
        SGD | {"half_life": 50, "horizon": 3},
        SGD | {"half_life": "auto", "ridge": 0.01},
        SGD | {"learning_rate": 0.05},
        SGD | {"robust": True},
    ],
    ids=str,
)
@settings(max_examples=30)
@given(CELLS, VALUES)
def test_a_model_that_forgets_or_is_robust_returns_to_the_clean_answer(options, cell, value):
    model = learned(table(ROWS, cell, value), **options)
    assert model.coefficients() == pytest.approx(TRUTH, abs=0.05)


@pytest.mark.parametrize("options", [{}, {"ridge": 2.0}, {"horizon": 3}], ids=str)
@settings(max_examples=30)
@given(CELLS, VALUES)
def test_an_exact_model_equals_the_exact_batch_fit(options, cell, value):
    cells = table(60, cell, value)
    expected = exact_fit(cells, options.get("ridge", 0))
    sizes = np.append(1.0, np.abs(cells[:, :2]).max(axis=0))
    errors = np.abs(learned(cells, **options).coefficients() - expected) * sizes
    assert errors.max() <= 1e-7 * np.abs(expected * sizes).max()
