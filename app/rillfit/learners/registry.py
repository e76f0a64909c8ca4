"""The learners, by the name that the `learner` setting gives, and the wrappers that options add."""

from functools import partial

from rillfit import limits
from rillfit.learners.guarded.learner import Guarded
from rillfit.learners.horizon import Delayed
from rillfit.learners.protocol import Learner, Options
from rillfit.learners.rls.learner import Rls
from rillfit.learners.screened.learner import Screened
from rillfit.learners.sgd.learner import Sgd
from rillfit.learners.stepwise import Stepwise
from rillfit.learners.tracked.filters import FILTERS
from rillfit.learners.tracked.learner import Tracked

LEARNERS: dict[str, type[Learner]] = {learner.kind: learner for learner in (Rls, Sgd)}


def check_options(base: type[Learner], options: Options) -> None:
    if options.learning_rate != "auto" and not base.takes_rate:
        raise ValueError('learning_rate is for SGD only: also set "learner": "sgd"')
    if options.robust and not issubclass(base, Stepwise):
        raise ValueError(f"the learner {base.kind!r} cannot be robust: leave that out")


def assembled(base: type[Learner], options: Options) -> Learner:
    if base.exact and (options.robust or not _is_tracked(base, options)):
        return _wrapped(base, options)
    return Guarded(partial(_wrapped, base, options))


def _wrapped(base: type[Learner], options: Options) -> Learner:
    learner = base(options)
    if options.robust and isinstance(learner, Stepwise):
        learner = Screened(learner)
    if options.horizon > 1:
        learner = Delayed(learner)
    return Tracked(learner) if _is_tracked(base, options) else learner


def column_limit(base: type[Learner], options: Options) -> int:
    if _is_tracked(base, options):
        past_vectors = options.horizon * (FILTERS + 1)
        return min(base.most_columns, Tracked.most_columns, limits.HORIZON_CELLS // past_vectors)
    return min(base.most_columns, limits.HORIZON_CELLS // options.horizon)


def _is_tracked(base: type[Learner], options: Options) -> bool:
    return options.half_life == "auto" and not base.follows_drift
