"""Requests of one row, which join their lane's next round as they are, and need no task.

Each `queue_` function gives None for a request that must be served in the general way.
"""

from asyncio import Future
from typing import Any

from rillfit import limits
from rillfit.api.messages import (
    REPEATED,
    Answer,
    Call,
    json_answer,
    small_claim,
    to_json,
)
from rillfit.api.query_strings import plain_fields
from rillfit.api.streaming_options import QUERY_OPTIONS, row_options
from rillfit.api.telemetry import TALLY
from rillfit.model.forecast import Ask
from rillfit.reading.objects.documents import parse_json
from rillfit.service.lanes import Lanes
from rillfit.service.learning import observe_one
from rillfit.service.predicting import predict_one
from rillfit.service.reads import Reply
from rillfit.service.writes import Written

JSON_TYPES = frozenset({b"", b"application/json", b"application/x-www-form-urlencoded"})
NOT_PLAIN_FEATURES = {*QUERY_OPTIONS, "x"}  # which may list a whole row
USUAL = Ask()


def queue_sample(call: Call, lanes: Lanes) -> Future[Written] | None:
    if not call.may_write or (record := _record(call)) is None:
        return None
    return observe_one(lanes, call.name, record, small_claim(call.headers, b"", call.body))


def queue_body(call: Call, lanes: Lanes) -> Future[Reply] | None:
    record = _record(call)
    return None if record is None else predict_one(lanes, call.name, USUAL, record)


def queue_query(call: Call, lanes: Lanes) -> Future[Reply] | None:
    if (row := plain_fields(call.query)) and row.keys().isdisjoint(NOT_PLAIN_FEATURES):
        return predict_one(lanes, call.name, USUAL, {"x": row})
    options, pairs = row_options(call.query)
    if options.explain or options.decimal or options.date_format:
        return None
    return predict_one(lanes, call.name, options.ask, pairs=pairs)


def row_answer(outcome: Written | Reply) -> Answer:
    if not isinstance(outcome, Written):
        return json_answer(to_json(outcome))
    return stored(outcome, to_json({"n": outcome.n, "prediction": float(outcome.predictions[0])}))


def stored(written: Written, body: bytes) -> Answer:
    if written.repeated:
        return json_answer(body, headers=REPEATED)
    TALLY.samples += len(written.predictions)
    return json_answer(body)


def _record(call: Call) -> dict[str, Any] | None:
    """One JSON object without an id or options, which can be typed along with others that wait."""
    if call.query or len(call.body) > limits.SMALL_BODY_BYTES or call.body[:1] != b"{":
        return None
    if call.headers.get(b"content-type", b"").partition(b";")[0] not in JSON_TYPES:
        return None
    record = parse_json(call.body)
    return record if isinstance(record, dict) and "id" not in record else None
