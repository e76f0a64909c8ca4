"""Trying other settings on a model's newest samples, off the loop."""

import asyncio

from rillfit.errors import Conflict
from rillfit.reports.comparison import Changes, compared, samples_to_compare
from rillfit.reports.replies import Comparison
from rillfit.service.lanes import Lanes
from rillfit.service.once import rereading
from rillfit.service.viewing import newest_runs


@rereading
async def compare(lanes: Lanes, name: str, candidates: list[Changes] | None) -> Comparison:
    async with lanes.job(name):
        model, _, cursor = await lanes.copy(name)
        for changes in candidates or ():
            model.settings.changed(changes)  # refuses bad ones before any work
        if not (runs := await newest_runs(lanes, name, cursor, samples_to_compare(model))):
            raise Conflict(
                "The model retains no samples, so there is nothing to replay.", "nothing_retained"
            )
        return await asyncio.to_thread(compared, model, runs, candidates)
