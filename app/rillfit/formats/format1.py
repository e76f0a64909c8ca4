"""Format 1, whose snapshots held the arrays of memory, with a meaning for each row number.

Nothing here may import the present layouts: each function gives version 2 of its part for good.
"""

from collections.abc import Iterable, Mapping
from typing import Annotated, Any

import msgspec
import numpy as np
from scipy import sparse

from rillfit.arrays import Floats
from rillfit.formats.codec import MANY_NAMES, Packed, unpacked
from rillfit.model.timeline import Event
from rillfit.state import Arrays

Flat = Annotated[dict[str, float | bool | Packed | None], MANY_NAMES]


class _Rls(msgspec.Struct):
    decay: float
    stack: Packed
    traits: Packed
    ring: Packed
    screen: Flat
    kept: int
    whole: int
    seen: int
    refitted: bool


class _Timeline(msgspec.Struct):
    pace: float
    updated: float
    events: Annotated[list[Event], msgspec.Meta(max_length=50)]
    stride: int
    paths: Packed


class _Snapshot(msgspec.Struct):
    rls: _Rls | None
    sgd: Flat | None
    tracker: Flat | None
    scores: Flat
    timeline: _Timeline
    n: int
    learned: int
    row_bytes: float
    rejected: Packed
    lasso: bool


def split(data: bytes) -> tuple[list[Event], dict[str, tuple[int, Arrays]]]:
    """The events, and version 1 of each part. A learner held its own screen and horizon."""
    old = msgspec.msgpack.decode(data, type=_Snapshot)
    counts = {"n": old.n, "learned": old.learned, "row_bytes": old.row_bytes}
    timeline = msgspec.structs.asdict(old.timeline)
    events = timeline.pop("events")
    parts = {
        "model": _arrays(counts | {"selected": old.lasso}),
        "rejections": _arrays({"numbers": old.rejected, "expired": 0}),
        "timeline": _arrays(timeline),
        "scores": _arrays(old.scores),
        "tracker": _arrays(old.tracker or {}),
    }
    if old.rls:
        learner = parts["rls"] = _arrays(msgspec.structs.asdict(old.rls))
        parts["screen"] = _arrays(old.rls.screen)
        parts["horizon"] = {"ring": learner["ring"], "seen": learner["seen"]}
    else:
        learner = parts["sgd"] = _arrays((old.sgd or {}) | {"learned": old.learned})
        parts["screen"] = _screen_of_sgd(learner)
        ring = learner["ring"][:, : int(learner["width"])]
        parts["horizon"] = {"ring": ring, "seen": learner["state"][0]}
    width = int(learner["width"]) if old.sgd else learner["traits"].shape[-1]
    parts["guard"] = _idle_guard(width, holding=not old.n)
    return events, {kind: (1, arrays) for kind, arrays in parts.items()}


def rls(old: Arrays) -> Arrays:
    """The stack held the live factor first, and under forgetting the unfaded one last."""
    kept, whole = int(old["kept"]), int(old["whole"])
    places = {"live": 0}
    places |= {"kept": kept} if kept else {}
    places |= {"whole": whole} if whole != kept else {}
    places |= {"unfaded": -1} if old["decay"] < 1 else {}
    new = {"seen": old["seen"][None], "refitted": old["refitted"]}
    for name, place in places.items():
        factor = old["stack"][place]
        new |= {f"{name}.upper": factor[:-2, :-4], f"{name}.norms": factor[-2, :-4]}
        new |= _named(f"{name}.tally", "rows count weight log_weight rank", factor[-1, :5])
    active, metric, penalty, peak, lead = old["traits"]
    brought = new["live.upper"].diagonal()[:-1]
    usual = np.minimum(peak, brought / max(new["live.tally.count"].item(), 1.0))
    columns = active, metric, penalty, brought, usual, lead
    return new | _named("columns", "active metric penalty brought usual lead", columns)


def sgd(old: Arrays) -> Arrays:
    """The targets' variance was not kept, so the usual error stands in for it."""
    table, state = old["table"][: int(old["width"])], old["state"]
    _, rows, weight, _, listed, usual_error, _ = state[:7]
    regrets = 0.7 * (state[11:15] - state[11:15].min())
    return {
        "seen": old["learned"],
        "columns.weights": table[:, :4],
        **_named("columns", "count average variance", table[:, 4:7].T),
        **_named("columns", "place muted", table[:, 8:].T),
        **_named("totals", "rows weight usual_error listed", [rows, weight, usual_error, listed]),
        **_named("targets", "count average variance place muted", [0, 0, usual_error**2, 0, 0]),
        "targets.weights": np.zeros(4),
        **_named("mixer", "shares regrets", [state[7:11], regrets]),
    }


def screen(old: Arrays) -> Arrays:
    scale, count, jump, excused = old["state"]
    held = old["held"][: int(count)]
    x = sparse.csr_array(held[:, :-2])
    fields = "accepted surprise average variance strikes log_errors overturned"
    return {
        "review_at": np.asarray(len(old["held"]), float),
        "ages": np.arange(count - 1, -1, -1),
        **_named("noise", "scale jump excused", [scale, jump, excused]),
        **_named("noise", "run bulk bulk_lean shoulders shoulder_lean stretch", np.zeros(6)),
        **_named("columns", fields, old["record"]),
        **_named("held.design", "starts columns values", [x.indptr, x.indices, x.data]),
        **_named("held", "targets weights", held[:, -2:].T),
    }


def horizon(old: Arrays) -> Arrays:
    return {"past.slots": old["ring"], "past.turns": old["seen"][None]}


def tracker(old: Arrays) -> Arrays:
    shares = np.exp(-old["regrets"]) * (old["regrets"] < 12)
    inputs = "centre squares nonzeros precedent inverse_scale muted slow_slope"
    bank = old["states"][:, 0], old["states"][:, 1], old["covariances"]
    return {
        **_named("usual", "count weight noise last_error first_target doubted", old["tallies"]),
        **_named("mixer", "regrets shares", [old["regrets"], shares / shares.sum()]),
        **_named("inputs", inputs, old["moments"]),
        **_named("bank", "coefficients trends covariances", bank),
        **_named("corrections", "slots turns", [old["corrections"], old["oldest"][None]]),
        **_named("lags", "slots turns", [old["lags"], old["oldest"][None]]),
    }


def scores(old: Arrays) -> Arrays:
    """A rejected row was marked by the sign of its half width."""
    totals, past, latest, widths, changes = (
        old[name] for name in ("totals", "past", "latest", "widths", "changes")
    )
    sums = "origin total scored centre variation squared mean_squared last_squared"
    served = "number mean_error last_error actual prediction lower upper rejected"
    middle, reach = latest[:, 4], np.abs(latest[:, 5])
    marked = [*latest[:, :5].T, middle - reach, middle + reach, np.signbit(latest[:, 5])]
    intervals = "errors usual peak previous corrected miss_variance judged"
    by_level = widths[7:].reshape(4, 5)
    block = "rows total squares loud blocks centre spread shift_variance size_variance jolt"
    board = {
        **_named("sums", f"{sums} bucket bucket_rows merges", totals[1:]),
        **_named("sums", "intervals covered", [widths[6], by_level[3]]),
        **_named("past.slots", "target average widths", [past[:, 0], past[:, 1], past[:, 2:]]),
        "past.turns": totals[:1],
        **_named("latest", served, marked),
        **_named("buckets", "number mean_error last_error error judged covered", old["history"].T),
        **_named("intervals", intervals, widths[:7]),
        **_named("intervals", "quantiles debts student_excess covered", by_level),
        **_named("changes", block, changes[:10]),
        **_named("changes", "cusums climbs events", [changes[10:14], changes[14:18], changes[22:]]),
        **_named("changes", "quiet last_fired late_centre late_spread", changes[18:22]),
    }
    return {"offered": old["offered"]} | {f"board.{name}": part for name, part in board.items()}


def _screen_of_sgd(old: Arrays) -> Arrays:
    """SGD screened by its own statistics, from which the screen goes on with no probation."""
    table = old["table"][: int(old["width"])]
    rows, usual_error = old["state"][[1, 5]]
    record = np.zeros((7, len(table)))
    record[[0, 2, 3]] = table[:, 4:7].T
    record[0, : int(old["intercept"])] = rows
    seasoned = rows > 10 and usual_error > 0
    state = np.array([1.25 * usual_error * seasoned, 0, 0, 0])  # a normal SD, from the mean size
    return {"state": state, "record": record, "held": np.zeros((0 if seasoned else 4, 2))}


def _idle_guard(width: int, holding: bool) -> Arrays:
    fields = "count low high precedent"
    return {
        "holding": np.asarray(holding, float),
        **_named("columns", fields, np.zeros((4, min(width, 1_000_001)))),
        **_named("target", fields, np.zeros(4)),
        **_named("held.design", "starts columns values", [np.zeros(1), np.zeros(0), np.zeros(0)]),
        **_named("held", "targets weights", np.zeros((2, 0))),
    }


def _arrays(fields: Mapping[str, Any]) -> Arrays:
    plain = {name: v for name, v in fields.items() if not isinstance(v, dict | None)}
    return {name: unpacked(value) for name, value in plain.items()}


def _named(prefix: str, names: str, values: Iterable[Floats | float]) -> Arrays:
    pairs = zip(names.split(), values, strict=True)
    return {f"{prefix}.{name}": np.asarray(value, float) for name, value in pairs}
