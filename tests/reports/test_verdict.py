"""The verdict on many kinds of stream, sound and spoiled."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rillfit.model.ends import far_ends
from rillfit.reports.metrics import standing
from tests.support.folding import Local
from tests.support.models import samples

ROWS = 1000


class Stream:
    def __init__(self, seed):
        self.random = np.random.default_rng(seed)
        self.x, self.noise = self.random.normal(size=(ROWS, 3)), self.random.normal(size=ROWS)
        self.signal, self.age = 10 + self.x @ [3, -2, 1], np.arange(ROWS)[::-1]
        self.y = self.signal + self.noise

    def some(self, share):
        return self.random.random(ROWS) < share

    def with_feature(self, values, where=True):
        self.x[:, 1] = np.where(where, values, self.x[:, 1])
        return self.y


SOUND = {
    "plain": lambda s: s.y,
    "exact": lambda s: s.signal,
    "weak": lambda s: s.signal + 6 * s.noise,
    "heavy tails": lambda s: s.signal + s.random.standard_t(3, ROWS),
    "skewed": lambda s: s.signal + s.random.exponential(2, ROWS),
    "uneven noise": lambda s: s.signal + s.noise * np.exp(0.6 * s.x[:, 0]),
    "counts": lambda s: s.random.poisson(np.maximum(s.signal / 3, 0.05)),
    "flags": lambda s: 1.0 * (s.y > 13),
    "mostly zero": lambda s: np.maximum(s.y - 10, 0),
    "far from zero": lambda s: 1e9 + s.y,
    "tiny": lambda s: 1e-9 * s.y,
}
SPOILED = [
    ("no_skill", lambda s: s.noise),
    ("outliers", lambda s: s.y + 20 * s.some(0.1)),
    ("outliers", lambda s: s.y + 200 * s.some(0.1) * s.noise),
    ("wild_value", lambda s: np.where(s.age == 900, 1e6, s.y)),
    ("wild_value", lambda s: s.with_feature(1e5, s.age == 900)),
    ("sentinel", lambda s: s.with_feature(-999, s.some(0.02) & (s.age > 500))),
    ("error_jump", lambda s: s.y + 6 * (s.age < 30)),
    ("biased", lambda s: s.y + 6 * (s.age < 500)),
    ("degraded", lambda s: s.y + 6 * s.x[:, 1] * (s.age < 400)),
    ("curved", lambda s: (s.signal + 5) ** 3 + s.noise),
    ("behind_last_value", lambda s: s.with_feature(_wave(s) + s.noise) + 100 * _wave(s)),
    ("constant_target", lambda s: 0 * s.y + 5),
    ("constant_target", lambda s: np.where(s.age < 30, 7, s.y)),
    ("counting_target", lambda s: ROWS - s.age),
    ("leak", lambda s: s.with_feature(2 * s.y)),
    ("id_column", lambda s: s.with_feature(s.age)),
]


def _wave(stream):
    return np.sin(stream.age / 15)


def verdict_on(target, seed, **options):
    stream, local = Stream(seed), Local(**options)
    y = target(stream)
    rows = [dict(zip("abc", row, strict=True)) for row in stream.x.tolist()]
    local.observe([{"x": x, "y": float(value)} for x, value in zip(rows, y, strict=True)])
    return standing(local.model)["verdict"]


@pytest.mark.parametrize("kind", SOUND)
@pytest.mark.parametrize("options", [{}, {"half_life": "auto"}, {"learner": "sgd"}])
def test_a_sound_model_raises_no_alarm(kind, options):
    assert {verdict_on(SOUND[kind], seed, **options).code for seed in range(3)} == {"good"}


@pytest.mark.parametrize(("code", "target"), SPOILED)
def test_a_spoiled_model_is_told_why(code, target):
    verdicts = [verdict_on(target, seed) for seed in range(3)]
    assert {verdict.code for verdict in verdicts} == {code}
    assert {verdict.status for verdict in verdicts} <= {"warn", "bad"}


@pytest.mark.parametrize(
    ("code", "target"),
    [case for case in SPOILED if case[0] in ("outliers", "wild_value", "sentinel", "biased")],
)
def test_the_cure_works(code, target):
    assert verdict_on(target, 0, **verdict_on(target, 0).cure).code == "good"


def test_outliers_that_are_set_aside_do_not_flatter_a_model_of_noise():
    verdict = verdict_on(lambda s: s.noise + 1000 * s.some(0.1), 0, robust=True)
    assert verdict.code == "no_skill"


@settings(max_examples=40)
@given(
    st.lists(st.sampled_from([-1e50, -7.0, 0.0, 1e-300, 1.0, 2.5, 3.0, 1e50]), max_size=90),
    st.booleans(),
)
def test_any_stream_has_a_verdict_and_true_ends(values, robust):
    local = Local(robust=robust)
    for index, value in enumerate(values):
        local.observe(samples([[index % 5]], [value]))
    assert standing(local.model)["verdict"].title
    for end in far_ends(local.model.extent.ends, local.model.layout, 0):
        if end.feature is None:
            others = [value for value in values if value != end.value]
            assert end.value in (min(values), max(values))
            assert end.times == values.count(end.value)
            digits = 1e-15 * abs(end.value)
            assert sorted(end.others) == pytest.approx([min(others), max(others)], abs=digits)
