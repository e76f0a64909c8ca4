"""What a model predicts as one or two features vary, and the others stay average."""

from collections.abc import Sequence

import numpy as np
import scipy

from rillfit.arrays import Floats
from rillfit.errors import InvalidInput
from rillfit.model.model import Model
from rillfit.model.sweeps import Sweep, column_means, sweep
from rillfit.reports.inference import fit_errors, goodness
from rillfit.reports.replies import Reply

CURVE_POINTS, SURFACE_POINTS = 100, 32


class Curve(Reply):
    """`lower` and `upper` are the 95% band of the curve itself, and not of single samples."""

    feature: str
    type: str
    average: float
    x: list[float] | list[str]
    y: list[float]
    lower: list[float | None]
    upper: list[float | None]


class Surface(Reply):
    """z[i][j] is the prediction at x[i] and y[j]."""

    features: list[str]
    types: list[str]
    average: float
    x: list[float] | list[str]
    y: list[float] | list[str]
    z: list[list[float]]


def curve(model: Model, name: str) -> Curve:
    along = sweep(model, name, CURVE_POINTS)
    average, centres, errors = _fit(model, [along])
    fit = goodness(model)
    reach = scipy.special.stdtrit(fit.dof if fit else np.inf, 0.975) * errors
    bands = centres, centres - reach, centres + reach
    y, lower, upper = (model.learner.unscaled(values)[0].tolist() for values in bands)
    return Curve(name, along.type, average, along.points, y, lower, upper)


def surface(model: Model, names: Sequence[str]) -> Surface:
    if len(set(names)) != 2 or len(names) != 2:
        raise InvalidInput(
            "A surface takes two different features, as in ?feature=a&feature=b.", code="bad_option"
        )
    one, other = (sweep(model, name, SURFACE_POINTS) for name in names)
    average, centres, _ = _fit(model, [one, other])
    z = model.learner.unscaled(centres)[0].reshape(len(one.points), len(other.points))
    return Surface([*names], [one.type, other.type], average, one.points, other.points, z.tolist())


def _fit(model: Model, sweeps: list[Sweep]) -> tuple[float, Floats, Floats]:
    """The average row's prediction; then on the fitted scale, the grid's and its standard error."""
    grid = np.indices([len(along.points) for along in sweeps]).reshape(len(sweeps), -1)
    columns, inputs, count = dict[int, Floats](), dict[int, Floats](), grid.shape[1]
    for along, points in zip(sweeps, grid, strict=True):
        columns |= {column: values[points] for column, values in along.columns.items()}
        inputs |= {place: values[points] for place, values in along.inputs.items()}
    owned = frozenset().union(*(along.owned for along in sweeps))
    width = model.layout.width
    means = column_means(model, np.arange(width))
    for pair, product in model.layout.products.items():
        if not owned.isdisjoint(pair):
            left, right = (columns.get(side, means[side] * (side not in owned)) for side in pair)
            columns[product] = left * right + np.zeros(count)
    given = np.reshape([*columns.values()], (len(columns), count)).T
    if effects := model.learner.effects():
        table = effects.inputs.table_of(np.array([*columns], np.int32), given)
        for place, values in inputs.items():
            table[:, place] = values
        centres, errors = effects.along([along.name for along in sweeps], table)
        average = effects.average
    else:
        rows, weights = np.tile(means, (count, 1)), model.learner.weights()
        rows[:, [*owned]] = 0.0
        rows[:, [*columns]] = given
        centres, errors, average = rows @ weights, fit_errors(model, rows), float(means @ weights)
    return float(model.learner.unscaled(np.array([average]))[0][0]), centres, errors
