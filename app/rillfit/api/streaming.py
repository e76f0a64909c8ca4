"""/observe and /predict. They are served in front of the router, which would halve their rate."""

import numpy as np

from rillfit.api import lone
from rillfit.api.access import READ_ONLY
from rillfit.api.messages import (
    Answer,
    Call,
    Endpoint,
    claim_of,
    json_answer,
    to_json,
)
from rillfit.api.streaming_options import (
    TableOptions,
    observe_options,
    predict_options,
    row_options,
)
from rillfit.errors import Forbidden
from rillfit.reading.continuing import next_piece
from rillfit.service import learning, predicting
from rillfit.service.lanes import Lanes
from rillfit.service.offloading import computed
from rillfit.service.uploads import Upload


async def observe(call: Call, lanes: Lanes) -> Answer:
    if not call.may_write:
        raise Forbidden(READ_ONLY)
    claim = await claim_of(call.headers, call.query, call.body)
    options = observe_options(call.query)
    upload = _upload(call, options)._replace(
        piece=options.piece, unremembered=options.unremembered()
    )
    batch, written, findings, unknown = await learning.observe(
        lanes, call.name, upload, claim, options.skip_unknown
    )
    if batch.single:
        return lone.row_answer(written)
    reply: dict[str, object] = {
        "n": written.n,
        "accepted": batch.block.rows,
        "skipped": len(batch.skipped),
        "warnings": written.warnings,
        "notices": written.notices,
    }
    if options.skip_unknown:
        reply["unknown"] = unknown
    if options.skipped_rows:
        reply["skipped_rows"] = [findings.rows + place + 1 for place in batch.skipped]
    if options.piece:
        reply["next_piece"] = next_piece(findings, batch)
        reply["head_lines"] = findings.shape.head_lines if findings.shape else 0
    if not options.predictions:
        return lone.stored(written, to_json(reply))
    places = np.array(batch.skipped, int) - np.arange(len(batch.skipped))
    reply["predictions"] = np.insert(written.predictions, places, np.nan)
    return lone.stored(written, await computed((batch.block.rows,), to_json, reply))


async def predict_query(call: Call, lanes: Lanes) -> Answer:
    options, pairs = row_options(call.query)
    upload = _upload(call, options)
    reply = await predicting.predict(lanes, call.name, upload, options.ask, options.explain, pairs)
    return lone.row_answer(reply)


async def predict_body(call: Call, lanes: Lanes) -> Answer:
    options = predict_options(call.query)
    upload = _upload(call, options)
    reply = await predicting.predict(
        lanes, call.name, upload, options.ask, options.explain, may_remember=call.may_write
    )
    return json_answer(await computed((3 * len(reply.get("predictions", ())),), to_json, reply))


ENDPOINTS = {
    ("POST", "observe"): Endpoint(lone.queue_sample, observe),
    ("GET", "predict"): Endpoint(lone.queue_query, predict_query),
    ("POST", "predict"): Endpoint(lone.queue_body, predict_body),
}


def _upload(call: Call, options: TableOptions) -> Upload:
    content_type = call.headers.get(b"content-type", b"").decode("latin-1")
    layout = options.names(), options.header
    return Upload(call.body, content_type, options.stated(), options.decimal, *layout)
