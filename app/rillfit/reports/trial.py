"""Whether a fit that is being previewed would do better than the current one."""

import numpy as np

from rillfit.arrays import Indices
from rillfit.model.model import Model
from rillfit.model.retrial import retry
from rillfit.model.runs import Run
from rillfit.reports.description import coefficients_of, weightiest
from rillfit.reports.evidence import current_rows
from rillfit.reports.metrics import standing
from rillfit.reports.plots import plot
from rillfit.reports.replies import Standing, Trial


def trial(current: Model, preview: Model, runs: list[Run], top: int | None, name: str) -> Trial:
    """Both models are copies. `name` is the feature to plot, or empty for the main one."""
    columns = np.union1d(weightiest(current, top), weightiest(preview, top))
    before = _standing(current, runs, columns, name or None)
    after = _standing(preview, runs, columns, before.plot.feature)
    return Trial(len(current_rows(preview)), before, after)


def _standing(model: Model, runs: list[Run], columns: Indices, feature: str | None) -> Standing:
    retry(model, runs)
    rows = current_rows(model)
    return Standing(
        mae=float(np.abs(rows["actual"] - rows["prediction"]).mean()) if len(rows) else None,
        plot=plot(model, runs, feature),
        **coefficients_of(model, columns),
        **standing(model),
    )
