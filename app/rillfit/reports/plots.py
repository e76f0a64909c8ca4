"""The newest samples and the fit, along one feature."""

import numpy as np
import scipy

from rillfit.arrays import NO_FLOATS, Floats, Mask, as_design
from rillfit.design.block import Kind
from rillfit.errors import InvalidInput
from rillfit.fits.protocol import SparseRows
from rillfit.model.model import Model
from rillfit.model.retained import sparse_rows
from rillfit.model.retrial import predictions_of
from rillfit.model.runs import Run
from rillfit.reading.spelling import feature_rows
from rillfit.reading.values import shown
from rillfit.reports.replies import Plot, Value

PLOTTED_SAMPLES = 1000


def plot(model: Model, runs: list[Run], name: str | None) -> Plot:
    """Without a `name`, along the feature that moves the fit most."""
    layout, weights = model.layout, model.learner.weights()
    if name is not None and name not in layout.index:
        raise InvalidInput(f"The model has no feature {shown(name)} to plot. Name one that it has.")
    if layout.width <= model.settings.intercept:
        return Plot(None, None)
    table = sparse_rows(model, runs)
    name = name or _leading_feature(model, table, weights)
    values = _values_of(model, runs, name)
    table = table.where(np.isin(table.numbers, list(values)))
    fitted = _along(model, table, layout.columns_of([layout.index[name]]))
    residuals = table.targets - predictions_of(model, runs, table.numbers)
    numbers = table.numbers.astype(int).tolist()
    return Plot(
        feature=name,
        type=layout.kinds[name].name.lower(),
        adjusted=len(layout.names) > 1 or bool(model.settings.by),
        n=model.numbering.numbers(numbers).tolist(),
        x=[values[number] for number in numbers],
        y=(fitted + residuals).tolist(),
        actual=table.targets.tolist(),
        fitted=fitted.tolist(),
        outlier=model.rejections.among(table.numbers).tolist(),
    )


def _along(model: Model, table: SparseRows, own: Mask) -> Floats:
    """Predictions from each row's own columns, and the others of the row where they are median."""
    if not (count := len(table.numbers)):
        return NO_FLOATS
    typical = np.argsort(table.x @ (model.learner.weights() * ~own))[count // 2]
    others = table.x[np.full(count, typical)] @ scipy.sparse.diags_array(1.0 * ~own)
    mixed = table.x @ scipy.sparse.diags_array(1.0 * own) + others
    return model.learner.predict(as_design(mixed.sorted_indices())).values


def _leading_feature(model: Model, table: SparseRows, weights: Floats) -> str:
    """The owner of the column whose share of the fit varies most over these samples."""
    layout, first = model.layout, int(model.settings.intercept)
    columns, rows = table.x.indices, max(len(table.numbers), 1)
    shares = table.x.data * weights[columns]
    means = np.bincount(columns, shares, layout.width) / rows
    variances = np.bincount(columns, shares**2, layout.width) / rows - means**2
    return layout.names[layout.owners[first + int(variances[first:].argmax())]]


def _values_of(model: Model, runs: list[Run], name: str) -> dict[int, Value]:
    """By sample number. A sample without the feature is left out, unless that means 0."""
    absent_is_zero = model.layout.recipe.sparse and model.layout.kinds[name] is Kind.NUMBER
    return {
        number: x.get(name, 0.0)
        for first, block, *_ in runs
        for number, x in enumerate(feature_rows(model.conformed(block)[0], only=name), first)
        if name in x or absent_is_zero
    }
