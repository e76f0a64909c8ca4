"""The shapes of the busiest replies. All are plain dicts, as the HTTP API gives them."""

from typing import Any, NotRequired

from typing_extensions import TypedDict  # as the server's Pydantic needs, before Python 3.12

Document = dict[str, Any]
Numbers = list[float | None]


class Observed(TypedDict):
    n: int
    prediction: float | None


class ObservedBatch(TypedDict):
    n: int
    accepted: int
    skipped: int
    warnings: list[str]
    notices: list[Document]
    predictions: NotRequired[Numbers]
    unknown: NotRequired[list[str]]
    skipped_rows: NotRequired[list[int]]
    next_piece: NotRequired[str]
    head_lines: NotRequired[int]


class Remarks(TypedDict):
    n: int
    warming_up: NotRequired[bool]
    missing: NotRequired[list[str]]
    unseen: NotRequired[list[str]]
    extrapolated: NotRequired[list[str]]
    stale: NotRequired[bool]


class Predicted(Remarks):
    prediction: float
    lower: float | None
    upper: float | None
    quantile: NotRequired[float | None]
    member_n: NotRequired[int]
    explanation: NotRequired[Document]


class PredictedBatch(Remarks):
    predictions: list[float]
    lower: Numbers
    upper: Numbers
    quantiles: NotRequired[Numbers]
    member_n: NotRequired[list[int]]
    rows: NotRequired[dict[str, dict[str, list[int]]]]


class Receipt(TypedDict):
    n: int
    samples: int
