"""Compile every kernel, or load it from the cache, so that no request waits for one."""

from collections.abc import Sequence

import numpy as np

from rillfit.model import refit_options as options
from rillfit.model.fold import fold
from rillfit.model.forecast import forecast
from rillfit.model.model import Model
from rillfit.model.records import Samples
from rillfit.model.refit import refit
from rillfit.model.retained import Run
from rillfit.model.settings import Settings
from rillfit.reading.readers import read_records
from rillfit.reports.description import describe, metrics


def warm_up() -> None:
    generator = np.random.default_rng(0)
    noise = generator.normal(size=(60, 2)).tolist()
    with_levels = [{"a": a, "c": "uv"[a > 0], "y": a + e} for a, e in noise]
    lines = [{"a": a, "y": a + e / 50} for a, e in noise]
    _exercise(Settings(half_life="auto"), with_levels, options.Lasso(method="lasso"))
    _exercise(Settings(half_life=50, robust=True), with_levels, options.Ransac(threshold=2))
    _exercise(Settings(learner="sgd"), with_levels, options.Ransac())
    _exercise(Settings(), lines, options.Hough(method="hough"))


def _exercise(settings: Settings, rows: Sequence[object], asked: options.RefitOptions) -> None:
    model = Model.blank(settings)
    batch = read_records(rows, model.reading(learning=True))
    fold(model, Samples(batch.block, 0.0), 0)
    forecast(model, batch, 0.95)
    describe(model, "")
    metrics(model, 0.0)
    refit(model, asked, [Run(1, batch.block, 0.0)])
