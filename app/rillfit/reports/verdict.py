"""Whether a model can be trusted, in plain words. The first finding that applies is the verdict."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from rillfit.errors import InvalidInput
from rillfit.model.ends import far_ends
from rillfit.model.model import Model
from rillfit.model.settings import Settings
from rillfit.reading.values import shown
from rillfit.reports.accuracy import recent_of
from rillfit.reports.evidence import FEWEST, FEWEST_FOR_PATTERN, Evidence
from rillfit.reports.replies import Notice, Status, Verdict
from rillfit.scoring.board import Served
from rillfit.scoring.scores import LATEST_ROWS
from rillfit.state import Records

ROBUST, DRIFT, CURVES = {"robust": True}, {"half_life": "auto"}, {"shape": "auto"}
# Bursts of real errors take a 95% interval's coverage under 90% now and then.
LEAST_COVERAGE = 0.75
MOST_REJECTED = 0.35
WILD = 10.0  # widths of the other values' range; a heavy tail seldom reaches so far
NOTICE_TITLES = {
    "sentinel": "A value may stand for “missing”",
    "leak": "A column gives the target away",
    "id_column": "A column looks like an id",
}


def verdict(model: Model, rows: Records[Served], notices: Sequence[Notice]) -> Verdict:
    """`rows` are the model's `current_rows`."""
    found = next(_findings(model, Evidence(model, rows), notices))
    if not (found.cure and would_change(model.settings, found.cure)):
        found.cure = None
    return found


def would_change(settings: Settings, changes: dict[str, Any]) -> bool:
    """False also if the settings do not accept the changes."""
    try:
        return settings.changed(changes) != settings
    except InvalidInput:
        return False


def _findings(model: Model, seen: Evidence, notices: Sequence[Notice]) -> Iterator[Verdict]:
    judged = len(seen.rows) >= FEWEST and not model.learner.warming_up()
    failing = judged and seen.mean.beaten is False
    status: Status = "bad" if failing else "warn"
    yield from _of_the_target(model, seen)
    yield from _of_the_weights(model)
    for code, title in NOTICE_TITLES.items():
        for notice in notices:
            if notice.code == code:
                yield Verdict(status, code, title, notice.cause, notice.cure)
    if not judged:
        yield _too_early(model, seen)
    yield from _of_wild_values(model, status, failing or seen.last.beaten is False)
    yield from _of_the_errors(model, seen, status)
    yield from _against_baselines(seen)
    yield from _of_the_intervals(model, seen)
    yield Verdict(
        "good",
        "good",
        "Predicts better than simple guesses",
        f"{_misses(seen)}, and the better simple guess by {_figure(seen.baseline)}.",
    )


def _of_the_target(model: Model, seen: Evidence) -> Iterator[Verdict]:
    latest, name = model.scores.latest(), shown(model.settings.target)
    if len(latest) < FEWEST:
        return
    steps = np.diff(latest["actual"])
    moves = np.flatnonzero(steps)
    still = len(steps) - (moves[-1] if len(moves) else -1)
    # Where the target often rests, as a count does at 0, a rest is no news.
    if still >= FEWEST and (not len(moves) or len(moves) > 0.9 * (len(latest) - still)):
        detail = f"{name} is {_figure(latest['actual'][-1])} in each of the last {still} samples."
        yield Verdict("warn", "constant_target", "The target is not changing", detail)
    if (steps == 1).all() and seen.errors[-FEWEST:].sum() > 0.01 * FEWEST:
        detail = f"{name} goes up by 1 with each sample, as an id does. Predict another column."
        yield Verdict("bad", "counting_target", "The target only counts the rows", detail)


def _of_the_weights(model: Model) -> Iterator[Verdict]:
    columns = model.layout.width - model.settings.intercept
    if model.selected and columns and not model.coefficients()[-columns:].any():
        detail = "The last refit set every coefficient to 0, so it ignores its columns."
        yield Verdict("bad", "flat", "Predicts the same for every row", detail)


def _too_early(model: Model, seen: Evidence) -> Verdict:
    if model.learner.warming_up():
        detail = "It has too few samples for its columns, and stays near the average for now."
    elif model.scores.board.sums.scored < min(FEWEST, model.learned) or model.learned <= FEWEST:
        detail = f"It takes {FEWEST} predictions to show how well it predicts."
    else:
        detail = f"It has made {len(seen.rows)} of the {FEWEST} predictions that will test it."
        return Verdict("unknown", "untested", "This fit is not tested yet", detail)
    return Verdict("unknown", "warming_up", "Still warming up", detail)


def _of_wild_values(model: Model, status: Status, failing: bool) -> Iterator[Verdict]:
    """One such value outweighs all the other samples, however long ago it came."""
    if len(model.rejections) or model.settings.robust:
        return
    reach = max(WILD, math.sqrt(model.learned) / 3)
    wild = [
        end for end in far_ends(model.extent.ends, model.layout, reach) if end.inner_rows >= FEWEST
    ]
    if not model.settings.half_life and not model.settings.window:
        # A far row whose target is far too may lie right on the line.
        failing |= len({end.feature is None for end in wild}) == 1
    if failing and wild:
        end = wild[0]
        name, (low, high) = shown(end.feature or model.settings.target), sorted(end.others)
        detail = (
            f"{name} has been {_figure(end.value)}, and otherwise lies from {_figure(low)} to"
            f" {_figure(high)}. That outweighs the other samples."
        )
        yield Verdict(status, "wild_value", "A wild value is bending the fit", detail, ROBUST)


def _of_the_errors(model: Model, seen: Evidence, status: Status) -> Iterator[Verdict]:
    if flaw := seen.jump():
        detail = (
            f"Its last {FEWEST} predictions missed by {_figure(flaw.error)}, and those before by"
            f" {_figure(flaw.without)}. The pattern or an input has changed."
        )
        yield Verdict(status, "error_jump", "Its errors have jumped", detail, DRIFT)
    if seen.rejected > MOST_REJECTED and model.learned > LATEST_ROWS:
        detail = f"It took {seen.rejected:.0%} of the newest samples for outliers."
        yield Verdict(status, "rejecting", "Many samples are being set aside", detail)
    if seen.mean.beaten and (flaw := seen.bias()):
        detail = f"{_misses(seen)}, mostly in one direction. The pattern may have changed."
        yield Verdict(status, "biased", "Its predictions are consistently off", detail, DRIFT)
    if flaw := seen.curve():
        detail = f"{_misses(seen)}. A curve would miss by about {_figure(flaw.without)}."
        yield Verdict(status, "curved", "The data bends where the fit does not", detail, CURVES)
    if not model.settings.robust and (flaw := seen.outliers()):
        detail = (
            f"{flaw.share:.0%} of the newest samples lie far from the rest. The fit misses the rest"
            f" by {_figure(flaw.error)}, and without them would miss by {_figure(flaw.without)}."
        )
        yield Verdict(status, "outliers", "Outliers are spoiling the fit", detail, ROBUST)
    if seen.mean.beaten and (flaw := seen.growth()):
        detail = f"{_misses(seen)}, where it used to miss by {_figure(flaw.without)}."
        yield Verdict(status, "degraded", "It predicts worse than it did", detail, DRIFT)


def _against_baselines(seen: Evidence) -> Iterator[Verdict]:
    if seen.mean.beaten is False:
        detail = f"{_misses(seen)}, and the average by {_figure(seen.mean.error)}."
        cure = DRIFT if seen.bias() else None
        yield Verdict("bad", "no_skill", "No better than guessing the average", detail, cure)
    if seen.last.beaten is False:
        title = "No better than repeating the last value"
        detail = f"{_misses(seen)}, and the last value by {_figure(seen.last.error)}."
        yield Verdict("warn", "behind_last_value", title, detail, DRIFT)
    if not (seen.mean.beaten and seen.last.beaten):
        detail = f"{_misses(seen)}, which chance could explain."
        yield Verdict("unknown", "undecided", "Too few samples to tell it from a guess", detail)


def _of_the_intervals(model: Model, seen: Evidence) -> Iterator[Verdict]:
    served = seen.rows[seen.rows["number"] > model.timeline.retried]
    coverage = recent_of(served)["coverage"] if len(served) >= FEWEST_FOR_PATTERN else None
    if coverage is not None and coverage < LEAST_COVERAGE:
        detail = f"Only {coverage:.0%} of the newest values fell inside the 95% interval."
        yield Verdict("warn", "overconfident", "Its intervals are too narrow", detail)


def _misses(seen: Evidence) -> str:
    aside = ", outliers aside," if 0 < seen.rejected < 0.5 else ""
    return f"On {len(seen.rows)} recent samples{aside} it misses by {_figure(seen.error)}"


def _figure(value: float) -> str:
    return f"{value:,.0f}" if 1e3 <= abs(value) < 1e12 else f"{value:.3g}"
