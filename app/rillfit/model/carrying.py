"""A rebuild in place that keeps the samples which are older than those retained."""

from rillfit.design.bases import Fourier, Spline
from rillfit.design.layout import Layout
from rillfit.errors import Conflict
from rillfit.learners.protocol import Summary
from rillfit.model.merging import add_history, bar_to_merge, column_identities, merge_steps
from rillfit.model.model import Model
from rillfit.model.recalibration import recalibrate
from rillfit.model.runs import Run
from rillfit.model.settings import Settings


def carried(source: Model, replayed: Model, runs: list[Run], forget_older: bool) -> Model:
    """The replayed model's settings and scores, with all of the source's history."""
    if replayed.learned >= source.learned:
        return replayed
    model = Model(replayed.settings)
    model.layout.history.knots.update(_same_knots(source, model.settings))
    summary = _summary_for(source, model.settings) if model.learner.summary() else None
    if summary and _is_within(replayed.layout, source.layout, same_knots=False):
        fits = model.grow(merge_steps(model.layout, source.layout, empty=True))
        if fits and _is_within(model.layout, source.layout, same_knots=True):
            add_history(model, source, summary)
            model.n, model.row_bytes = source.n, source.row_bytes
            model.scores = replayed.scores
            model.scores.grow(model.layout.width)
            if model.layout.labels == replayed.layout.labels:
                model.timeline = replayed.timeline
            model.rejections = source.rejections if model.settings.robust else replayed.rejections
            recalibrate(model, runs)
            model.scores.restart_drift()
            return model
    if forget_older:
        return replayed
    raise Conflict(
        f"These settings need the samples themselves, and {source.learned - replayed.learned:,} of"
        f" the {source.learned:,} that were learned are older than those retained. Add"
        ' "forget_older": true to go on without them, or rebuild under another name.',
        code="needs_forget_older",
        older=source.learned - replayed.learned,
    )


def _summary_for(source: Model, wanted: Settings) -> Summary | None:
    """The history as the wanted settings would have kept it, if the source's tells."""
    summary, settings = source.learner.summary(), source.settings
    read_alike = set(wanted.missing_values) == set(settings.missing_values)
    if not summary or not read_alike or wanted.intercept != settings.intercept:
        return None
    if (
        bar_to_merge(wanted)
        or bar_to_merge(settings)
        or wanted.options.transform != settings.options.transform
    ):
        return None
    if wanted.robust and not settings.robust:
        return None
    if not wanted.robust:
        unfaded = summary.whole if summary.unfaded is summary.kept else summary.unfaded
        summary = summary._replace(kept=summary.whole, unfaded=unfaded)
    if isinstance(wanted.half_life, float):
        return summary if wanted.half_life == settings.half_life else None
    if isinstance(settings.half_life, float):
        return summary._replace(kept=summary.unfaded, whole=summary.unfaded)
    return summary


def _same_knots(source: Model, wanted: Settings) -> dict[str, list[float]]:
    """A spline whose setting has changed gets knots that match no others."""
    return {
        name: source.layout.history.knots[name]
        if spec == source.settings.features.get(name)
        else spec.spread_from(0.0)
        for name, spec in wanted.features.items()
        if isinstance(spec, Spline) and name in source.layout.history.knots
    }


def _is_within(layout: Layout, other: Layout, same_knots: bool) -> bool:
    """Whether each column is one of the other's."""
    if not column_identities(layout).keys() <= column_identities(other).keys():
        return False
    for feature, basis in layout.bases.items():
        theirs = other.bases.get(other.index[layout.names[feature]])
        if isinstance(basis, Spline) and same_knots and basis != theirs:
            return False
        if isinstance(basis, Fourier) and basis.period != getattr(theirs, "period", None):
            return False
    return True
