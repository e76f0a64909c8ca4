"""Each feature's share of one prediction."""

from typing import NotRequired

import numpy as np
from typing_extensions import TypedDict

from rillfit.arrays import Design, Floats, Slots
from rillfit.design.binding import Binding
from rillfit.design.expand import expand
from rillfit.design.layout import Change
from rillfit.design.units import flag_flipping, unshifting
from rillfit.learners.shaped.effects import Effects
from rillfit.linalg.solutions import without
from rillfit.model.forecast import Ask, forecast
from rillfit.model.model import Model
from rillfit.model.sweeps import mean_row
from rillfit.reading.reading import Batch

Shares = dict[str, float]
ROUNDING = 1e-7


class Explanation(TypedDict):
    """The intercept and the contributions add up to the prediction. So do `average`, which is the
    prediction for the average row, and the effects.
    """

    intercept: float
    contributions: Shares
    average: NotRequired[float]
    effects: NotRequired[Shares]


def explanation(model: Model, batch: Batch) -> Explanation:
    """Of the first row."""
    block, binding = model.conformed(batch.block)
    design = expand(model.layout, block, binding, 0, 1)
    prediction = float(forecast(model, batch, Ask()).predictions[0])
    if effects := model.learner.effects():
        average, shares = _of_shape(model, effects, design)
        shares = _completed(model, prediction - average, shares)
        return Explanation(intercept=average, contributions=shares, average=average, effects=shares)
    row, weights = np.zeros(model.layout.width), _weights(model, binding)
    row[design.columns] = design.values
    if fleet := model.learner.fleet():
        weights = fleet.member_fit(int(design.members[0])).weights
    origin, own = _products(model, weights, row, design.columns)
    intercept, contributions = _in_target_units(model, origin, own)
    # What the weights leave out: a member's passing correction, or one that has aged.
    if fleet or model.settings.time:
        intercept = prediction - sum(contributions.values())
    explained = Explanation(intercept=intercept, contributions=contributions)
    if (mean := mean_row(model)) is not None:
        usual = _products(model, weights, mean, design.columns)[1]
        shares = {name: own.get(name, 0.0) - usual.get(name, 0.0) for name in own | usual}
        average, shares = _in_target_units(model, float(mean @ weights), shares)
        explained["average"] = average
        explained["effects"] = _completed(model, prediction - average, shares)
    return explained


def _weights(model: Model, binding: Binding) -> Floats:
    weights = model.learner.weights()
    gaps = [int(step.number) for step in binding.steps if step.change == Change.GAP]
    if gaps and (summary := model.learner.summary()):
        return without(summary.live, model.metric(), model.layout.columns_of(gaps), weights)[0]
    return weights


def _products(model: Model, weights: Floats, row: Floats, present: Slots) -> tuple[float, Shares]:
    """The intercept, and each feature's coefficients times its values."""
    layout = model.layout
    shares = flag_flipping(layout).of_row(unshifting(layout).of_row(row))
    shares *= model.to_user().times(weights)
    crossed = {
        column: layout.names[layout.owners[right]] for (_, right), column in layout.products.items()
    }
    contributions: Shares = {}
    for column in np.union1d(present, np.flatnonzero(shares))[layout.recipe.intercept :]:
        name = layout.names[layout.owners[column]]
        name = f"{name}*{crossed[column]}" if column in crossed else name
        contributions[name] = contributions.get(name, 0.0) + float(shares[column])
    return float(shares[0]) if layout.recipe.intercept else 0.0, contributions


def _in_target_units(model: Model, start: float, shares: Shares) -> tuple[float, Shares]:
    """Shares of a root or a logarithm are stretched alike, so that they still add up."""
    total = sum(shares.values())
    (first, last), (slope, _) = model.learner.unscaled(np.array([start, start + total]))
    if model.learner.power() < 1.0 and abs(total) > 1e-9 * abs(start):
        slope = (last - first) / total
    return float(first), {name: float(slope * share) for name, share in shares.items()}


def _of_shape(model: Model, effects: Effects, design: Design) -> tuple[float, Shares]:
    own = effects.of(effects.inputs.table(design))
    shares = {"*".join(parts): float(values[0]) for parts, values in own.items()}
    average, shares = _in_target_units(model, effects.average, shares)
    for name, share in effects.of_rare_levels(design).items():
        shares[name] = shares.get(name, 0.0) + share
    return average, shares


def _completed(model: Model, total: float, shares: Shares) -> Shares:
    """Largest first. What they leave of the total is the member's own, drift, or a bound."""
    rest = total - sum(shares.values())
    if abs(rest) > ROUNDING * sum(map(abs, [total, *shares.values()])):
        cause = "(drift)" if model.settings.half_life == "auto" else "(bound)"
        shares = shares | {"*".join(model.settings.key_columns) or cause: rest}
    return dict(sorted(shares.items(), key=lambda share: -abs(share[1])))
