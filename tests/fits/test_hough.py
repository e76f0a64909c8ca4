import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rillfit.errors import Conflict, InvalidInput
from rillfit.fits.hough import Hough, hough
from tests.support.fitting import asked

CROSSING = [(2, 1, 0.38), (-1, 16, 0.29)]


def scene(lines, rows=600, noise=0.15, reach=1, seed=0):
    """Lines of (slope, intercept, share) over x in 0 to 10. The other rows are clutter."""
    rng = np.random.default_rng(seed)
    x = rng.uniform(0, 10, rows)
    y = 10 + reach * rng.uniform(-12, 12, rows)
    start = 0
    for slope, intercept, share in lines:
        part = slice(start, start + round(share * rows))
        start = part.stop
        y[part] = slope * x[part] + intercept + noise * rng.normal(size=len(x[part]))
    return x, y


def find(x, y, **options):
    return hough(x, y, np.ones(len(x)), **options)


def ends(lines):
    return [(line[1], 10 * line[0] + line[1]) for line in lines]


@pytest.mark.parametrize(
    ("lines", "options"),
    [
        (CROSSING, {}),
        (CROSSING, {"rows": 90}),
        (CROSSING, {"rows": 100_000}),
        (CROSSING, {"noise": 0}),
        (CROSSING, {"noise": 0.6, "rows": 1_500}),
        (CROSSING, {"reach": 1e6}),
        ([(2, 1, 0.38), (1.6, 3, 0.29)], {"noise": 0.05}),
        ([(1, 1, 0.38), (1, 5, 0.29)], {}),
        ([(300, -1_500, 0.38), (0, 10, 0.29)], {}),
        ([(2, 1, 0.7), (0, 1e4, 0.3)], {}),
        ([(2, 1, 0.33), (-1, 16, 0.24), (0, 4, 0.16)], {}),
        ([(2, 1, 0.3)], {}),
        ([(2, 1, 1.0)], {}),
    ],
)
def test_finds_the_lines_and_no_more(lines, options):
    for seed in range(3):
        found = find(*scene(lines, seed=seed, **options))
        np.testing.assert_allclose(ends(found), ends(lines), atol=0.35)


@pytest.mark.parametrize(("unit", "origin"), [(1e-9, 0), (1e9, 0), (1e3, 1.7e12)])
def test_units_change_nothing(unit, origin):
    x, y = scene(CROSSING)
    for plain, moved in zip(find(x, y), find(origin + unit * x, y / unit), strict=True):
        assert moved.slope * unit**2 == pytest.approx(plain.slope)
        assert np.array_equal(moved.voters, plain.voters)


def test_a_feature_with_few_values_is_not_taken_for_lines():
    x, y = scene(CROSSING)
    whole = np.round(x / 2.5) * 2.5
    y[:228] += 2 * (whole - x)[:228]
    y[228:402] -= (whole - x)[228:402]
    np.testing.assert_allclose(ends(find(whole, y)), ends(CROSSING), atol=0.2)


def test_each_line_is_weighted_least_squares_on_its_voters():
    x, y = scene(CROSSING)
    weights = np.random.default_rng(1).uniform(0.1, 9, len(x))
    for slope, intercept, votes, voters in hough(x, y, weights):
        expected = np.polyfit(x[voters], y[voters], 1, w=np.sqrt(weights[voters]))
        assert [slope, intercept] == pytest.approx(expected)
        assert votes == voters.sum()


@pytest.mark.parametrize(("lines", "bins"), [(1, None), (2, 32), (10, 1024)])
def test_options(lines, bins):
    found = find(*scene(CROSSING), lines=lines, bins=bins)
    np.testing.assert_allclose(ends(found), ends(CROSSING[:lines]), atol=0.2)


@pytest.mark.parametrize("rows", [3, 10, 200])
@pytest.mark.parametrize("slope", [0, -3])
def test_one_exact_line(rows, slope):
    x = np.arange(float(rows))
    (line,) = find(x, 5 + slope * x)
    assert line[:3] == pytest.approx((slope, 5, rows))


def test_a_noisy_cloud_gives_its_trend():
    x, y = scene([(0.5, 1, 1.0)], noise=2)
    (line,) = find(x, y)
    assert line[:2] == pytest.approx(np.polyfit(x, y, 1), abs=0.15)


@pytest.mark.parametrize("x", [[], [1.0, 2.0], [4.0] * 9])
def test_refuses_points_that_fix_no_line(x):
    with pytest.raises(Conflict, match="Observe more"):
        find(np.array(x), np.arange(float(len(x))))


@pytest.mark.parametrize("option", [{"lines": 0}, {"lines": 99}, {"bins": 1}, {"bins": 10**6}])
def test_refuses_a_bad_option(option):
    with pytest.raises(InvalidInput, match=next(iter(option))):
        asked(Hough, **option)


@settings(max_examples=50)
@given(st.lists(st.tuples(*[st.floats(-1e50, 1e50)] * 2), min_size=1, max_size=30))
def test_any_finite_points_give_a_line(points):
    first, *_ = find(*np.array([*points, (0, 0), (1, 1)]).T)
    assert np.isfinite(first[:2]).all()
    assert first.votes >= 2
