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
    older = source.learned - replayed.learned
    if older <= 0:
        return replayed
    if model := _with_history(source, replayed):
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
        f"These settings need the samples themselves, and {older:,} of the {source.learned:,} that"
        ' were learned are older than those retained. Add "forget_older": true to go on without'
        " them, or rebuild under another name.",
        code="needs_forget_older",
        older=older,
    )


def _with_history(source: Model, replayed: Model) -> Model | None:
    """A model of the replayed one's settings, if the source's summary has all of its columns."""
    model = Model(settings := replayed.settings)
    summary = _summary_for(source, settings) if model.learner.summary() else None
    if not summary or _reshapes(source, settings) or not _is_within(replayed.layout, source.layout):
        return None
    for name, knots in source.layout.history.knots.items():
        if settings.features.get(name) == source.settings.features.get(name):
            model.layout.history.knots[name] = knots
    fits = model.grow(merge_steps(model.layout, source.layout, empty=True))
    if not (fits and _is_within(model.layout, source.layout)):
        return None
    add_history(model, source, summary)
    return model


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


def _reshapes(source: Model, wanted: Settings) -> bool:
    """Whether a feature gets other knots or another period, which its labels would not show."""
    for name, spec in wanted.features.items():
        if name in wanted.ignore or name not in source.layout.index:
            continue
        basis = source.layout.bases.get(source.layout.index[name])
        if isinstance(spec, Spline) and spec not in (basis, source.settings.features.get(name)):
            return True
        if isinstance(spec, Fourier) and spec.period != getattr(basis, "period", None):
            return True
    return False


def _is_within(layout: Layout, other: Layout) -> bool:
    return column_identities(layout).keys() <= column_identities(other).keys()
