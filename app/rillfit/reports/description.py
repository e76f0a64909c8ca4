"""A model as users see it. NaN, which is sent as null, stands for what the data cannot give."""

from itertools import islice
from typing import Annotated, Any

import msgspec
import numpy as np
from pydantic import GetPydanticSchema

from rillfit.arrays import Floats, Indices
from rillfit.learners.scales import POWERS
from rillfit.model.model import Model
from rillfit.reports.inference import Estimates, estimates, goodness
from rillfit.reports.notices import notices_of
from rillfit.reports.replies import ByColumn, Notice, Reply
from rillfit.reports.terms import Term, terms_of

CountIfAny = Annotated[int | msgspec.UnsetType, GetPydanticSchema(lambda _, schema: schema(int))]
TermsIfAny = Annotated[
    list[Term] | msgspec.UnsetType, GetPydanticSchema(lambda _, schema: schema(list[Term]))
]
SCALES = {power: name for name, power in POWERS.items()}


class Feature(Reply, omit_defaults=True):
    type: str
    origin: float | None = None  # the first value, about which the fit is computed
    levels: list[str] | None = None
    knots: list[float] | None = None


class Description(Reply):
    name: str
    settings: dict[str, Any]
    n: int
    columns: int
    warming_up: bool
    warnings: list[str]
    notices: list[Notice]
    features: dict[str, Feature]
    scale: str  # of the target, that the coefficients are on
    intercept: float
    coefficients: ByColumn
    std_errors: ByColumn
    t_values: ByColumn
    p_values: ByColumn
    confidence_intervals: dict[str, tuple[float | None, float | None]]
    importances: ByColumn  # standardised coefficients
    intercept_std_error: float | None
    intercept_t_value: float | None
    intercept_p_value: float | None
    intercept_confidence_interval: tuple[float | None, float | None]
    rank: int | None = None
    dof: float | None = None
    residual_sd: float | None = None
    fit_r2: float | None = None
    adjusted_r2: float | None = None
    log_likelihood: float | None = None
    terms: TermsIfAny = msgspec.UNSET  # of a shape
    can_roll_back: bool = False
    replayed: CountIfAny = msgspec.UNSET  # after a rebuild


def describe(model: Model, name: str, top: int | None = None) -> Description:
    """With `top`, only that many of the weightiest columns, and of features and their levels."""
    first, shown = int(model.settings.intercept), weightiest(model, top)
    names, fit, effects = _names(model, shown), goodness(model), model.learner.effects()
    columns = np.concatenate([np.arange(first), shown])
    table = estimates(model, columns, fit)
    intercept = Estimates._make(column[0] if first else np.nan for column in table)

    def keyed(column: Floats) -> ByColumn:
        return dict(zip(names, column[first:].tolist(), strict=True))

    bounds = zip(table.lower[first:].tolist(), table.upper[first:].tolist(), strict=True)
    notices = notices_of(model)
    return Description(
        name=name,
        settings=model.settings.model_dump(mode="json"),
        n=model.n,
        columns=model.layout.width - first,
        warming_up=model.learner.warming_up(),
        warnings=[notice.detail for notice in notices],
        notices=notices,
        features=_features(model, top),
        scale=SCALES[model.learner.power()],
        terms=terms_of(model, effects, top) if effects else msgspec.UNSET,
        intercept=float(intercept.value) if first else 0.0,
        coefficients=keyed(table.value),
        std_errors=keyed(table.error),
        t_values=keyed(table.t),
        p_values=keyed(table.p),
        confidence_intervals=dict(zip(names, bounds, strict=True)),
        importances=keyed(_importances(model)[columns]),
        intercept_std_error=float(intercept.error),
        intercept_t_value=float(intercept.t),
        intercept_p_value=float(intercept.p),
        intercept_confidence_interval=(float(intercept.lower), float(intercept.upper)),
        **(fit._asdict() if fit else {}),
    )


def fitted(model: Model, top: int | None) -> dict[str, Any]:
    return coefficients_of(model, weightiest(model, top))


def coefficients_of(model: Model, columns: Indices) -> dict[str, Any]:
    values, names = model.coefficients(), _names(model, columns)
    return {
        "intercept": float(values[0]) if model.settings.intercept else 0.0,
        "coefficients": dict(zip(names, values[columns].tolist(), strict=True)),
    }


def weightiest(model: Model, top: int | None) -> Indices:
    """Column numbers, in order, without the intercept's."""
    first, width = int(model.settings.intercept), model.layout.width
    if top is None or top >= width - first:
        return np.arange(first, width)
    sizes = np.abs(_importances(model) if model.learner.summary() else model.learner.weights())
    return np.sort(np.argpartition(-sizes[first:], top)[:top]) + first


def _names(model: Model, columns: Indices) -> list[str]:
    return distinct([model.layout.labels[column] for column in columns.tolist()])


def distinct(labels: list[str]) -> list[str]:
    """A user's feature may be spelled like a generated column; neither may hide the other."""
    if len(set(labels)) == len(labels):
        return labels
    seen: dict[str, int] = {}
    for index, label in enumerate(labels):
        seen[label] = count = seen.get(label, 0) + 1
        labels[index] = label if count == 1 else f"{label} ({count})"
    return labels


def _importances(model: Model) -> Floats:
    if not (summary := model.learner.summary()):
        return np.broadcast_to(np.nan, model.layout.width)
    spreads = np.linalg.norm(summary.kept.triangle()[model.settings.intercept :], axis=0)
    importances: Floats = model.learner.weights() * spreads[:-1] / (spreads[-1] or 1.0)
    return importances


def _features(model: Model, top: int | None) -> dict[str, Feature]:
    layout, features = model.layout, {}
    for index, name in enumerate(layout.names[:top]):
        levels = layout.levels.get(index)
        features[name] = Feature(
            layout.kinds[name].name.lower(),
            layout.origins[index] if levels is None else None,
            None if levels is None else list(islice(levels, top)),
            layout.history.knots.get(name),
        )
    return features
