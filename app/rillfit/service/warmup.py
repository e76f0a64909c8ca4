"""Compile every kernel, or load it from the cache, so that no request waits for one."""

import numpy as np

from rillfit.arrays import stacked
from rillfit.design.block import NO_FLOATS
from rillfit.fits.registry import FITS
from rillfit.learners.registry import LEARNERS
from rillfit.learners.stepwise import Stepwise
from rillfit.model.fold import fold
from rillfit.model.forecast import Ask, forecast
from rillfit.model.model import Model
from rillfit.model.records import Observation
from rillfit.model.refit import refit
from rillfit.model.runs import Run
from rillfit.model.settings import Settings
from rillfit.reading.readers import read_records
from rillfit.reading.sentinels import suspected
from rillfit.reports.description import describe
from rillfit.scoring.bounds import NO_PLACES


def warm_up() -> None:
    noise = np.random.default_rng(0).normal(size=(60, 2)).tolist()
    with_levels: list[object] = [
        {"a": a, "c": "uv"[a > 0], "t": f"2020-01-01T00:{minute:02}", "y": a + e}
        for minute, (a, e) in enumerate(noise)
    ]
    _learned(Settings(time="t", window="1h", transform="auto"), with_levels)
    _learned(Settings(time="t", half_life="auto"), with_levels)
    _learned(
        Settings(shape="auto", half_life="auto"), [*with_levels, {"a": 0, "c": "rare", "y": 0}]
    )
    _learned(Settings(by="c"), with_levels)
    for name, learner in LEARNERS.items():
        robust = issubclass(learner, Stepwise)
        _learned(Settings(learner=name, half_life=50), with_levels)
        _learned(Settings(learner=name, half_life="auto", horizon=2, robust=robust), with_levels)
    for fit in FITS.values():
        for options in fit.warm_up:
            model, run = _learned(Settings(), [{"a": a, "y": a + e / 50} for a, e in noise])
            refit(model, fit.model_validate(options), [run])


def _learned(settings: Settings, rows: list[object]) -> tuple[Model, Run]:
    model = Model(settings)
    batch = read_records(rows, model.reading(learning=True))
    suspected(batch.block, settings.target)
    fold(model, Observation(batch.block, 0.0), 0)
    forecast(model, batch, Ask(quantile=0.9))
    model.scores.place(stacked([]), NO_FLOATS, NO_PLACES)
    describe(model, "")
    return model, Run(1, batch.block, 0.0)
