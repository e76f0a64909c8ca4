"""Each feature's share of one prediction."""

import numpy as np
from typing_extensions import TypedDict

from rillfit.design.expand import expand
from rillfit.design.layout import Change
from rillfit.design.units import flag_flipping, unshifting
from rillfit.linalg.solutions import without
from rillfit.model.model import Model
from rillfit.reading.reading import Batch


class Explanation(TypedDict):
    """The intercept and the contributions add up to the prediction."""

    intercept: float
    contributions: dict[str, float]


def explanation(model: Model, batch: Batch) -> Explanation:
    """Each feature's coefficients times its values, for the first row."""
    layout = model.layout
    block, binding = model.conformed(batch.block)
    design, weights = expand(layout, block, binding, 0, 1), model.learner.weights()
    gaps = [int(step.number) for step in binding.steps if step.change == Change.GAP]
    if gaps and (summary := model.learner.summary()):
        weights = without(summary.live, model.metric(), layout.columns_of(gaps), weights)[0]
    row = np.zeros(layout.width)
    row[design.columns] = design.values
    shares = flag_flipping(layout).of_row(unshifting(layout).of_row(row))
    shares *= model.to_user().times(weights)
    crossed = {
        column: layout.names[layout.owners[right]] for (_, right), column in layout.products.items()
    }
    contributions: dict[str, float] = {}
    for column in np.union1d(design.columns, np.flatnonzero(shares))[layout.recipe.intercept :]:
        name = layout.names[layout.owners[column]]
        name = f"{name}*{crossed[column]}" if column in crossed else name
        contributions[name] = contributions.get(name, 0.0) + float(shares[column])
    intercept = float(shares[0]) if layout.recipe.intercept else 0.0
    return Explanation(intercept=intercept, contributions=contributions)
