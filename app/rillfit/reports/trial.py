"""Whether a fit that is being previewed would do better than the current one."""

import numpy as np

from rillfit.arrays import Indices
from rillfit.model.model import Model
from rillfit.model.retrial import retry
from rillfit.model.runs import Run
from rillfit.reports.description import distinct, weightiest
from rillfit.reports.evidence import current_rows
from rillfit.reports.listing import plot
from rillfit.reports.metrics import standing
from rillfit.reports.replies import Standing, Trial


def trial(current: Model, preview: Model, runs: list[Run], top: int | None, name: str) -> Trial:
    """Both models are copies. `name` is the feature to plot, or empty for the main one."""
    columns = np.union1d(weightiest(current, top), weightiest(preview, top))
    before = _standing(current, runs, columns, name or None)
    after = _standing(preview, runs, columns, before.plot.feature)
    return Trial(len(current_rows(preview)), before, after)


def _standing(model: Model, runs: list[Run], columns: Indices, feature: str | None) -> Standing:
    retry(model, runs)
    rows, coefficients = current_rows(model), model.coefficients()
    names = distinct([model.layout.labels[column] for column in columns.tolist()])
    return Standing(
        mae=float(np.abs(rows["actual"] - rows["prediction"]).mean()) if len(rows) else None,
        intercept=float(coefficients[0]) if model.settings.intercept else 0.0,
        coefficients=dict(zip(names, coefficients[columns].tolist(), strict=True)),
        plot=plot(model, runs, feature),
        **standing(model),
    )
