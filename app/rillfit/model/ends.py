"""The lowest and highest value of the target and of each feature, and how far apart each lies.

A table of ends has two for the target, and then two for each feature.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from rillfit.arrays import Floats
from rillfit.compiled import inlined
from rillfit.design.block import Kind
from rillfit.design.layout import Layout
from rillfit.state import Record, Records

TARGET = -1  # in place of a feature's number


class End(Record):
    """The lowest of some values. The highest is kept as the lowest of their negatives."""

    value: float
    count: float
    gap: float  # to the next different value; 0 until there is one
    rows: float


class FarEnd(NamedTuple):
    feature: str | None  # None for the target
    value: float
    times: int
    others: Floats  # the nearest and the farthest of the other values
    rows: int
    inner_rows: int  # at neither end


@inlined
def _take(end: End, value: float, count: float) -> None:
    end.rows += count
    distance = value - end.value
    if distance > end.gap > 0.0:  # as nearly all are, and one test is quicker than those below
        return
    if not end.count or distance < 0.0:
        end.value, end.gap, end.count = value, -distance if end.count else 0.0, count
    elif distance == 0.0:
        end.count += count
    elif distance < end.gap or not end.gap:
        end.gap = distance


@inlined
def take_ends(ends: Records[End], feature: int, value: float) -> None:
    """A feature that the table has no room for is passed over."""
    if 2 * feature + 2 < len(ends) and not np.isnan(value):
        _take(ends[np.uint64(2 * feature + 2)], value, 1.0)  # type: ignore[call-overload]
        _take(ends[np.uint64(2 * feature + 3)], -value, 1.0)  # type: ignore[call-overload]


def merge_ends(ends: Records[End], layout: Layout, others: Records[End], theirs: Layout) -> None:
    features = [TARGET, *(layout.index.get(name, len(ends)) for name in theirs.names)]
    for index in np.flatnonzero(others["count"]).tolist():
        if (place := 2 * features[index // 2] + 2 + index % 2) < len(ends):
            own, other = ends[place], others[index]
            _take(own, other.value, other.count)
            _take(own, other.value + other.gap, 0.0)
            own.rows += other.rows - other.count


def far_ends(ends: Records[End], layout: Layout, gap: float, times: int = 1) -> Iterator[FarEnd]:
    """Numbers seen so many times, and over `gap` times the range of the inner values from it."""
    inner = -(ends["value"] + ends["gap"]).reshape(-1, 2).sum(axis=1).repeat(2)
    found = (ends["gap"] > gap * inner) & (inner > 0) & (ends["count"] >= times)
    for place in np.flatnonzero(found).tolist():
        feature = layout.names[place // 2 - 1] if place > 1 else None
        if feature is None or layout.kinds[feature] is Kind.NUMBER:
            end, opposite, sign = ends[place], ends[place ^ 1], -1 if place % 2 else 1
            yield FarEnd(
                feature,
                value=float(sign * end.value),
                times=int(end.count),
                others=np.array([end.value + end.gap, -opposite.value]) * sign,
                rows=int(end.rows),
                inner_rows=int(end.rows - end.count - opposite.count),
            )
