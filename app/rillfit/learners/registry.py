"""The learners, by the name that the `learner` setting gives, and the wrappers that options add."""

from functools import partial

from rillfit import limits
from rillfit.learners.clocked import Clocked
from rillfit.learners.fleet.learner import Fleet
from rillfit.learners.guarded.learner import Guarded
from rillfit.learners.horizon import Delayed
from rillfit.learners.protocol import Learner, Options
from rillfit.learners.rls.learner import Rls
from rillfit.learners.rls.window import Windowed
from rillfit.learners.scaled import Scaled
from rillfit.learners.screened.learner import Screened
from rillfit.learners.sgd.learner import Sgd
from rillfit.learners.shaped.learner import Shaped
from rillfit.learners.stepwise import Stepwise
from rillfit.learners.tracked.filters import FILTERS
from rillfit.learners.tracked.learner import Tracked

LEARNERS: dict[str, type[Learner]] = {learner.kind: learner for learner in (Rls, Sgd)}
# Each option, and those that it does not work with.
UNSUPPORTED = {
    "by": ["a learner other than rls", "window", "ridge"],
    'shape "auto"': [
        "a learner other than rls",
        "window",
        "a duration as half_life",
        "horizon",
        "ridge",
        "intercept false",
    ],
    "window": ["a learner other than rls", "half_life", "horizon", "robust"],
    "a duration as half_life": ["a learner other than rls", "robust"],
}


def base_of(name: str, options: Options) -> type[Learner]:
    if options.fleet:
        return Fleet
    if options.window or options.window_span:
        return Windowed
    return Shaped if options.shape == "auto" else LEARNERS[name]


def check_options(base: type[Learner], options: Options) -> None:
    """`base` is the learner that the settings name."""
    used = {
        "by": options.fleet,
        'shape "auto"': options.shape == "auto",
        "window": options.window or options.window_span,
        "a duration as half_life": options.half_span,
        "half_life": options.half_life or options.half_span,
        "horizon": options.horizon > 1,
        "robust": options.robust,
        "ridge": options.ridge,
        "intercept false": not options.intercept,
        "a learner other than rls": base is not Rls,
    }
    for one, others in UNSUPPORTED.items():
        for other in filter(used.get, others if used[one] else ()):
            raise ValueError(f"{one} does not work with {other}: leave one of them out")
    if options.learning_rate != "auto" and not base.takes_rate:
        raise ValueError('learning_rate is for SGD only: also set "learner": "sgd"')
    if options.robust and not issubclass(base, Stepwise):
        raise ValueError(f"the learner {base.kind!r} cannot be robust: leave that out")


def assembled(base: type[Learner], options: Options) -> Learner:
    if options.transform and not base.transforms:
        return Scaled(options, partial(assembled, base, options._replace(transform=None)))
    if base.complete:
        return base(options)
    if base.exact and (options.robust or not _is_tracked(base, options)):
        return _wrapped(base, options)
    return Guarded(partial(_wrapped, base, options))


def _wrapped(base: type[Learner], options: Options) -> Learner:
    span = 2.0 * (options.half_span or 0.0) or 0.5 * (options.window_span or 0.0)
    learner = Clocked(partial(base, options), span) if span else base(options)
    if options.robust and isinstance(learner, Stepwise):
        learner = Screened(learner)
    if options.horizon > 1:
        learner = Delayed(learner)
    return Tracked(learner) if _is_tracked(base, options) else learner


def column_limit(base: type[Learner], options: Options) -> int:
    if _is_tracked(base, options):
        past_vectors = options.horizon * (FILTERS + 1)
        return min(base.most_columns, Tracked.most_columns, limits.HORIZON_CELLS // past_vectors)
    if options.window:
        return min(base.most_columns, limits.WINDOW_CELLS // options.window)
    return min(base.most_columns, limits.HORIZON_CELLS // options.horizon)


def _is_tracked(base: type[Learner], options: Options) -> bool:
    return options.half_life == "auto" and not (base.follows_drift or base.complete)
