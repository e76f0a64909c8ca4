"""Small runs that reach the kernels, so that those are compiled or loaded before they are needed.

A rehearsal's name is one of `NAMED`, or else settings in JSON.
"""

from collections.abc import Callable
from functools import lru_cache

import numpy as np

from rillfit.arrays import NO_FLOATS, Floats, stacked
from rillfit.design.expand import expand
from rillfit.design.layout import ColumnFacts
from rillfit.fits.registry import FITS
from rillfit.learners.protocol import NO_TRAIL, Learner, Options
from rillfit.learners.registry import LEARNERS
from rillfit.learners.rows import Examples
from rillfit.learners.stepwise import Stepwise
from rillfit.model.fold import fold
from rillfit.model.forecast import Ask, forecast
from rillfit.model.model import Model
from rillfit.model.records import Observation
from rillfit.model.refit import refit
from rillfit.model.runs import Run
from rillfit.model.settings import Settings
from rillfit.reading.quick.uniform import FEWEST_BYTES
from rillfit.reading.readers import read_body, read_records
from rillfit.reading.sentinels import suspected
from rillfit.reports.description import describe
from rillfit.scoring.bounds import NO_PLACES
from rillfit.scoring.outcome import Outcome
from rillfit.state import Records

YOUNG_ROWS = 3
_NOISE = np.random.default_rng(0).normal(size=(60, 2)).tolist()
_LINE: list[object] = [{"a": a, "y": a + noise / 50} for a, noise in _NOISE]
_MIXED: list[object] = [
    *(
        {"a": a, "c": "uv"[a > 0], "t": f"2020-01-01T00:{minute:02}", "y": a + noise}
        for minute, (a, noise) in enumerate(_NOISE)
    ),
    {"a": 0, "c": "rare", "t": "2020-01-01T01:00", "y": 0},
]


def rehearse(name: str) -> None:
    if name in NAMED:
        NAMED[name]()
    else:
        _use(Model(Settings.model_validate_json(name)), _MIXED)


def rehearsal_for(settings: Settings) -> str:
    """It reaches the same kernels. There are few such names, and none holds a user's text."""
    return _name_for(settings.learner, settings.options)


@lru_cache
def _name_for(learner: str, options: Options) -> str:
    half_life = options.half_life and ("auto" if options.half_life == "auto" else 50)
    alike = {
        "learner": learner,
        "shape": options.shape,
        "transform": options.transform or ("none" if options.shape == "auto" else None),
        "robust": options.robust,
        "ridge": options.ridge and 1,
        "horizon": min(options.horizon, 2),
        "by": "c" if options.fleet else None,
        "time": "t" if options.timed else None,
        "half_life": "1h" if options.half_span else half_life,
        "window": "1h" if options.window_span else options.window and 50,
    }
    return Settings.model_validate(alike).model_dump_json(exclude_defaults=True)


def _use(model: Model, rows: list[object]) -> Run:
    batch = read_records(rows, model.reading(learning=True))
    suspected(batch.block, model.settings.target)
    for block in batch.block.cut(0, YOUNG_ROWS), batch.block.cut(YOUNG_ROWS, len(rows)):
        fold(model, Observation(block, 0.0), 0)
        forecast(model, batch, Ask(quantile=0.9))
    model.scores.place(stacked([]), NO_FLOATS, NO_PLACES)
    describe(model, "")
    return Run(1, batch.block, 0.0)


def _design_and_learner() -> None:
    model = Model()
    block, binding = model.admitted(read_records(_MIXED, model.reading(learning=True)).block)
    design = expand(model.layout, block, binding, 0, block.rows)
    model.learner.learn(Examples(design, block.targets, block.weights_or_ones()))
    model.learner.predict(design)


class _Idle(Learner):
    """Stands in for a learner, and has no kernel."""

    def grow(self, facts: ColumnFacts) -> None:
        self.width = len(facts.penalised)

    def learn(self, examples: Examples, trail: Floats = NO_TRAIL) -> Records[Outcome]:
        return Outcome.many(len(examples.targets))

    def weights(self) -> Floats:
        return np.zeros(self.width)


def _scoring_and_the_rest() -> None:
    """By the time that the scoring is compiled, the other half has compiled the design."""
    model = Model()
    model.scores.record(1, stacked([]), NO_FLOATS, Outcome.many(0))
    model.learner = _Idle(model.settings.options)
    _use(model, _MIXED)


def _everything() -> None:
    """Those that more users need come first."""
    _use(Model(Settings(ridge=1)), _MIXED)
    read_body(b'[{"x": {"a": 1}}, {"x": {}}]'.rjust(FEWEST_BYTES), "", Model().reading(False))
    for name, learner in LEARNERS.items():
        _use(Model(Settings(learner=name, half_life="auto")), _MIXED)
        _use(Model(Settings(learner=name, half_life=50, horizon=2)), _MIXED)
        _use(Model(Settings(learner=name, robust=issubclass(learner, Stepwise))), _MIXED)
    for fit in FITS.values():
        for options in fit.warm_up:
            run = _use(model := Model(), _LINE)
            refit(model, fit.model_validate(options), [run])
    for settings in (
        Settings(shape="auto", half_life="auto"),
        Settings(by="c"),
        Settings(time="t", half_life="auto"),
        Settings(time="t", window="1h", transform="auto"),
    ):
        _use(Model(settings), _MIXED)


NAMED: dict[str, Callable[[], None]] = {
    "learner": _design_and_learner,
    "rest": _scoring_and_the_rest,
    "everything": _everything,
}
