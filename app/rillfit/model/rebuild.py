"""A new model from another's retained samples."""

import math
from itertools import accumulate

import numpy as np

from rillfit.design.block import Kind
from rillfit.design.layout import Layout
from rillfit.errors import InvalidInput
from rillfit.model.carrying import carried
from rillfit.model.model import Model
from rillfit.model.replay import place_knots, replay
from rillfit.model.runs import Run
from rillfit.model.settings import Settings
from rillfit.reading.conform import level_number
from rillfit.reading.values import shown


def rebuilt(
    source: Model, settings: Settings, runs: list[Run], deadline: float = math.inf
) -> Model:
    return rebuilt_with_runs(source, settings, runs, deadline)[0]


def rebuilt_with_runs(
    source: Model, settings: Settings, runs: list[Run], deadline: float = math.inf
) -> tuple[Model, list[Run]]:
    """Also gives the runs, with what the new model would have served for late labels."""
    model = Model(settings := _keeping_categories(source.settings, settings))
    for name, spec in settings.features.items():
        if name in source.layout.index and name not in settings.ignore:
            _vet_type(source.layout, name, spec.kind)
    place_knots(model, runs)
    runs = replay(model, runs, deadline)
    model.row_bytes = source.row_bytes
    model.timeline.pace = 0.0
    return model, runs


def rebuilt_in_place(
    source: Model, settings: Settings, runs: list[Run], forget_older: bool
) -> tuple[Model, int]:
    """Also gives how many samples were replayed."""
    replayed = rebuilt(source, settings, runs)
    count, model = replayed.learned, carried(source, replayed, runs, forget_older)
    model.n, model.numbering = source.n, source.numbering
    model.timeline.events = source.timeline.events
    return model, count


def renumbered(runs: list[Run]) -> list[Run]:
    firsts = accumulate((run.block.rows for run in runs), initial=1)
    return [
        run.with_asked(run.asked + first - run.first)._replace(first=first, merged=False)
        for run, first in zip(runs, firsts, strict=False)
    ]


def _keeping_categories(before: Settings, settings: Settings) -> Settings:
    """A type stays until another is named, though older samples may hold a category as numbers."""
    kept = {name: spec for name, spec in before.features.items() if spec.kind == Kind.CATEGORY}
    return settings.model_copy(update={"features": kept | settings.features})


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
