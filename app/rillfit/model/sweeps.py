"""The values that a curve takes one feature through, and the columns of the design for them."""

from typing import NamedTuple

import numpy as np

from rillfit.arrays import Floats, Indices
from rillfit.design.bases import CALENDAR, Calendar
from rillfit.design.block import Kind
from rillfit.errors import InvalidInput
from rillfit.learners.shaped.effects import Effects
from rillfit.model.model import Model
from rillfit.reading.values import shown

WEEKDAYS = CALENDAR["weekday"].labels


class Sweep(NamedTuple):
    name: str
    type: str
    points: list[float] | list[str]
    columns: dict[int, Floats]  # its value at each point; the feature's other columns are 0
    owned: frozenset[int]  # all of its columns
    inputs: dict[int, Floats]  # of a shape, for a date's part, which has no column


def sweep(model: Model, name: str, most: int) -> Sweep:
    """At no more than `most` points. `name` is a feature's, or a part's of a date."""
    layout, effects = model.layout, model.learner.effects()
    feature = layout.index.get(name)
    if feature is not None and not isinstance(layout.bases.get(feature), Calendar):
        found = (_levels if feature in layout.levels else _numbers)(model, feature, most)
        if feature in layout.flags:
            flag, late = layout.flags[feature]
            found.columns[flag] = np.full(len(found.points), float(late))
        return found._replace(owned=found.owned.union(found.columns))
    if name in layout.parts and isinstance(layout.bases.get(layout.parts[name][0]), Calendar):
        labels = CALENDAR[name.rpartition(".")[2]].labels
        return _one_at_a_time(name, dict(zip(labels, layout.parts[name][1], strict=True)), labels)
    if effects and (place := effects.input_of(name)) is not None:
        values = _spread_over(effects, place, most)
        if name.endswith(".weekday"):
            days = [WEEKDAYS[int(day)] for day in values]
            return Sweep(name, "category", days, {}, frozenset(), {place: values})
        return Sweep(name, "number", values.tolist(), {}, frozenset(), {place: values})
    raise InvalidInput(
        f"The model has no curve for {shown(name)}. Name one of its features, or a part of a date"
        " as in when.hour.",
        code="unknown_feature",
        column=name,
    )


def _one_at_a_time(name: str, columns: dict[str, int], levels: list[str]) -> Sweep:
    rows = dict(zip(map(columns.__getitem__, levels), np.eye(len(levels)), strict=True))
    return Sweep(name, "category", levels, rows, frozenset(columns.values()), {})


def _levels(model: Model, feature: int, most: int) -> Sweep:
    """The commonest."""
    columns = model.layout.levels[feature]
    shares, levels = column_means(model, np.array([*columns.values()], np.int64)), [*columns]
    commonest = [levels[place] for place in np.argsort(-shares, kind="stable")[:most]]
    return _one_at_a_time(model.layout.names[feature], columns, commonest)


def _numbers(model: Model, feature: int, most: int) -> Sweep:
    layout, effects, known = model.layout, model.learner.effects(), model.extent.ranges[feature]
    name, values = layout.names[feature], np.unique(np.linspace(known.low, known.high, most))
    if effects and (place := effects.input_of(name)) is not None:
        values = _spread_over(effects, place, most)
    shifted = values - layout.origins[feature]
    columns = {layout.own_column[feature]: shifted}
    if basis := layout.bases.get(feature):
        terms = basis.terms(values, shifted, np.zeros(len(values)))[0][1]
        columns = dict(zip(layout.parts[name][1], terms.T, strict=True))
    if layout.kinds[name] is Kind.DATE:
        dates = np.datetime_as_string(np.rint(values * 86_400).astype("M8[s]"))
        return Sweep(name, "date", dates.tolist(), columns, frozenset(), {})
    return Sweep(name, "number", values.tolist(), columns, frozenset(), {})


def _spread_over(effects: Effects, place: int, most: int) -> Floats:
    """Values that were seen, closest together where the samples are."""
    values = effects.sample[:, place]
    values = np.unique(values[~np.isnan(values)])
    places = np.linspace(0, len(values) - 1, min(most, len(values)))
    return np.asarray(values[places.round().astype(int)])


def column_means(model: Model, columns: Indices) -> Floats:
    if effects := model.learner.effects():
        return effects.column_means(columns)
    if (row := mean_row(model)) is None:
        raise InvalidInput(
            "A curve is drawn about the average row, which this model does not keep. It takes the"
            ' learner "rls" with an intercept, and some samples.',
            code="no_curves",
        )
    return row[columns]


def mean_row(model: Model) -> Floats | None:
    """The first row of the factor has it, where the intercept comes first."""
    summary = model.learner.summary()
    if not (summary and model.settings.intercept and summary.kept.tally.weight > 0):
        return None
    first = summary.kept.triangle()[0, :-1]
    return np.asarray(first / first[0])
