"""/observe and /predict. They are served in front of the router, which would halve their rate."""

from functools import lru_cache
from typing import Any

import numpy as np
from pydantic import TypeAdapter

from rillfit import limits
from rillfit.api.access import READ_ONLY
from rillfit.api.messages import (
    REPEATED,
    Answer,
    Call,
    Handler,
    claim_of,
    json_answer,
    plain_fields,
    query_pairs,
    to_json,
)
from rillfit.api.streaming_options import (
    ObserveOptions,
    PredictOptions,
    TableOptions,
)
from rillfit.api.telemetry import TALLY
from rillfit.errors import Forbidden
from rillfit.model.forecast import Ask
from rillfit.model.validation import from_text
from rillfit.reading.continuing import next_piece
from rillfit.reading.readers import parse_json
from rillfit.reading.reading import NewUnit
from rillfit.service import learning, predicting
from rillfit.service.lanes import Lanes
from rillfit.service.offloading import computed
from rillfit.service.uploads import Upload
from rillfit.service.writes import Written

JSON_TYPES = frozenset({b"", b"application/json", b"application/x-www-form-urlencoded"})
QUERY_OPTIONS = {
    "_level": "_level",
    "_quantile": "_quantile",
    "_explain": "_explain",
    "_decimal": "decimal",
    "_date_format": "date_format",
}
NOT_PLAIN_FEATURES = {*QUERY_OPTIONS, "x"}  # which may list a whole row

_observe_options = TypeAdapter(ObserveOptions)
_predict_options = TypeAdapter(PredictOptions)
_USUAL = Ask()


async def observe(call: Call, lanes: Lanes) -> Answer:
    if not call.may_write:
        raise Forbidden(READ_ONLY)
    keyed = b"idempotency-key" in call.headers
    claim = await claim_of(call.headers, call.query, call.body) if keyed else None
    if not call.query and (record := _lone_record(call)) is not None:
        try:
            written = await learning.observe_one(lanes, call.name, record, claim)
            return _stored(
                written, to_json({"n": written.n, "prediction": float(written.predictions[0])})
            )
        except NewUnit:
            pass  # the general way can change the settings too
    options = from_text(_observe_options, _options(query_pairs(call.query)))
    upload = _upload(call, options)._replace(
        piece=options.piece, unremembered=options.unremembered()
    )
    batch, written, findings, unknown = await learning.observe(
        lanes, call.name, upload, claim, options.skip_unknown
    )
    reply: dict[str, object] = {"n": written.n}
    if batch.single:
        return _stored(written, to_json(reply | {"prediction": float(written.predictions[0])}))
    reply |= {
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
        return _stored(written, to_json(reply))
    places = np.array(batch.skipped, int) - np.arange(len(batch.skipped))
    reply["predictions"] = np.insert(written.predictions, places, np.nan)
    return _stored(written, await computed((batch.block.rows,), to_json, reply))


async def predict_query(call: Call, lanes: Lanes) -> Answer:
    if (row := plain_fields(call.query)) and row.keys().isdisjoint(NOT_PLAIN_FEATURES):
        reply = await predicting.predict_one(lanes, call.name, _USUAL, {"x": row})
        return json_answer(to_json(reply))
    given = query_pairs(call.query)
    options = _row_options(*[pair for pair in given if pair[0] in QUERY_OPTIONS])
    pairs = [pair for pair in given if pair[0] not in QUERY_OPTIONS]
    if options.explain or options.decimal or options.date_format:
        upload, ask = _upload(call, options), options.ask
        reply = await predicting.predict(lanes, call.name, upload, ask, options.explain, pairs)
    else:
        reply = await predicting.predict_one(lanes, call.name, options.ask, pairs=pairs)
    return json_answer(to_json(reply))


async def predict_body(call: Call, lanes: Lanes) -> Answer:
    if not call.query and (record := _lone_record(call)) is not None:
        return json_answer(to_json(await predicting.predict_one(lanes, call.name, _USUAL, record)))
    options = from_text(_predict_options, _options(query_pairs(call.query)))
    upload = _upload(call, options)
    reply = await predicting.predict(
        lanes, call.name, upload, options.ask, options.explain, may_remember=call.may_write
    )
    return json_answer(await computed((3 * len(reply.get("predictions", ())),), to_json, reply))


HANDLERS: dict[tuple[str, str], Handler] = {
    ("POST", "observe"): observe,
    ("GET", "predict"): predict_query,
    ("POST", "predict"): predict_body,
}


def _lone_record(call: Call) -> dict[str, Any] | None:
    """One JSON object without an id, which can be typed along with others that wait."""
    small = len(call.body) <= limits.SMALL_BODY_BYTES and call.body[:1] == b"{"
    if small and call.headers.get(b"content-type", b"").partition(b";")[0] in JSON_TYPES:
        record = parse_json(call.body)
        if isinstance(record, dict) and "id" not in record:
            return record
    return None


@lru_cache(maxsize=64)
def _row_options(*pairs: tuple[str, str]) -> PredictOptions:
    return from_text(_predict_options, {QUERY_OPTIONS[key]: value for key, value in pairs})


def _upload(call: Call, options: TableOptions) -> Upload:
    content_type = call.headers.get(b"content-type", b"").decode("latin-1")
    layout = options.names(), options.header
    return Upload(call.body, content_type, options.stated(), options.decimal, *layout)


def _options(pairs: list[tuple[str, str]]) -> dict[str, str]:
    ignored = ",".join(value for key, value in pairs if key == "ignore")
    return dict(pairs) | {"ignore": ignored}


def _stored(written: Written, body: bytes) -> Answer:
    if written.repeated:
        return json_answer(body, headers=REPEATED)
    TALLY.samples += len(written.predictions)
    return json_answer(body)
