"""A model: its stored state, and what is derived from that and kept at hand."""

import math
from functools import lru_cache
from typing import Self

import msgspec
import numpy as np

from rillfit import limits
from rillfit.arrays import Floats, require_shape
from rillfit.design.bases import Spline
from rillfit.design.binding import Binding, SlotMap, bind, map_slots
from rillfit.design.block import NO_FLOATS, Block, Header
from rillfit.design.expand import CELLS_AT_ONCE
from rillfit.design.layout import Change, Growth, Layout, Step
from rillfit.design.units import LinearMap, to_user_units
from rillfit.formats.codec import decoder, encode
from rillfit.learners.rls import Rls
from rillfit.learners.sgd import Sgd
from rillfit.learners.tracker import Tracker
from rillfit.model.settings import DEFAULTS, Settings
from rillfit.model.timeline import Timeline
from rillfit.reading.conform import retyped, without_sentinels
from rillfit.reading.reading import Reading
from rillfit.scoring.scores import Scores

SGD_AUTO_HALF_LIFE = 1000.0
SGD_WARM_UP = 100


class State(msgspec.Struct):
    """All that a snapshot holds."""

    settings: str
    history: Growth
    rls: Rls | None
    sgd: Sgd | None
    tracker: Tracker | None
    scores: Scores
    timeline: Timeline
    n: int = 0  # the number of the newest sample
    learned: int = 0  # under n after a rebuild that could not replay every sample
    row_bytes: float = 0.0  # the recent size of a sample in the log
    rejected: Floats = NO_FLOATS  # numbers of the samples that a robust refit left out
    lasso: bool = False  # the live fit comes from a lasso


_decode_state = decoder(State).decode
_settings_of = lru_cache(16)(Settings.model_validate_json)  # many models share theirs


def _same_options(one: object, other: object) -> bool:
    """To within round-off, since a decay may have been computed on another platform."""
    names = "intercept", "ridge", "decay", "forgetting", "rate", "robust"
    return type(one) is type(other) and all(
        math.isclose(getattr(one, name, 0) or 0, getattr(other, name, 0) or 0) for name in names
    )


class Model:
    _weights: Floats | None
    _warming_up: bool | None

    def __init__(self, state: State, settings: Settings) -> None:
        self.state = state
        self.configure(settings)

    @classmethod
    def blank(cls, settings: Settings = DEFAULTS) -> Self:
        intercept, horizon, ridge = settings.intercept, settings.horizon, settings.ridge
        auto = settings.half_life == "auto"
        half_life = None if isinstance(settings.half_life, str) else settings.half_life
        rls = sgd = tracker = None
        if settings.learner == "rls":
            rls = Rls.blank(intercept, ridge, half_life, horizon, settings.robust)
            tracker = Tracker.blank(intercept, horizon) if auto else None
        else:
            rate = None if isinstance(settings.learning_rate, str) else settings.learning_rate
            half_life = SGD_AUTO_HALF_LIFE if auto else half_life
            sgd = Sgd.blank(intercept, rate, ridge, half_life, horizon, settings.robust)
        modelled = rls is not None and settings.half_life is None and horizon == 1
        scores = Scores.blank(horizon, modelled)
        model = cls(State("", Growth(), rls, sgd, tracker, scores, Timeline()), settings)
        model._widen_learners()
        return model

    @classmethod
    def load(cls, snapshot: bytes) -> Self:
        state = _decode_state(snapshot)
        return cls(state, _settings_of(state.settings))

    def dump(self) -> bytes:
        self.state.settings = self.settings.model_dump_json()
        return encode(self.state)

    def check(self) -> None:
        """Raise ValueError unless kernels can trust this state, which came from a file."""
        state, width = self.state, self.layout.width
        blank = Model.blank(self.settings).state
        for part in ("rls", "sgd", "tracker"):
            if not _same_options(getattr(state, part), getattr(blank, part)):
                raise ValueError("the learner is not the one in the settings")
        if state.rls:
            state.rls.check(width, self.settings.horizon)
        if learner := state.sgd or state.tracker:
            learner.check(width, self.settings.horizon)
        state.scores.check()
        state.timeline.check()
        require_shape(state.rejected, len(state.rejected))
        if not (0 <= state.learned <= state.n < 2**46 and 0 <= state.row_bytes < limits.BODY_BYTES):
            raise ValueError("the samples are miscounted")

    def configure(self, settings: Settings) -> None:
        """Take settings that leave what was learned valid."""
        self.settings = settings
        self.layout = Layout(settings.recipe(), self.state.history)
        self.state.history = self.layout.history
        self._slot_map: SlotMap | None = None
        self._bound: tuple[Block, Binding] | None = None
        self._to_user: LinearMap | None = None
        self.forget_weights()

    def continue_from(self, undone: "Model") -> None:
        """After a rollback, keep what the refit never changed: the accuracy of what was served."""
        state, changes = undone.state, [event.kind for event in undone.state.timeline.events]
        self.state.timeline.events = state.timeline.events
        if [kind for kind in changes if kind in ("refit", "rebuild")][-1:] == ["refit"]:
            self.state.scores, self.state.timeline = state.scores, state.timeline
            self.configure(undone.settings)

    @property
    def n(self) -> int:
        return self.state.n

    @property
    def retained(self) -> int:
        """How many of the newest samples the log should keep."""
        return self.within_byte_cap(self.settings.retain)

    def within_byte_cap(self, samples: int) -> int:
        return min(samples, int(limits.RETAINED_BYTES / max(self.state.row_bytes, 1.0)))

    def reading(
        self, learning: bool, settings: Settings | None = None, decimal: str | None = None
    ) -> Reading:
        settings = settings or self.settings
        return Reading(
            learning, self.layout.kinds, settings.target, frozenset(settings.ignore),
            settings.weight, settings.missing_values, decimal, settings.date_format,
            only_numbers=self.layout.only_numbers,
        )  # fmt: skip

    def weights(self) -> Floats:
        """Of the design's columns, whose features are shifted to their origins."""
        if self._weights is None:
            learner, tracker = self.state.rls or self.state.sgd, self.state.tracker
            assert learner
            weights = learner.weights()
            self._weights = weights + tracker.correction(weights) if tracker else weights
        return self._weights

    def warming_up(self) -> bool:
        if self._warming_up is None:
            rls, few = self.state.rls, self.state.learned < min(self.layout.width, SGD_WARM_UP)
            self._warming_up = rls.warming_up if rls else few
        return self._warming_up

    def forget_weights(self) -> None:
        self._weights = self._warming_up = None

    def to_user(self) -> LinearMap:
        if self._to_user is None or self._to_user.size != self.layout.width:
            self._to_user = to_user_units(self.layout)
        return self._to_user

    def coefficients(self) -> Floats:
        """The weights in the user's own units."""
        to_user, weights = self.to_user(), self.weights()
        coefficients = to_user.times(weights)
        if self.state.lasso:  # its zeros among curved terms are sums that cancel
            sizes = to_user._replace(entries=np.abs(to_user.entries)).times(np.abs(weights))
            coefficients[(np.abs(coefficients) < 1e-8 * sizes) & self.layout.penalised()] = 0.0
        return coefficients

    def slot_map(self, header: Header) -> SlotMap:
        kept = self._slot_map
        if not kept or kept.version != self.layout.version or kept.header != header:
            kept = self._slot_map = map_slots(self.layout, header)
        return kept

    def bind(self, block: Block) -> Binding:
        """The binding of a block that was just vetted is kept, for its fold."""
        if self._bound and self._bound[0] is block:
            return self._bound[1]
        slot_map = self.slot_map(block.header)
        binding = bind(self.layout, slot_map, block, first_ever=not self.state.learned)
        self._bound = (block, binding) if len(block.values) <= CELLS_AT_ONCE else None
        return binding

    def admitted(self, block: Block) -> tuple[Block, Binding]:
        """As `conformed`, once the model has grown the columns that the block needs."""
        block, binding = self.conformed(block)
        if binding.steps and self.grow(binding.steps, block):
            self._slot_map = map_slots(self.layout, block.header, binding.features)
            binding = bind(self.layout, self._slot_map, block, first_ever=False)
        return block, binding

    def conformed(self, block: Block) -> tuple[Block, Binding]:
        """The block as this model's settings would have read it."""
        if self.settings.missing_values:
            block = without_sentinels(block, self.settings.missing_values)
        binding = self.bind(block)
        if binding.slot_map.retyped:
            binding = self.bind(block := retyped(block, self.layout.kinds))
        self._bound = self._to_user = None  # thousands of idle models should not hold these
        return block, binding

    def grow(self, steps: list[Step], block: Block | None = None) -> bool:
        """Samples that were vetted under other settings may not fit; their news is passed over."""
        if not self.settings.allows(self.layout.width_with(steps)):
            return False
        for change, name, origin in steps if self.settings.features else ():
            spec = self.settings.features.get(name)
            if block and change < Change.CATEGORY and isinstance(spec, Spline):
                knots = spec.positions(block.column(block.header.names.index(name)))
                self.layout.history.knots.setdefault(name, knots or spec.spread_from(origin))
        self.layout.apply(steps)
        self._bound = None
        self._widen_learners()
        return True

    def _widen_learners(self) -> None:
        if self.state.rls:
            self.state.rls.grow(self.layout.penalised())
        if learner := self.state.sgd or self.state.tracker:
            learner.grow(self.layout.width)
        self.forget_weights()
