"""The members' linear fits, in the columns that they depart in."""

import numpy as np

from rillfit import limits
from rillfit.arrays import Design, Floats, Indices, Mask
from rillfit.learners.fleet import pooling
from rillfit.learners.fleet.correction import (
    AUTO_FITS,
    CLUES,
    OWN_CLUES,
    Forgetting,
    Offer,
    Stack,
    Usual,
)
from rillfit.learners.fleet.learning import learn_rows
from rillfit.learners.fleet.member import Columns, Populations, cells, shift_moments
from rillfit.learners.fleet.predicting import predict_rows
from rillfit.learners.fleet.state import (
    SHARED,
    UNUSED,
    Progress,
    Rules,
    State,
    Tables,
    Work,
)
from rillfit.learners.protocol import Options
from rillfit.learners.rows import Examples, changed_columns
from rillfit.scoring.outcome import Outcome
from rillfit.state import Arrays, Part, Records, lengthened, widened

# Pooling is due when the rows have grown by this share. Less is fresher, and slows a large file.
GROWTH, MOST_BETWEEN = 1 / 4, 1 << 16
CLOSELY = 64, 4096  # between so many rows it comes twice as often, where that gains most
FEWEST_FORGETTING_BETWEEN, ROWS_A_MEMBER = 2048, 8  # a fleet that forgets is pooled this often
FIRST_ROWS = 8  # until there are more, each pooling starts anew
RESCALED = 10.0  # as it does for a column whose scale has changed so many times
FIRST_REGRET = 2.0  # of each correction: more trusts the plain fit for longer
# The last three of the `Rules`. To a wary fleet, a second spike within some 70 rows is real.
ROBUST, WARY, TRUSTING = (4.0, 5, 0.0), (30.0, 1, 0.99), (0.0, 0, 0.0)
WIDENING_BYTES = limits.FLEET_BYTES // 3  # `transform` may keep a fleet for each of three scales
NOT_LATE = Offer.many(0)


class Panel(Part):
    kind = "panel"
    sizes: Floats  # the natural size of each weight, at the last pooling
    allowed: Floats  # 0 where a fit dropped the column, else 1
    stored = (
        *("positions", "allowed", "sizes", "progress", "columns"),
        *("populations", "stack", "drift", "tables"),
    )

    def __init__(self, options: Options) -> None:
        self.options, auto = options, options.half_life == "auto"
        decay = 1.0 if auto or not options.half_life else 0.5 ** (1 / float(options.half_life))
        forgetting = np.array(AUTO_FITS if auto else [Forgetting(decay, 0.0)])
        screen = ROBUST if options.robust else WARY if auto else TRUSTING
        self.rules = Rules(forgetting, options.half_span or 0.0, *screen)
        self.forgets = bool(options.half_life or options.half_span)
        clues = CLUES if auto else 0 if self.forgets else OWN_CLUES
        self.stack = Stack(Usual.one(), np.zeros((clues, clues + 1)), np.zeros(clues))
        self.stack.usual.regrets[1:] = FIRST_REGRET
        self.progress = Progress.one()
        self.progress.weight = self.progress.next_pooling = 1
        self.positions: Indices = np.empty(0, np.int64)
        self._lay_out(0, 1)

    @property
    def members(self) -> int:
        return len(self.tables.recent) - 1

    @property
    def size(self) -> int:
        return len(self.drift)

    def member_bytes(self, size: int) -> int:
        """With so many columns to depart in."""
        _, horizon, fits, _ = self.tables.past_weights.shape
        records = self.tables.standings, self.tables.recent, self.tables.past_outlooks
        numbers: int = fits * (cells(size) + horizon * size)
        return 8 * numbers + sum(np.asarray(table)[:1].nbytes for table in records)

    def load(self, arrays: Arrays) -> None:
        size, rows = len(arrays["drift"]), len(arrays["tables.moments"])
        sound = 0 < size <= limits.MEMBER_COLUMNS
        if not (sound and 0 < rows * self.member_bytes(size) <= 2 * limits.FLEET_BYTES):
            raise ValueError("a fleet's tables are misshapen")
        self._lay_out(rows - 1, size)
        super().load(arrays)

    def check(self) -> None:
        super().check()
        own = np.sort(self.positions[self.positions >= 0])
        first, progress = int(not self.options.intercept), self.progress
        sound = np.array_equal(own, np.arange(first, self.size)) and progress.weight > 0
        if not (sound and progress.learned >= 0 and (self.tables.recent["rows"] >= 0).all()):
            raise ValueError("a fleet's columns or rows are miscounted")

    def copy(self) -> "Panel":
        other = Panel(self.options)
        other.grow(len(self.positions))
        other.load(self.dump())
        return other

    def grow(self, width: int) -> None:
        self.positions = np.append(self.positions, np.full(width - len(self.positions), UNUSED))
        self.positions[: self.options.intercept] = 0

    def learn(self, examples: Examples, late: Records[Offer] = NOT_LATE) -> Records[Outcome]:
        """Stops short before a row that brings a column which members cannot depart in."""
        design, outcomes, done = examples.design, Outcome.many(len(examples.targets)), 0
        self._make_room(int(design.members.max(initial=-1)) + 1)
        while done < len(outcomes):
            done = learn_rows(self.state(), examples, done, late, outcomes)
            if self.progress.learned >= self.progress.next_pooling:
                self.pool()
            elif done < len(outcomes):
                _, columns, values, *_ = design.cut(done, done + 1)
                if not self._admit(columns[values != 0], values[values != 0]):
                    return outcomes[:done]
        return outcomes

    def relearn(self, examples: Examples) -> None:
        """The members of these rows are to know no others, and to take them as they are."""
        examples = examples.where(examples.design.members >= 0)
        members, counts = np.unique(examples.design.members, return_counts=True)
        rows, rules = self.tables.recent["rows"][members], self.rules
        self.erase(members)
        self.tables.recent["rows"][members] = rows - counts
        self.rules, self.progress.next_pooling = rules._replace(longest_run=0), 2**53
        while len(examples.targets):
            examples = examples.cut(len(self.learn(examples)), len(examples.targets))
        self.rules = rules
        self.pool()

    def offers(self, design: Design) -> tuple[Records[Offer], Floats]:
        """With their standard errors."""
        offers, spreads = Offer.many(len(design.starts) - 1), np.empty(len(design.starts) - 1)
        predict_rows(self.state(), design, offers, spreads)
        return offers, spreads

    def pauses_within(self, rows: int) -> bool:
        return bool(self.progress.learned + rows >= self.progress.next_pooling)

    def erase(self, members: Indices) -> None:
        """Call `pool` next."""
        for table in self.tables:
            table[members[members < self.members]] = 0

    def pool(self, anew: bool = False) -> None:
        progress, columns, tables = self.progress, self.columns, self.tables
        # What a batch has made room for must not change which members are read.
        met = np.flatnonzero(tables.standings["count"][:, 0])
        growth = GROWTH / 2 if CLOSELY[0] <= progress.learned < CLOSELY[1] else GROWTH
        between = min(max(growth * progress.learned, 1), MOST_BETWEEN)
        if self.forgets:
            between = min(between, max(ROWS_A_MEMBER * len(met), FEWEST_FORGETTING_BETWEEN))
        progress.next_pooling = progress.learned + int(between)
        if not len(met):
            self.populations.means[:] = 0.0
            return
        sampled = pooling.sample_of(met, progress.learned)
        spread = pooling.spread_of(tables, sampled, progress.weight)
        progress.weight, before = spread.weight, columns.active.copy()
        pooling.rescale(columns, spread, progress.learned)
        sizes = columns.scales[0] / np.append(1.0, columns.scales[1:])
        fresh: Mask = np.abs(np.log(sizes / self.sizes)) > np.log(RESCALED)
        columns.active[1:] = self.allowed[1:] * (columns.changes[1:] > 0)
        fresh |= (columns.active > before) | (anew or progress.learned <= FIRST_ROWS)
        if fresh[0]:
            tables.standings["noise"][:] = 0.0
        self.sizes = sizes
        if self.options.intercept:
            pooling.move_centres(self.populations, columns, spread, before)
        pooling.start_anew(self.populations, sizes, fresh, spread)
        pooling.pool(self.populations, columns, tables, spread, sizes)

    def adopt(self, weights: Floats, active: Mask) -> None:
        own = self.positions >= 0
        self.allowed[self.positions[own]] = active[own]
        self.pool()
        means = np.zeros(self.size)
        means[self.positions[own]] = weights[own]
        means[0] += means @ (self.columns.centres * self.columns.active)
        self.populations.means[0] = means

    def shift(self, matrix: Floats) -> None:
        changed = np.flatnonzero(changed_columns(matrix))
        self._admit(changed, np.zeros(len(changed)))
        own = np.flatnonzero(self.positions >= 0)
        own = own[np.argsort(self.positions[own])]
        inner = matrix[np.ix_(own, own)]
        shift_moments(self.tables.moments, inner)
        self.tables.past_weights[:] = self.tables.past_weights @ np.linalg.inv(inner).T
        self.columns.firsts[1:] = (np.append(1.0, self.columns.firsts[1:]) @ inner)[1:]
        self.pool(anew=True)

    def state(self) -> State:
        work = Work.blank(len(self.rules.forgetting), self.size, len(self.stack.coefficients))
        shared = self.columns, self.populations, self.stack, self.drift
        return State(self.rules, self.progress, self.positions, *shared, self.tables, work)

    def _lay_out(self, members: int, size: int) -> None:
        fits = len(self.rules.forgetting)
        horizon = self.options.horizon * (self.options.horizon > 1)
        self.tables = Tables.blank(members + 1, fits, size, horizon)
        self.columns = Columns._make(np.zeros(size) for _ in Columns._fields)
        self.columns.scales[:], self.columns.active[0] = 1.0, self.options.intercept
        self.populations = Populations.blank(fits, size)
        self.allowed, self.sizes, self.drift = np.ones(size), np.ones(size), np.zeros(size)

    def _make_room(self, members: int) -> None:
        if members > self.members:
            self.tables = Tables._make(lengthened(table, members + 1) for table in self.tables)

    def _admit(self, columns: Indices, values: Floats) -> bool:
        """Members depart in each new column while there is room. False if any is left shared."""
        new = self.positions[columns] == UNUSED
        columns, values, old, size = columns[new], values[new], self.size, self.size
        members = np.count_nonzero(self.tables.recent["rows"])
        while size < min(old + len(columns), limits.MEMBER_COLUMNS):
            if members * self.member_bytes(size + 1) > WIDENING_BYTES:
                break
            size += 1
        self.positions[columns] = SHARED
        self.positions[columns[: size - old]] = np.arange(old, size)
        if size > old:
            self._widen(size)
            self.columns.scales[old:] = np.where(values, np.abs(values), 1.0)[: size - old]
            if self.options.intercept and not self.progress.learned:
                self.columns.firsts[old:] = values[: size - old]
        return size - old == len(columns)

    def _widen(self, size: int) -> None:
        tables, new = self.tables, size - self.size
        self.tables = tables._replace(
            moments=widened(tables.moments, cells(size)),
            past_weights=widened(tables.past_weights, size),
        )
        self.columns = Columns._make(widened(part, size) for part in self.columns)
        self.populations = self.populations.widened(size)
        self.allowed, self.sizes = (np.append(a, np.ones(new)) for a in (self.allowed, self.sizes))
        self.drift = widened(self.drift, size)
