"""Signs that a column was misread, or should not have been learned."""

import re
from collections.abc import Iterable, Sequence

import numpy as np

from rillfit import limits
from rillfit.design.block import Block
from rillfit.linalg.factor import Factor
from rillfit.model.model import Model
from rillfit.model.vetting import call_to_ignore
from rillfit.reading.sentinels import Sentinel
from rillfit.reading.values import level_text, shown
from rillfit.reports.leaks import FEWEST_SAMPLES, leaks_in_batch, leaks_in_summary

FEWEST_FOR_LEVELS = 100  # before that, hours and other ordinary levels seldom repeat either
MOST_NAMED = 5
SEARCHED_SAMPLES = 300  # more find a fainter leak, and slow every look at the model
CROWDED = 0.5  # of the column limit: early enough to act on, and past most ordinary models
ID_NAME = re.compile(
    r"(.*[ _.-])?(id|uuid|index|idx|row|rownames|instant)|.*[a-z](?-i:Id|ID)", re.I
)
TIME_NAME = re.compile(r"^[tx]\d*$|time|date|day|week|month|year|step|trend", re.I)
_FIX = 'Rebuild without it: PUT the model with "ignore" and "from".'
_LEAK = (
    "gives the target away. If it is not known when you predict, the model is less accurate than"
    f" it looks. {_FIX}"
)


def warnings_of(model: Model) -> list[str]:
    found = growth_warnings(model)
    if model.learned < FEWEST_SAMPLES:
        return found
    layout, summary = model.layout, model.learner.summary()
    ids = _unrepeated(model)
    if summary and model.settings.intercept and len(layout.names) > 1:
        ids += _counters(model, summary.whole)
    found += [
        f"{shown(feature)} looks like an id, which says nothing of new rows. {_FIX}"
        for feature in ids[:MOST_NAMED]
    ]
    return found + _leak_warnings(leaks_in_summary(model))


def samples_to_search(model: Model) -> int:
    """How many of the newest samples `batch_warnings` should see, for want of a summary."""
    searchable = not model.learner.summary() and model.layout.width <= limits.RLS_COLUMNS
    return min(SEARCHED_SAMPLES, model.retained, model.n) if searchable else 0


def batch_warnings(block: Block, given: Sequence[str]) -> list[str]:
    """What the samples show that the model's own warnings, which are `given`, could not."""
    if any(warning.endswith(_LEAK) for warning in given):
        return []
    return _leak_warnings(leaks_in_batch(block))


def reading_warnings(passed_over: Sequence[str], sentinels: Iterable[Sentinel]) -> list[str]:
    found = [
        f"{shown(name)} is {level_text(value) if abs(value) < 1e15 else value} in {count:,} rows,"
        ' far from its other values. If that means "missing", rebuild: PUT the model with'
        ' "missing_values" and "from".'
        for name, value, count in sentinels
    ]
    if passed_over:
        named = passed_over
        if len(named) > MOST_NAMED + 1:
            left_out = f"{len(named) - MOST_NAMED:,} more lines"
            named = [*named[: MOST_NAMED - 2], left_out, *named[-2:]]
        found.append(f"Passed over: {', '.join(named)}.")
    return found


def growth_warnings(model: Model) -> list[str]:
    """Quick enough for any batch, and safe while another thread folds."""
    return _twin_levels(model) + _crowding(model)


def _twin_levels(model: Model) -> list[str]:
    return [
        f"{shown(name)} has the levels {shown(one)} and {shown(other)}, which differ only in case"
        " and are kept apart. If they mean the same, spell them alike."
        for name, (one, other) in [*model.known.twin_levels().items()][:MOST_NAMED]
    ]


def _leak_warnings(names: list[str]) -> list[str]:
    return [f"{' with '.join(map(shown, names))} {_LEAK}"] if names else []


def _crowding(model: Model) -> list[str]:
    """Only levels and late features go on adding columns."""
    layout, settings = model.layout, model.settings
    columns, limit = layout.width - settings.intercept, settings.column_limit
    if columns < CROWDED * limit:
        return []
    room = f"The model has {columns:,} columns of the {limit:,} that it may have, past which"
    widest = max([*layout.levels], key=lambda feature: len(layout.levels[feature]), default=None)
    late = [feature for feature, (_, is_late) in [*layout.flags.items()] if is_late]
    if widest is not None and len(layout.levels[widest]) > max(len(late), columns // 20):
        feature = layout.names[widest]
        cause = f"{shown(feature)} adds one for each new level"
    elif len(late) > columns // 20:
        feature = layout.names[late[-1]]
        cause = f"New features, such as {shown(feature)}, keep adding more"
    else:
        return []
    body = call_to_ignore(model, feature)
    return [
        f"{room} samples are refused. {cause}. To rebuild without it, PUT the model with {body}."
    ]


def _unrepeated(model: Model) -> list[str]:
    """Categories that have a new level in most rows."""
    layout, rows = model.layout, model.learned
    names = [layout.names[key] for key, levels in layout.levels.items() if len(levels) > 0.7 * rows]
    return [name for name in names if rows >= FEWEST_FOR_LEVELS or ID_NAME.fullmatch(name)]


def _counters(model: Model, whole: Factor) -> list[str]:
    """Numbers named like an id, or that count the rows and do not say that they mean time."""
    layout, rows = model.layout, whole.tally.rows
    counting = np.abs(np.abs(whole.upper[0, :-1]) - (rows - 1) / 2) < 1e-9 * rows
    return [
        name
        for name, column in zip(layout.names, layout.own_column, strict=True)
        if column > 0
        and (ID_NAME.fullmatch(name) or (counting[column] and not TIME_NAME.search(name)))
    ]
