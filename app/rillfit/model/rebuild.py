"""A new model from another's retained samples."""

from itertools import accumulate

import numpy as np

from rillfit.arrays import Floats
from rillfit.design.bases import Spline
from rillfit.design.block import Kind
from rillfit.design.layout import Layout
from rillfit.errors import InvalidInput
from rillfit.model.model import Model
from rillfit.model.replay import replay
from rillfit.model.retained import Run
from rillfit.model.settings import Settings
from rillfit.reading.conform import level_number
from rillfit.reading.values import shown


def rebuilt(source: Model, settings: Settings, runs: list[Run]) -> Model:
    model = Model(settings := _keeping_categories(source.settings, settings))
    for name, spec in settings.features.items():
        if name in source.layout.index and name not in settings.ignore:
            _vet_type(source.layout, name, spec.kind)
            if isinstance(spec, Spline) and (knots := spec.positions(_values(model, runs, name))):
                model.layout.history.knots[name] = knots
    replay(model, runs)
    model.row_bytes = source.row_bytes
    model.timeline.pace = 0.0
    return model


def renumbered(runs: list[Run]) -> list[Run]:
    firsts = accumulate((run.block.rows for run in runs), initial=1)
    return [run._replace(first=first) for run, first in zip(runs, firsts, strict=False)]


def _keeping_categories(before: Settings, settings: Settings) -> Settings:
    """A type stays until another is named, though older samples may hold a category as numbers."""
    kept = {name: spec for name, spec in before.features.items() if spec.kind == Kind.CATEGORY}
    return settings.model_copy(update={"features": kept | settings.features})


def _values(model: Model, runs: list[Run], name: str) -> Floats:
    blocks = (model.conformed(run.block)[0] for run in runs if name in run.block.header.names)
    return np.concatenate([[], *(block.column(block.header.names.index(name)) for block in blocks)])


def _vet_type(layout: Layout, name: str, wanted: Kind) -> None:
    if wanted == Kind.CATEGORY and layout.kinds[name] == Kind.DATE:
        raise InvalidInput(
            f"{shown(name)} is a date, and its text was not kept, so it cannot become a category."
            ' Give it "basis": "calendar".'
        )
    for level in layout.levels.get(layout.index[name], {}) if wanted != Kind.CATEGORY else ():
        if np.isnan(level_number(level)):
            raise InvalidInput(
                f"{shown(name)} cannot become a number: it has the level {shown(level)}."
                " Keep it a category, or ignore it."
            )
