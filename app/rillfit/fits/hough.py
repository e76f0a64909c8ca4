"""Find several lines in one plane by the Hough transform."""

import math
from typing import Literal, NamedTuple

import numpy as np
import scipy
from pydantic import Field
from typing_extensions import TypedDict

from rillfit.arrays import Floats, Indices, Mask
from rillfit.errors import Conflict
from rillfit.fits.protocol import Fit, Solution, Source

BINS = 128
USUAL_LINES = 4
VOTING_ROWS = 2_000
SECTORS = 6
REACH = 5.0  # The accumulator's half width, in median absolute deviations.
BAND = 3.0  # Voters are within this many standard deviations of their line.
# The chance, at most, that clutter is as dense along a line: when lines are asked for, and not.
PLAUSIBLE = 1e-3
CLEAR = 1e-6


class FoundLine(TypedDict):
    slope: float
    intercept: float
    votes: int


class HoughReport(TypedDict):
    n_used: int
    lines: list[FoundLine]


class Hough(Fit):
    """For one number feature: finds several lines among clutter, and takes the strongest."""

    label, Report, reads = "Find lines (Hough)", HoughReport, "rows_to_judge"

    method: Literal["hough"] = "hough"
    lines: int | None = Field(None, ge=1, le=10, title="Lines to find")
    bins: int | None = Field(None, ge=8, le=1_024)

    def solve(self, source: Source) -> Solution:
        """Samples that lack the feature have no place in the plane, and are not rejected."""
        layout = source.layout
        if len(layout.names) != 1 or layout.levels or layout.bases or not layout.recipe.intercept:
            raise Conflict(
                "Hough finds lines in a plane, so it needs an intercept and exactly one number"
                " feature, with no basis. Use ransac on this model."
            )
        _, xy, weights = source.rows_to_judge()
        present = np.ones(len(xy), bool)
        for flag, late in layout.flags.values():
            present = xy[:, flag] == late
        x, y = xy[present, layout.own_column[0]], xy[present, -1]
        lines = hough(x, y, weights[present], lines=self.lines, bins=self.bins)
        outliers = present.copy()
        outliers[present] = ~lines[0].voters
        found = [
            FoundLine(slope=slope, intercept=height - slope * layout.origins[0], votes=votes)
            for slope, height, votes, _ in lines
        ]
        return Solution(HoughReport(n_used=len(x), lines=found), outliers=outliers)


class Line(NamedTuple):
    slope: float
    intercept: float
    votes: int
    voters: Mask


class _Bands(NamedTuple):
    """Candidate lines and the noise around each, as columns that broadcast against the points."""

    slopes: Floats
    heights: Floats
    noises: Floats

    def distances(self, x: Floats, y: Floats) -> Floats:
        return np.abs(y - self.slopes * x - self.heights) / self.noises

    def only(self, index: int) -> "_Bands":
        return _Bands._make(part[index : index + 1] for part in self)


def hough(
    x: Floats, y: Floats, weights: Floats, *, lines: int | None = None, bins: int | None = None
) -> list[Line]:
    """At most `lines` lines, those with the most voters first. Every row has one vote.

    Each line is weighted least squares on its voters. A row at a crossing votes for both.
    """
    if len(x) < 3 or x.min() == x.max():
        raise Conflict(
            "Hough needs at least 3 samples, at two or more values of the feature. Observe more."
        )
    rows = np.random.default_rng(0).permutation(len(x))[:VOTING_ROWS]
    (across, _), (up, least_noise) = _standardised(x, rows), _standardised(y, rows)
    electorates = [
        _refine(band, across, up, least_noise, steps=3).distances(across, up)[0] <= BAND
        for band in _search(across[rows], up[rows], least_noise, lines, bins or BINS)
    ]
    found: list[Line] = []
    for voters in sorted(electorates, key=np.count_nonzero, reverse=True):
        votes = int(voters.sum())
        if all(np.sum(voters & line.voters) < 0.8 * votes for line in found):
            slopes, heights = _least_squares(x, y, (weights * voters)[None])
            found.append(Line(slopes.item(), heights.item(), votes, voters))
    return found[: lines or USUAL_LINES]


def _standardised(values: Floats, rows: Indices) -> tuple[Floats, float]:
    """Values in median deviations, bounded so that no slope overflows, and their round-off."""
    origin = float(np.median(values[rows]))
    unit = _spread(values[rows] - origin)
    scaled = ((values - origin) / unit).clip(-1e15, 1e15).round(15)
    return scaled, 1e-9 + 1e-14 * abs(origin) / unit


def _search(x: Floats, y: Floats, least_noise: float, lines: int | None, bins: int) -> list[_Bands]:
    """Take the densest line that stands above its surroundings, remove its voters, and repeat."""
    found: list[_Bands] = []
    free = np.ones(len(x), dtype=bool)
    thickest = math.inf
    while len(found) < max(lines or 0, USUAL_LINES) + 1 and free.sum() >= 3:
        bands = _peaks(x[free], y[free], bins)
        for _ in range(3):  # Widening frees a band that has settled on a streak within a line.
            bands = bands._replace(noises=2 * bands.noises)
            bands = _refine(bands, x[free], y[free], least_noise, steps=10)
        distances, noises = bands.distances(x, y), bands.noises[:, 0]
        near = np.sum(distances[:, free] <= 2, axis=1)
        beside = np.sum((distances > 2) & (distances <= 10), axis=1)
        # Any two points lie on a line, so two votes are no evidence.
        chances = scipy.special.betainc(np.maximum(near - 2, 1e-9), beside + 1, 2 / 10)
        clear = (chances < (PLAUSIBLE if lines and found else CLEAR)) & (noises <= thickest)
        if found and not clear.any():
            break
        best = int(np.argmax(clear * near / noises) if clear.any() else np.argmin(chances))
        found.append(bands.only(best))
        free &= distances[best] > BAND
        # The clutter as a whole is also a band with little beside it, but a thick one.
        thickest = max(0.25 * _spread(y), 3 * found[0].noises.item())
    return found


def _peaks(x: Floats, y: Floats, bins: int) -> _Bands:
    """The fullest cell in each sector of angles, in a fine accumulator and a coarse one.

    Points are first sheared and scaled by medians, so that units and trend cost no resolution.
    """
    x_origin = np.median(x)
    runs, rises = x - np.roll(x, 1), y - np.roll(y, 1)
    trend = np.median(rises[runs != 0] / runs[runs != 0]) if runs.any() else 0.0
    y_origin = np.median(y - trend * x)
    across, up = x - x_origin, y - trend * x - y_origin
    x_unit, y_unit = _spread(across), _spread(up)
    angles = (np.arange(bins) + 0.5) * (math.pi / bins) - math.pi / 2
    offsets = np.outer(np.cos(angles), up / y_unit) - np.outer(np.sin(angles), across / x_unit)
    peaks = []
    for cells in (bins, bins // 4):
        size = 2 * REACH / cells
        places = np.floor((offsets + REACH) / size).clip(-1, cells).astype(np.int64) + 1
        places += (cells + 2) * np.arange(bins)[:, None]
        votes = np.bincount(places.ravel(), minlength=bins * (cells + 2)).reshape(bins, -1)
        pairs = votes[:, 1:-2] + votes[:, 2:-1]
        for sector in np.array_split(np.arange(bins), SECTORS):
            row, cell = divmod(int(pairs[sector].argmax()), cells - 1)
            angle = angles[sector[row]]
            stretch = y_unit / math.cos(angle)
            tilt = math.tan(angle) * y_unit / x_unit
            height = y_origin + ((cell + 1) * size - REACH) * stretch - tilt * x_origin
            peaks.append((trend + tilt, height, size * stretch / 4))
    return _Bands._make(np.array(peaks).T[:, :, None])


def _refine(bands: _Bands, x: Floats, y: Floats, least_noise: float, steps: int) -> _Bands:
    """Expectation-maximisation of a Gaussian band over the flat clutter measured beside it."""
    for _ in range(steps):
        distances = bands.distances(x, y)
        inside = np.sum(distances <= BAND, axis=1, keepdims=True)
        beside = np.sum(distances <= 2 * BAND, axis=1, keepdims=True) - inside
        peak = np.maximum(inside - beside, inside / 4 + 1) / math.sqrt(2 * math.pi)
        signal = peak * np.exp(-(np.minimum(distances, 30) ** 2) / 2)
        shares = signal / (signal + (beside + 0.5) / (2 * BAND))
        slopes, heights = _least_squares(x, y, shares)
        squares = np.sum(shares * (y - slopes * x - heights) ** 2, axis=1, keepdims=True)
        variances = squares / np.maximum(shares.sum(axis=1, keepdims=True) - 2, 1)
        bands = _Bands(slopes, heights, np.maximum(np.sqrt(variances), least_noise))
    return bands


def _least_squares(x: Floats, y: Floats, weights: Floats) -> tuple[Floats, Floats]:
    shares = weights / weights.sum(axis=1, keepdims=True).clip(1e-300)
    x_means, y_means = shares @ x[:, None], shares @ y[:, None]
    pulls = shares * (x - x_means)
    variances = np.sum(pulls * (x - x_means), axis=1, keepdims=True)
    slopes = np.sum(pulls * (y - y_means), axis=1, keepdims=True) / variances.clip(1e-300)
    return slopes, y_means - slopes * x_means


def _spread(deviations: Floats) -> float:
    sizes = np.abs(deviations[deviations != 0])
    return max(float(np.median(sizes)), 1e-100) if sizes.size else 1.0
