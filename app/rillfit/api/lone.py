"""Requests of one row, which join their lane's next round as they are, and need no task.

Each `queue_` function says whether it took the request. If not, it is served in the general way.
"""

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
from rillfit.service.futures import FutureLike
from rillfit.service.lanes import Lanes
from rillfit.service.reads import Question, Reply
from rillfit.service.writes import Single, Written

JSON_TYPES = frozenset({b"", b"application/json", b"application/x-www-form-urlencoded"})
NOT_PLAIN_FEATURES = {*QUERY_OPTIONS, "x"}  # which may list a whole row
USUAL = Ask()


def queue_sample(call: Call, lanes: Lanes, future: FutureLike) -> bool:
    if not call.may_write or (record := _record(call)) is None:
        return False
    claim = small_claim(call.headers, b"", call.body)
    lanes[call.name].write(Single(future, claim, record))
    return True


def queue_body(call: Call, lanes: Lanes, future: FutureLike) -> bool:
    if (record := _record(call)) is None:
        return False
    lanes[call.name].read(Question(future, USUAL, record))
    return True


def queue_query(call: Call, lanes: Lanes, future: FutureLike) -> bool:
    if (row := plain_fields(call.query)) and row.keys().isdisjoint(NOT_PLAIN_FEATURES):
        question = Question(future, USUAL, {"x": row})
    else:
        options, pairs = row_options(call.query)
        if options.explain or options.decimal or options.date_format:
            return False
        question = Question(future, options.ask, pairs=pairs)
    lanes[call.name].read(question)
    return True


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
