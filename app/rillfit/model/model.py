"""A model: its parts, and what is derived from them and kept at hand."""

from collections.abc import Iterator

import numpy as np

from rillfit import limits
from rillfit.arrays import Floats, Mask
from rillfit.design.bases import Spline
from rillfit.design.binding import Binding, SlotMap, bind, map_slots
from rillfit.design.block import Block, Header, Kind
from rillfit.design.expand import CELLS_AT_ONCE
from rillfit.design.layout import NONE, Change, Growth, Layout, Step
from rillfit.design.members import enrol, member_numbers
from rillfit.design.units import LinearMap, moved, to_user_units
from rillfit.learners.registry import assembled
from rillfit.linalg.solutions import metric_of
from rillfit.model.extent import Extent
from rillfit.model.numbering import Numbering
from rillfit.model.origins import Origins
from rillfit.model.rejections import Rejections
from rillfit.model.settings import DEFAULTS, Settings
from rillfit.model.timeline import PACE_SECONDS, Timeline
from rillfit.reading.conform import retyped, without_sentinels
from rillfit.reading.known import Known
from rillfit.reading.reading import Reading
from rillfit.scoring.board import Noise
from rillfit.scoring.members import MemberScores
from rillfit.scoring.scores import Scores
from rillfit.state import Part

# Python's objects around the arrays: for a model, and for each column's name and place.
MODEL_BYTES, COLUMN_BYTES = 12_000, 260


class Model(Part):
    kind = "model"
    stored = ("n", "learned", "row_bytes", "selected")
    name, byte_cap = "", limits.RETAINED_BYTES  # the service sets these, and neither is stored
    scores: Scores
    members: MemberScores  # only in a fleet
    _slot_map: SlotMap | None
    _bound: tuple[Block, Binding] | None
    _to_user: LinearMap | None
    _weighed: tuple[tuple[int, int], int]

    def __init__(self, settings: Settings = DEFAULTS, history: Growth | None = None) -> None:
        self.n = 0  # the number of the newest sample
        self.learned = 0  # under n after a rebuild that could not replay every sample
        self.row_bytes = 0.0  # the recent size of a sample in the log
        self.selected = False  # the last fit held some weights at zero
        self.timeline, self.rejections, self.numbering = Timeline(), Rejections(), Numbering()
        self._lay_out(settings, history)
        self._start_learning()

    def parts(self) -> Iterator[Part]:
        yield from (self, self.timeline, self.rejections, self.origins, self.extent, self.scores)
        yield self.numbering
        yield from self.learner.parts()
        if self.settings.by:
            yield self.members

    def check(self) -> None:
        if not (0 <= self.learned <= self.n < 2**46 and 0 <= self.row_bytes < limits.BODY_BYTES):
            raise ValueError("the samples are miscounted")

    def configure(self, settings: Settings) -> None:
        """Take settings that leave what was learned valid, as any do before the first sample."""
        self._lay_out(settings, self.layout.history if self.n else None)
        if not self.n:
            self._start_learning()

    @property
    def nbytes(self) -> int:
        """About what it takes in memory. That changes with its columns and its first rows."""
        stamp = self.layout.width, self.learned.bit_length()
        if self._weighed[0] != stamp:
            arrays = sum(part.count_bytes() for part in self.parts())
            self._weighed = stamp, MODEL_BYTES + COLUMN_BYTES * self.layout.width + arrays
        return self._weighed[1]

    @property
    def newest_number(self) -> int:
        """As users count, whose numbers stay when a sample is forgotten."""
        return self.n + self.numbering.forgotten

    @property
    def retained(self) -> int:
        """How many of the newest samples the log should keep."""
        return self.within_byte_cap(self.settings.retain)

    def within_byte_cap(self, samples: int) -> int:
        return min(samples, int(self.byte_cap / max(self.row_bytes, 1.0)))

    def reading(
        self, learning: bool, settings: Settings | None = None, decimal: str | None = None
    ) -> Reading:
        settings = settings or self.settings
        kinds = self.layout.kinds
        if settings.by != self.settings.by:
            kinds = kinds | dict.fromkeys(settings.key_columns, Kind.CATEGORY)
        return Reading(
            learning=learning,
            kinds=kinds,
            target=settings.target,
            ignore=settings.unread,
            weight=settings.weight,
            missing_values=settings.missing_values,
            decimal=decimal,
            date_format=settings.date_format,
            only_numbers=self.layout.only_numbers and not settings.by,
            known=self.known,
            units=settings.units,
            keys=settings.key_columns,
        )

    def metric(self) -> Floats:
        return metric_of(self.layout.penalised(), self.settings.intercept)

    def to_user(self) -> LinearMap:
        if self._to_user is None:
            self._to_user = to_user_units(self.layout)
        return self._to_user

    def coefficients(self) -> Floats:
        """The weights in the user's own units; the learner's are of columns less their origins."""
        to_user, weights = self.to_user(), self.learner.weights()
        coefficients = to_user.times(weights)
        if self.selected:  # zeros among curved terms are sums that cancel
            sizes = to_user._replace(entries=np.abs(to_user.entries)).times(np.abs(weights))
            coefficients[(np.abs(coefficients) < 1e-8 * sizes) & self.layout.penalised()] = 0.0
        return coefficients

    def slot_map(self, header: Header) -> SlotMap:
        kept = self._slot_map
        if not (kept and kept.serves(self.layout, header)):
            kept = self._slot_map = map_slots(self.layout, header)
        return kept

    def bind(self, block: Block) -> Binding:
        """The binding of a block that was just vetted is kept, for its fold."""
        if self._bound and self._bound[0] is block:
            return self._bound[1]
        slot_map = self.slot_map(block.header)
        binding = bind(self.layout, slot_map, block, first_ever=not self.learned)
        self._bound = (block, binding) if len(block.values) <= CELLS_AT_ONCE else None
        return binding

    def admitted(self, block: Block) -> tuple[Block, Binding]:
        """As `conformed`, once the model has grown the columns that the block needs."""
        block, binding = self.conformed(block)
        if len(binding.members) and binding.members.min() == NONE:
            enrol(self.layout, block, binding.members)
            binding = binding._replace(members=member_numbers(self.layout, block))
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
        self._bound = None  # thousands of idle models should not each hold a block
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
        self._bound = self._to_user = None
        self._fit_layout()
        return True

    def move_origins(self, block: Block, binding: Binding, origins: Floats) -> Binding:
        """Each slot of the block gets this origin; returns the block's binding then."""
        before = np.array(self.layout.origins)
        self.origins.move(self.layout, binding.slot_map.places, origins)
        self.learner.grow(self.layout.facts())
        self.learner.shift(moved(self.layout, np.array(self.layout.origins) - before).dense())
        self._slot_map = self._to_user = None
        return self.conformed(block)[1]

    def reject(self, numbers: Floats, rejected: Mask) -> None:
        self.rejections.judge(numbers, rejected, self.n - self.retained + 1)

    def _fit_layout(self) -> None:
        self.learner.grow(self.layout.facts())
        self.origins.grow(self.layout)
        self.extent.grow(self.layout)
        self.scores.grow(self.layout.width)

    def _lay_out(self, settings: Settings, history: Growth | None) -> None:
        self.settings, self.layout = settings, Layout(settings.recipe(), history)
        self.known = Known(self.layout)
        self._slot_map = self._bound = self._to_user = None
        self._weighed = (-1, -1), 0

    def _start_learning(self) -> None:
        self.learner = assembled(self.settings.base, self.settings.options)
        self.origins, self.extent = Origins(), Extent()
        sized = self.settings.options.transform is not None
        noise = Noise(self.learner.models_noise(), self.learner.spreads_vary(), sized)
        self.scores = Scores(self.settings.horizon, noise)
        if self.settings.by:
            self.members = MemberScores(self.settings.horizon, PACE_SECONDS)
        self._fit_layout()
