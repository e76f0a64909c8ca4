"""The members' linear fits, in the columns that they depart in."""

from typing import Any

import numpy as np
import scipy

from rillfit import limits
from rillfit.arrays import Design, Floats, Indices, Mask
from rillfit.learners.fleet import pooling
from rillfit.learners.fleet.correction import (
    AUTO_FITS,
    CLUES,
    FIRST_FIT_CLUE,
    OWN_CLUES,
    STACKED,
    Forgetting,
    Offer,
    Stack,
    Usual,
)
from rillfit.learners.fleet.learning import learn_rows
from rillfit.learners.fleet.member import Columns, Noise, Populations, Standing, cells
from rillfit.learners.fleet.predicting import predict_rows
from rillfit.learners.fleet.state import (
    SHARED,
    UNUSED,
    Outlook,
    Progress,
    Recent,
    Rules,
    State,
    Tables,
    Work,
)
from rillfit.learners.protocol import MemberFit, Options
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
            done = learn_rows(self._state(), examples, done, late, outcomes)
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
        predict_rows(self._state(), design, offers, spreads)
        return offers, spreads

    def weights_of(self, member: int) -> Floats:
        return self._weights(self._look_at(member))

    def fit_of(self, member: int) -> MemberFit:
        work, columns = self._look_at(member), self.columns
        own, doubts = work.posterior.solved[:, :-1], self.populations.doubts[0]
        leaning = own @ self.populations.precisions[0] / work.sights[0].next_reach
        covariance = own + leaning @ doubts @ leaning.T if work.outlook.known else doubts
        values, vectors = np.linalg.eigh(np.nan_to_num(covariance))
        spread = columns.active[:, None] * vectors * np.sqrt(values.clip(0.0))
        spread[0] -= columns.centres @ spread
        return MemberFit(
            weights=self._weights(work),
            spread=self._in_design(spread),
            noise=float(np.sqrt(work.sights[0].next_noise)),
            corrected=bool(work.outlook.shares[STACKED] and self.stack.coefficients.any()),
        )

    def usual_values(self, members: Indices, columns: Indices) -> tuple[Floats, Floats]:
        """Each member's means of these columns, or the fleet's; and each column's scale."""
        positions, members = self.positions[columns].clip(0), np.minimum(members, self.members)
        moments, own = self.tables.moments[members, 0], positions > 0
        means = moments[:, [cells(position) for position in positions]]
        means = np.where(moments[:, :1] > 0, means, self.columns.centres[positions])
        return means * own, self.columns.scales[positions] * own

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
        spread = pooling.spread_of(
            tables, pooling.sample_of(met, progress.learned), progress.weight
        )
        progress.weight, before = spread.weight, columns.active.copy()
        self._rescale(spread)
        sizes = columns.scales[0] / np.append(1.0, columns.scales[1:])
        fresh: Mask = np.abs(np.log(sizes / self.sizes)) > np.log(RESCALED)
        columns.active[1:] = self.allowed[1:] * (columns.changes[1:] > 0)
        fresh |= (columns.active > before) | (anew or progress.learned <= FIRST_ROWS)
        if fresh[0]:
            tables.standings["noise"][:] = 0.0
        self.sizes = sizes
        if self.options.intercept:
            self._move_centres(np.append(0.0, spread.centres[1:]), before)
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
        _shift_moments(self.tables.moments, inner)
        self.tables.past_weights[:] = self.tables.past_weights @ np.linalg.inv(inner).T
        self.columns.firsts[1:] = (np.append(1.0, self.columns.firsts[1:]) @ inner)[1:]
        self.pool(anew=True)

    def _look_at(self, member: int) -> Work:
        state = self._state()
        row = Design(np.zeros(2, np.int64), np.empty(0, np.int32), np.empty(0), np.array([member]))
        predict_rows(state, row, Offer.many(1), np.empty(1))
        return state.work

    def _weights(self, work: Work) -> Floats:
        """The fits are blended as in the member's next prediction."""
        outlook, (base, others) = work.outlook, np.split(work.weights, [1])
        stacked = outlook.shares[STACKED] * outlook.coefficients[FIRST_FIT_CLUE:]
        shares = (outlook.shares[1:STACKED] + stacked)[: len(others)]
        return self._in_design(base[0] + shares @ (others - base))

    def _in_design(self, rows: Floats) -> Floats:
        """With a row for each column of the design, of zeros where members do not depart."""
        placed, own = np.zeros((len(self.positions), *rows.shape[1:])), self.positions >= 0
        placed[own] = rows[self.positions[own]]
        return placed

    def _state(self) -> State:
        work = Work.blank(len(self.rules.forgetting), self.size, len(self.stack.coefficients))
        shared = self.columns, self.populations, self.stack, self.drift
        return State(self.rules, self.progress, self.positions, *shared, self.tables, work)

    def _lay_out(self, members: int, size: int) -> None:
        fits, rows = len(self.rules.forgetting), members + 1
        horizon = self.options.horizon * (self.options.horizon > 1)
        self.tables = Tables(
            moments=np.zeros((rows, fits, cells(size))),
            standings=_table(Standing.many(rows * fits), rows, fits),
            recent=Recent.many(rows),
            past_outlooks=_table(Outlook.many(rows * horizon), rows, horizon),
            past_weights=np.zeros((rows, horizon, fits, size)),
        )
        self.columns = Columns._make(np.zeros(size) for _ in Columns._fields)
        self.columns.scales[:], self.columns.active[0] = 1.0, self.options.intercept
        matrices = (np.tile(np.eye(size), (fits, 1, 1)) for _ in range(3))
        self.populations = Populations._make([np.zeros((fits, size)), *matrices, Noise.many(fits)])
        self.populations.noises["variance"] = self.populations.noises["dof"] = 1.0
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
        tables, (means, *matrices, noises), new = self.tables, self.populations, size - self.size
        self.tables = tables._replace(
            moments=widened(tables.moments, cells(size)),
            past_weights=widened(tables.past_weights, size),
        )
        self.columns = Columns._make(widened(part, size) for part in self.columns)
        wider = (
            np.array([scipy.linalg.block_diag(one, np.eye(new)) for one in all]) for all in matrices
        )
        self.populations = Populations._make([widened(means, size), *wider, noises])
        self.allowed, self.sizes = (np.append(a, np.ones(new)) for a in (self.allowed, self.sizes))
        self.drift = widened(self.drift, size)

    def _rescale(self, spread: pooling.Spread) -> None:
        """A column's variance is for each row that varies it, so a rare one is not magnified."""
        columns, variances = self.columns, spread.variances.copy()
        variances[1:] *= self.progress.learned / np.maximum(columns.changes[1:], 1.0)
        varied = variances > (1e-13 * spread.centres) ** 2
        columns.scales[0] = abs(spread.centres[0]) or 1.0
        columns.scales[varied] = np.sqrt(variances[varied])
        columns.scales[:] = columns.scales.clip(1 / limits.MAGNITUDE, limits.MAGNITUDE)

    def _move_centres(self, centres: Floats, active: Floats) -> None:
        moving = np.eye(self.size)
        moving[0] += (centres - self.columns.centres) * active
        self.columns.centres[:] = centres
        self.populations.means[:] = self.populations.means @ moving.T
        self.populations.covariances[:] = moving @ self.populations.covariances @ moving.T


def _table(records: Any, rows: int, columns: int) -> Any:
    return records.reshape(rows, columns).copy()


def _shift_moments(moments: Floats, matrix: Floats) -> None:
    """Each member's rows of X become themselves times the matrix."""
    size = len(matrix) + 1
    whole, (rows, columns) = np.eye(size), np.tril_indices(size)
    others = np.delete(np.arange(size), 1)  # than the target
    whole[np.ix_(others, others)] = matrix
    for some in np.array_split(moments, len(moments) // 4096 + 1):
        full = np.zeros((*some.shape[:2], size, size))
        full[..., rows, columns] = full[..., columns, rows] = some
        used = full[..., 0, :1] > 0
        full[..., 1:, 0] = (full[..., 1:, 0] @ whole[1:, 1:] + whole[0, 1:]) * used
        full[..., 1:, 1:] = whole[1:, 1:].T @ full[..., 1:, 1:] @ whole[1:, 1:]
        some[:] = full[..., rows, columns]
