"""How well a model has predicted: in brief for a list, and in full."""

from typing import Any

from rillfit.model.model import Model
from rillfit.model.timeline import Event
from rillfit.reports.accuracy import error_trend, recent_of, score_report, scored_rows
from rillfit.reports.evidence import current_rows, skill
from rillfit.reports.notices import notices_of
from rillfit.reports.replies import Brief
from rillfit.reports.verdict import verdict


def standing(model: Model) -> dict[str, Any]:
    """Of the fit that is now served."""
    rows = current_rows(model)
    return {"skill": skill(rows), "verdict": verdict(model, rows, notices_of(model))}


def brief(model: Model, name: str, now: float) -> Brief:
    timeline, recent = model.timeline, recent_of(scored_rows(model.scores))
    return Brief(
        name=name,
        n=model.n,
        rate=timeline.rate(now),
        recent_mae=recent["mae"],
        trend=error_trend(model.scores),
        coverage=recent["coverage"],
        drifts=max(timeline.drift_count, len(model.scores.drifts())),
        drifted_at=float(timeline.drifts[-1, 1]) if len(timeline.drifts) else None,
        observed_at=timeline.updated or None,
        **standing(model),
    )


def metrics(model: Model, now: float) -> dict[str, Any]:
    timeline, first = model.timeline, int(model.settings.intercept)
    times = dict(timeline.drifts.tolist())
    drifts = [Event("drift", n, times.get(n)) for n in model.scores.drifts()]
    numbers, *paths = timeline.paths.T.tolist()
    named_paths = dict(zip(model.layout.labels[first : len(paths)], paths[first:], strict=False))
    scores = score_report(model.scores)
    scores["latest"]["n"] = model.numbering.numbers(scores["latest"]["n"]).tolist()
    return {
        "n": model.n,
        "rate": timeline.rate(now),
        "horizon": model.settings.horizon,
        "rejected": len(model.rejections),
        **standing(model),
        **scores,
        "events": sorted(timeline.events + drifts, key=lambda event: event.n),
        "paths": {"n": [int(n) for n in numbers], "coefficients": named_paths},
    }
