"""A model's retained samples and its features, listed as users see them."""

from itertools import islice

import numpy as np

from rillfit import limits
from rillfit.arrays import Floats
from rillfit.model.model import Model
from rillfit.model.numbering import Numbering
from rillfit.model.runs import Run
from rillfit.reading.spelling import feature_rows
from rillfit.reports.replies import Features, Sample


def samples_of(runs: list[Run], rejected: Floats, numbering: Numbering) -> list[Sample]:
    samples: list[Sample] = []
    for run in runs:
        block, numbers = run.block, numbering.numbers(run.places).tolist()
        columns = block.targets, block.weights_or_ones(), np.isin(run.places, rejected)
        lists, ids = (column.tolist() for column in columns), run.ids or [""] * block.rows
        samples += map(Sample, numbers, feature_rows(block), *lists, ids)
    return samples


def features_of(model: Model) -> Features:
    """All of them, unless the model is too wide for least squares."""
    layout, room, found = model.layout, limits.RLS_COLUMNS, dict[str, list[str] | None]()
    for index, name in enumerate(layout.names[: limits.RLS_COLUMNS]):
        levels = layout.levels.get(index)
        found[name] = listed = None if levels is None else [*islice(levels, room)]
        room -= len(listed or ())
    return Features(found, len(layout.names))
