"""Signs that a column was misread, or should not have been learned."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any

import numpy as np

from rillfit import limits
from rillfit.design.block import Block
from rillfit.linalg.factor import Factor
from rillfit.model.ends import far_ends
from rillfit.model.model import Model
from rillfit.model.settings import Settings
from rillfit.model.vetting import call_to_ignore
from rillfit.reading.sentinels import MOST_ZEROS, Sentinel, is_apart
from rillfit.reading.values import level_text, shown
from rillfit.reports.leaks import FEWEST_SAMPLES, leaks_in_batch, leaks_in_summary
from rillfit.reports.replies import Notice

FEWEST_FOR_LEVELS = 100  # before that, hours and other ordinary levels seldom repeat either
MOST_NAMED = 5
SEARCHED_SAMPLES = 300  # more find a fainter leak, and slow every look at the model
CROWDED = 0.5  # of the column limit: early enough to act on, and past most ordinary models
SENTINEL_GAP = 0.1  # the least that `is_apart` asks, which spares most columns that test
ID_NAME = re.compile(
    r"(.*[ _.-])?(id|uuid|index|idx|row|rownames|instant)|.*[a-z](?-i:Id|ID)", re.I
)
TIME_NAME = re.compile(r"^[tx]\d*$|time|date|day|week|month|year|step|trend", re.I)
_FIX = 'Rebuild without it: PUT the model with "ignore" and "from".'


def notices_of(model: Model) -> list[Notice]:
    found = growth_notices(model)
    if model.learned < FEWEST_SAMPLES:
        return found
    layout, summary = model.layout, model.learner.summary()
    ids = _unrepeated(model)
    if summary and model.settings.intercept and len(layout.names) > 1:
        ids += _counters(model, summary.whole)
    for name in ids[:MOST_NAMED]:
        cause = f"{shown(name)} looks like an id, which says nothing of new rows."
        found.append(_notice("id_column", cause, _FIX, [name], _without(model.settings, [name])))
    found += _leak_notices(model.settings, leaks_in_summary(model))
    return found + _sentinel_notices(model.settings, islice(_sentinels(model), MOST_NAMED))


def samples_to_search(model: Model) -> int:
    """How many of the newest samples `batch_notices` should see, for want of a summary."""
    searchable = not model.learner.summary() and model.layout.width <= limits.RLS_COLUMNS
    return min(SEARCHED_SAMPLES, model.retained, model.n) if searchable else 0


def batch_notices(settings: Settings, block: Block) -> list[Notice]:
    return _leak_notices(settings, leaks_in_batch(block))


def reading_notices(
    settings: Settings, passed_over: Sequence[str], sentinels: Iterable[Sentinel]
) -> list[Notice]:
    found = _sentinel_notices(settings, sentinels)
    if passed_over:
        named = passed_over
        if len(named) > MOST_NAMED + 1:
            left_out = f"{len(named) - MOST_NAMED:,} more lines"
            named = [*named[: MOST_NAMED - 2], left_out, *named[-2:]]
        found.append(_notice("passed_over", f"Passed over: {', '.join(named)}."))
    return found


def growth_notices(model: Model) -> list[Notice]:
    """Quick enough for any batch, and safe while another thread folds."""
    return _twin_levels(model) + _crowding(model)


def joined_notices(of_model: Sequence[Notice], of_samples: Sequence[Notice]) -> list[Notice]:
    """Both may warn of the same. The model knows leaks better, and the samples their own counts."""
    if any(notice.code == "leak" for notice in of_model):
        of_samples = [notice for notice in of_samples if notice.code != "leak"]
    notices = [*of_model, *of_samples]
    return [*{(notice.code, *notice.columns, notice.value): notice for notice in notices}.values()]


def _notice(
    code: str,
    cause: str,
    way_out: str = "",
    columns: Sequence[str] = (),
    cure: dict[str, Any] | None = None,
) -> Notice:
    return Notice(code, cause, f"{cause} {way_out}".strip(), [*columns], cure=cure)


def _without(settings: Settings, names: list[str]) -> dict[str, Any]:
    return {"ignore": [*settings.ignore, *names]}


def _sentinels(model: Model) -> Iterator[Sentinel]:
    for end in far_ends(model.extent.ends, model.layout, SENTINEL_GAP, times=2):
        common_zero = end.value == 0 and end.times > MOST_ZEROS * end.rows
        if end.inner_rows >= FEWEST_SAMPLES and not common_zero and is_apart(end.value, end.others):
            yield end.feature or model.settings.target, end.value, end.times


def _sentinel_notices(settings: Settings, sentinels: Iterable[Sentinel]) -> list[Notice]:
    way_out = 'If that means "missing", rebuild: PUT the model with "missing_values" and "from".'
    found = []
    for name, value, count in sentinels:
        text = level_text(value) if abs(value) < 1e15 else value
        cause = f"{shown(name)} is {text} in {count:,} rows, far from its other values."
        cure = {"missing_values": [*settings.missing_values, value]}
        notice = _notice("sentinel", cause, way_out, [name], cure)
        notice.value, notice.count = value, count
        found.append(notice)
    return found


def _twin_levels(model: Model) -> list[Notice]:
    return [
        _notice(
            "twin_levels",
            f"{shown(name)} has the levels {shown(one)} and {shown(other)}, which differ only in"
            " case and are kept apart. If they mean the same, spell them alike.",
            columns=[name],
        )
        for name, (one, other) in [*model.known.twin_levels().items()][:MOST_NAMED]
    ]


def _leak_notices(settings: Settings, names: list[str]) -> list[Notice]:
    cause = (
        f"{' with '.join(map(shown, names))} gives the target away. If it is not known when you"
        " predict, the model is less accurate than it looks."
    )
    return [_notice("leak", cause, _FIX, names, _without(settings, names))] if names else []


def _crowding(model: Model) -> list[Notice]:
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
    cause = f"{room} samples are refused. {cause}."
    way_out = f"To rebuild without it, PUT the model with {call_to_ignore(model, feature)}."
    return [_notice("crowded", cause, way_out, [feature], _without(settings, [feature]))]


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
