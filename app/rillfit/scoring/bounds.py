"""The bounds and quantiles that are served for a row."""

import math
from typing import NamedTuple

import numpy as np

from rillfit.arrays import Design, Floats
from rillfit.compiled import inlined, uncounted
from rillfit.scoring.frames import NOWHERE, Frame, Place, target_at
from rillfit.scoring.profile import Common, Profile, place_row

# An interval of this level or more holds the prediction. A narrower one could not keep its
# coverage if it had to: the mean of a skewed target may lie outside its middle half.
HOLDS_PREDICTION = 0.95
OFTEN_ZERO = 0.005  # as a share of the targets. More would use up the misses of a 99% interval.
NO_PLACES: Floats = np.empty((0, 3))


class Frames(NamedTuple):
    """A `Frame` for each row. While the profile is not served, `places` has no rows."""

    predictions: Floats
    spreads: Floats
    bend: float
    places: Floats
    doubts: Floats  # the variance that gaps and new levels add; empty for none


@inlined
def bend_of(common: Common, bend: float) -> float:
    """No interval of a logarithm reaches 0, so a target that is often there gets a root's."""
    return min(bend, 0.5) if common.zeros > OFTEN_ZERO else bend


@inlined
def floor_of(frame: Frame, common: Common) -> float:
    """Nothing below 0 is served for a target that has never been there."""
    positive = frame.bend > 0.0 or not (math.isnan(frame.place.centre) or common.negative)
    return min(frame.prediction, 0.0) if positive else -math.inf


@uncounted
def place_rows(profile: Profile, design: Design, predictions: Floats, places: Floats) -> None:
    for row in range(len(predictions)):
        start, stop = design.starts[row], design.starts[row + 1]
        columns, values = design.columns[start:stop], design.values[start:stop]
        place = place_row(profile, predictions[row], profile.common.latest, columns, values)
        places[row, 0], places[row, 1], places[row, 2] = place


@uncounted
def write_quantiles(
    frames: Frames, common: Common, score: float, normal: float, out: Floats
) -> None:
    """Each row's target at a score. `normal` is that of a normal curve, at the same share."""
    for row in range(len(out)):
        place, places = NOWHERE, frames.places
        if len(places):
            place = Place(places[row, 0], places[row, 1], places[row, 2])
        frame = Frame(
            frames.predictions[row], frames.spreads[row], bend_of(common, frames.bend), place
        )
        target = target_at(frame, common.knots, score)
        if len(frames.doubts):
            median = target_at(frame, common.knots, 0.0)
            reach = math.hypot(target - median, normal * math.sqrt(frames.doubts[row]))
            target = median + math.copysign(reach, normal)
        out[row] = target if math.isnan(target) else max(target, floor_of(frame, common))


@uncounted
def write_interval(
    frames: Frames, common: Common, score: float, normal: float, holding: bool, out: Floats
) -> None:
    write_quantiles(frames, common, -score, -normal, out[0])
    write_quantiles(frames, common, score, normal, out[1])
    for row in range(len(frames.predictions) if holding else 0):
        if not math.isnan(out[0, row]):
            out[0, row] = min(out[0, row], frames.predictions[row])
            out[1, row] = max(out[1, row], frames.predictions[row])
