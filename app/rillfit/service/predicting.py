"""Predicting: batches, explanations, and rows to remember for late labels."""

from collections.abc import Sequence

from rillfit.errors import Conflict, Forbidden, InvalidInput
from rillfit.model.explanation import explanation
from rillfit.model.forecast import Ask, forecast
from rillfit.model.model import Model
from rillfit.model.pending import Rows, pending_rows
from rillfit.model.vetting import vet_knots
from rillfit.reading.readers import read_query, read_records
from rillfit.reading.reading import Batch
from rillfit.service.lane import not_found
from rillfit.service.lanes import Lanes
from rillfit.service.reads import NO_SAMPLES, Reply, batch_reply, row_replies
from rillfit.service.uploads import Upload
from rillfit.service.writes import Outdated

Pairs = Sequence[tuple[str, str]]


async def predict(
    lanes: Lanes,
    name: str,
    upload: Upload,
    ask: Ask,
    explain: bool,
    pairs: Pairs | None = None,
    may_remember: bool = True,
) -> Reply:
    """Of the upload's body, or else of the pairs of a query string."""

    async def serve(found: Model | None) -> tuple[Reply, Rows]:
        model = found or Model()
        basis, batch = model.settings, await _read(model, upload, pairs)
        if explain and not batch.single:
            raise InvalidInput("_explain is for one row. Send one object, not a batch.")
        if batch.ids and not may_remember:
            raise Forbidden("A row with an id is stored, which the read-only key may not do.")
        if not found:
            if not batch.ids:
                raise not_found(name)
            _reply(model, batch, ask, False)  # a refusal must not leave a model behind
            await lanes.create(name, model)

        def look(live: Model) -> tuple[Reply, Rows]:
            changed = live.settings is not basis and live.settings != basis
            if changed or live.slot_map(batch.block.header).retyped:
                raise Outdated
            return _reply(live, batch, ask, explain)

        size = batch.block.rows + len(batch.block.values)
        (reply, rows), _, stale = await lanes.view(name, look, size, may_be_stale=True)
        return reply | {"stale": True} if stale else reply, rows

    reply, rows = await upload.served(lanes, name, serve)
    if rows and not await lanes.log(name).pending.remember(rows):
        raise not_found(name)
    return reply


async def _read(model: Model, upload: Upload, pairs: Pairs | None) -> Batch:
    settings = upload.settings(model)
    if pairs is None:
        return await upload.read(model, settings, learning=False)
    reading = model.reading(False, settings, upload.decimal)
    batch = read_records([read_query(pairs, reading)], reading)
    batch.single = True
    return batch


def _reply(model: Model, batch: Batch, ask: Ask, explain: bool) -> tuple[Reply, Rows]:
    """The answer, and the rows to remember."""
    if batch.ids:
        vet_knots(model, batch, model.conformed(batch.block)[1])
    elif not model.learned:
        raise Conflict(NO_SAMPLES)
    result = forecast(model, batch, ask)
    if batch.single:
        reply = row_replies(model, result)[0]
        if explain and model.learned:
            reply["explanation"] = explanation(model, batch)
    else:
        reply = batch_reply(model, result)
    return reply, pending_rows(model, batch, result) if batch.ids else {}
