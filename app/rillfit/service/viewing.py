"""Looking at models: their list, their fit, their accuracy and their samples."""

import time
from functools import partial
from typing import Any

from rillfit import limits
from rillfit.formats.records import runs_of
from rillfit.model.model import Model
from rillfit.model.retained import Run
from rillfit.reports import description, listing
from rillfit.reports.description import Description
from rillfit.reports.listing import PLOTTED_SAMPLES
from rillfit.reports.metrics import metrics as full_metrics
from rillfit.reports.notices import samples_to_search
from rillfit.reports.replies import ModelPage, Plot, SamplePage
from rillfit.reports.warnings import batch_warnings
from rillfit.service.lanes import Lanes
from rillfit.service.offloading import computed
from rillfit.store.log import Cursor

PAGE_BYTES = 8 * limits.MIB


async def list_models(lanes: Lanes, search: str, offset: int, limit: int) -> ModelPage:
    names, total = await lanes.catalogue.page(search, offset, limit)
    found = await lanes.summaries.briefs(names)
    return ModelPage(found, total - len(names) + len(found), offset, limit)


async def describe(lanes: Lanes, name: str, top: int | None = None) -> Description:
    def look(model: Model) -> tuple[Description, int]:
        return description.describe(model, name, top), samples_to_search(model)

    (described, count), cursor, _ = await lanes.view(name, look, top or 0)
    if runs := await newest_runs(lanes, name, cursor, count) if count else []:
        block = max((run.block for run in runs), key=lambda block: block.rows)
        described.warnings += await computed(
            (len(block.values),), batch_warnings, block, described.warnings
        )
    described.can_roll_back = await lanes.log(name).can_roll_back()
    return described


async def metrics(lanes: Lanes, name: str) -> dict[str, Any]:
    return (await lanes.view(name, partial(full_metrics, now=time.time()))).value


async def read_runs(lanes: Lanes, name: str, cursor: Cursor, first: int, last: int) -> list[Run]:
    entries = await lanes.log(name).entries(first, last, cursor) if first <= last else []
    return await computed(
        (len(entries), sum(len(data) for _, data in entries)), runs_of, entries, first, last
    )


async def newest_runs(lanes: Lanes, name: str, cursor: Cursor, count: int) -> list[Run]:
    return await read_runs(lanes, name, cursor, cursor.n - count + 1, cursor.n)


async def samples(lanes: Lanes, name: str, offset: int, limit: int) -> SamplePage:
    """A page of very wide samples is cut short, as its `limit` then shows."""

    def look(model: Model) -> tuple[int, float, Any]:
        return model.retained, model.row_bytes, model.rejections.numbers

    (retained, row_bytes, rejected), cursor, _ = await lanes.view(name, look)
    limit = max(min(limit, int(PAGE_BYTES / max(row_bytes, 1.0))), 1)
    first = max(cursor.n - retained, 0) + 1
    # The log may hold fewer than `retain` asks: after that was raised, or after an import.
    oldest = await lanes.log(name).entries(first, first, cursor)
    held = runs_of(oldest, first, cursor.n)
    first = held[0].first if held else cursor.n + 1
    runs = await read_runs(
        lanes, name, cursor, first + offset, min(first + offset + limit - 1, cursor.n)
    )
    page = await computed((limit, int(row_bytes)), listing.samples_of, runs, rejected)
    return SamplePage(page, cursor.n - first + 1, offset, limit)


async def plot(lanes: Lanes, name: str, feature: str | None) -> Plot:
    count, cursor, _ = await lanes.view(name, lambda model: min(model.retained, PLOTTED_SAMPLES))
    runs = await newest_runs(lanes, name, cursor, count)
    return (await lanes.view(name, lambda model: listing.plot(model, runs, feature), count)).value
