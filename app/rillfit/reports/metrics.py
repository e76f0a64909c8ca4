"""How well a model has predicted: in brief for a list, and in full."""

from typing import Any

from rillfit.model.model import Model
from rillfit.model.timeline import Event
from rillfit.reports.accuracy import error_trend, score_report
from rillfit.reports.replies import Brief


def brief(model: Model, name: str, now: float) -> Brief:
    return Brief(name, model.n, model.timeline.rate(now), *error_trend(model.scores))


def metrics(model: Model, now: float) -> dict[str, Any]:
    timeline, first = model.timeline, int(model.settings.intercept)
    drifts = [Event("drift", n) for n in model.scores.drifts()]
    numbers, *paths = timeline.paths.T.tolist()
    return {
        "n": model.n,
        "rate": timeline.rate(now),
        "horizon": model.settings.horizon,
        "rejected": len(model.rejections),
        **score_report(model.scores),
        "events": sorted(timeline.events + drifts, key=lambda event: event.n),
        "paths": {
            "n": [int(n) for n in numbers],
            "coefficients": dict(
                zip(model.layout.labels[first : len(paths)], paths[first:], strict=False)
            ),
        },
    }
