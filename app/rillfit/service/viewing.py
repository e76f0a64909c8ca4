"""Looking at models: their list, their fit, their accuracy and their samples."""

import time
from collections import Counter
from collections.abc import Collection
from typing import Any

from rillfit import limits
from rillfit.formats.records import runs_of
from rillfit.model.model import Model
from rillfit.model.numbering import Numbering
from rillfit.model.runs import Run
from rillfit.model.settings import Settings
from rillfit.reports import description, listing, plots
from rillfit.reports.description import Description
from rillfit.reports.metrics import metrics as full_metrics
from rillfit.reports.notices import batch_notices, joined_notices, samples_to_search
from rillfit.reports.plots import PLOTTED_SAMPLES
from rillfit.reports.replies import Brief, Features, ModelPage, Plot, SamplePage, Status
from rillfit.service.lanes import Lanes
from rillfit.service.offloading import computed
from rillfit.service.once import rereading
from rillfit.service.ranking import FRESH_MODELS, ORDERS, Order, Rank, in_natural_order
from rillfit.store.cursor import Cursor

PAGE_BYTES = 8 * limits.MIB


async def list_models(
    lanes: Lanes,
    search: str,
    offset: int,
    limit: int,
    order: Order = "name",
    statuses: Collection[str] = (),
) -> ModelPage:
    names = await _names(lanes, search)
    if order != "name" or statuses:
        ranks = await lanes.summaries.survey.ranks(names)
        names = await computed((len(ranks),), _ordered, ranks, order, statuses)
    shown = names[offset : offset + limit]
    found = await lanes.summaries.briefs(shown)
    return ModelPage(found, len(names) - len(shown) + len(found), offset, limit)


async def worst_models(lanes: Lanes, count: int) -> tuple[list[Brief], Counter[Status]]:
    """Also how many models have each status."""
    ranks = await lanes.summaries.survey.ranks(await _names(lanes, ""))
    names = await computed((len(ranks),), _ordered, ranks, "verdict", ())
    return await lanes.summaries.briefs(names[:count]), Counter(rank.status for rank in ranks)


async def _names(lanes: Lanes, search: str) -> list[str]:
    names = await lanes.catalogue.names(search)
    return await computed(
        (len(names),), in_natural_order, tuple(names), erratic=len(names) > FRESH_MODELS
    )


def _ordered(ranks: list[Rank], order: Order, statuses: Collection[str]) -> list[str]:
    wanted = (rank for rank in ranks if not statuses or rank.status in statuses)
    return [rank.name for rank in sorted(wanted, key=ORDERS[order])]


@rereading
async def describe(lanes: Lanes, name: str, top: int | None = None) -> Description:
    def look(model: Model) -> tuple[Description, Settings, int]:
        return description.describe(model, name, top), model.settings, samples_to_search(model)

    (described, settings, count), cursor, _ = await lanes.view(name, look, top or 0)
    if runs := await newest_runs(lanes, name, cursor, count) if count else []:
        block = max((run.block for run in runs), key=lambda block: block.rows)
        found = await computed((len(block.values),), batch_notices, settings, block)
        described.notices = joined_notices(described.notices, found)
        described.warnings = [notice.detail for notice in described.notices]
    described.can_roll_back = await lanes.log(name).can_roll_back()
    return described


async def metrics(lanes: Lanes, name: str) -> dict[str, Any]:
    return (await lanes.view(name, lambda model: full_metrics(model, time.time()), 0)).value


async def features(lanes: Lanes, name: str) -> Features:
    return (await lanes.view(name, listing.features_of, 0)).value


async def read_runs(lanes: Lanes, name: str, cursor: Cursor, first: int, last: int) -> list[Run]:
    entries = await lanes.log(name).entries(first, last, cursor) if first <= last else []
    return await computed(
        (len(entries), sum(len(data) for _, data in entries)), runs_of, entries, first, last
    )


async def newest_runs(lanes: Lanes, name: str, cursor: Cursor, count: int) -> list[Run]:
    return await read_runs(lanes, name, cursor, cursor.n - count + 1, cursor.n)


@rereading
async def samples(lanes: Lanes, name: str, offset: int, limit: int) -> SamplePage:
    """A page of very wide samples is cut short, as its `limit` then shows."""

    def look(model: Model) -> tuple[int, float, Any, Numbering]:
        return model.retained, model.row_bytes, model.rejections.numbers, model.numbering

    (retained, row_bytes, rejected, numbering), cursor, _ = await lanes.view(name, look)
    limit = max(min(limit, int(PAGE_BYTES / max(row_bytes, 1.0))), 1)
    first = max(cursor.n - retained, 0) + 1
    # The log may hold fewer than `retain` asks: after that was raised, or after an import.
    oldest = await lanes.log(name).entries(first, first, cursor)
    held = runs_of(oldest, first, cursor.n)
    first = held[0].first if held else cursor.n + 1
    runs = await read_runs(
        lanes, name, cursor, first + offset, min(first + offset + limit - 1, cursor.n)
    )
    page = await computed((limit, int(row_bytes)), listing.samples_of, runs, rejected, numbering)
    return SamplePage(page, cursor.n - first + 1, offset, limit)


@rereading
async def plot(lanes: Lanes, name: str, feature: str | None) -> Plot:
    count, cursor, _ = await lanes.view(name, lambda model: min(model.retained, PLOTTED_SAMPLES))
    runs = await newest_runs(lanes, name, cursor, count)
    return (await lanes.view(name, lambda model: plots.plot(model, runs, feature), count)).value
