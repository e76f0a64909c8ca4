"""One shape, and what has been learned in it."""

import numpy as np
import scipy

from rillfit.arrays import Floats, require_shape
from rillfit.learners.protocol import Options
from rillfit.learners.rows import Examples
from rillfit.learners.scales import POWERS, Scale
from rillfit.learners.shaped.basis import Basis
from rillfit.learners.shaped.catalog import Catalog, Term
from rillfit.learners.shaped.evidence import MOST_VARIANCE, Moments
from rillfit.learners.shaped.steps import Footing, Notes, Posterior, learn_rows, predict_rows
from rillfit.learners.shaped.sums import mirror
from rillfit.scoring.outcome import Outcome
from rillfit.state import Arrays, Part, Records

# Rows that the covariance takes at once. More makes that cheaper, and each row dearer.
BLOCK = 64
FADES = 8  # in a half-life. Each takes a solve, and between them all rows count alike.
SYMMETRIC = "posterior.covariance", "older.gram"
NO_SLOTS, NO_SHARES = np.empty((0, 0), np.int64), np.empty((0, 0))
LEVEL_ONLY = Catalog([], np.empty((0, 0))).basis([Term((), np.zeros(1, np.int64), 0.0)])[0]


def half_life_of(options: Options) -> float:
    return np.inf if options.half_life in (None, "auto") else float(options.half_life or 0.0)


class Fit(Part):
    kind = "shape"
    stored = ("basis", "variances", "worths", "posterior", "older", "slopes", "rate")
    resizable = stored

    def __init__(self, options: Options, basis: Basis = LEVEL_ONLY, rate: float = 0.0) -> None:
        self.options, self.basis, width = options, basis, basis.width
        self.variances = np.full(len(basis.terms.axes), MOST_VARIANCE)
        self.worths = np.zeros(len(self.variances))  # of each term, in log evidence
        footing, scale = Footing.one(), Scale.one()
        footing.unit, scale.power = 1.0, POWERS.get(options.transform or "none", 1.0)
        gains, trends = np.zeros((BLOCK, width)), np.zeros(width)
        self.posterior = Posterior(np.zeros(width), np.eye(width), gains, trends, footing, scale)
        self.older = Moments.none()  # of the rows that have left the store
        self.slopes = np.zeros((0, 2))  # columns of the design, and their weights in a plain fit
        self.rate = rate  # of forgetting, in half-lives a row

    @property
    def power(self) -> float:
        return float(self.posterior.scale.power)

    def dump(self) -> Arrays:
        """Of each symmetric matrix, one triangle."""
        arrays = super().dump()
        for name in SYMMETRIC:
            arrays[name] = arrays[name][np.tri(len(arrays[name]), dtype=bool)]
        return arrays

    def load(self, arrays: Arrays) -> None:
        super().load(arrays | {name: _mirrored(arrays[name]) for name in SYMMETRIC})

    def check_against(self, inputs: int, columns: int) -> None:
        self.basis.check(inputs)
        (weights, covariance, gains, trends, footing, _), width = self.posterior, self.basis.width
        older = width if self.older.rows else 0
        for array, *shape in (
            (weights, width),
            (trends, width),
            (covariance, width, width),
            (gains, BLOCK, width),
            (self.variances, len(self.basis.terms.axes)),
            (self.worths, len(self.variances)),
            (self.older.gram, older, older),
            (self.older.products, older),
            (self.slopes, len(self.slopes), 2),
        ):
            require_shape(array, *shape)
        sound = 0 <= footing.pending < BLOCK and footing.unit > 0 and 0 <= self.rate <= 2
        sound &= self.power in POWERS.values() and bool((self.variances > 0).all())
        if not (sound and ((self.slopes[:, 0] >= 0) & (self.slopes[:, 0] < columns)).all()):
            raise ValueError("its shape is malformed")

    def predict(self, table: Floats, notes: Notes) -> tuple[Floats, Floats]:
        return predict_rows(self.posterior, self.basis.of(table), notes)

    def learn(
        self, table: Floats, targets: Floats, weights: Floats, notes: Notes
    ) -> Records[Outcome]:
        examples, footing = Examples(self.basis.of(table), targets, weights), self.posterior.footing
        outcomes, start, count = Outcome.many(len(table)), 0, len(table)
        while start < count:
            to_fade, seen = self.until_fade(), footing.seen
            stop = min(start + min(BLOCK - footing.pending, to_fade), count)
            if stop - start == count:
                learn_rows(self.posterior, examples, self.options.robust, outcomes, notes)
            else:
                rows, some = slice(start, stop), examples.cut(start, stop)
                noted = Notes(notes.trusts[rows], notes.slots, notes.shares[rows])
                learn_rows(self.posterior, some, self.options.robust, outcomes[rows], noted)
            if footing.seen - seen == to_fade:
                self._fade()
            elif footing.pending == BLOCK:
                self._take_gains()
            start = stop
        return outcomes

    def until_fade(self) -> int:
        return self._fade_rows - int(self.posterior.footing.seen) % self._fade_rows

    def column_variances(self) -> Floats:
        return np.repeat(self.variances, np.diff(self.basis.terms.firsts))

    def covariance(self) -> Floats:
        """Of the weights."""
        _, covariance, gains, _, footing, _ = self.posterior
        pending = gains[: footing.pending]
        return np.asarray((covariance - pending.T @ pending) * footing.noise**2)

    @property
    def _fade_rows(self) -> int:
        return max(int(1.0 / (FADES * self.rate + 1e-15)), 1)

    def _take_gains(self) -> None:
        _, covariance, gains, _, footing, _ = self.posterior
        pending = gains[: footing.pending].T
        scipy.linalg.blas.dsyrk(-1.0, pending, 1.0, covariance.T, overwrite_c=True)
        mirror(covariance)
        footing.pending = 0

    def _fade(self) -> None:
        """The samples fade by k, and the prior D does not: P' = (k I + (1 − k) P D)⁻¹ P."""
        self._take_gains()
        weights, covariance = self.posterior[:2]
        kept, priors = 0.5 ** (self._fade_rows * self.rate), self.column_variances()
        matrix = kept * np.eye(len(weights)) + (1.0 - kept) * covariance / priors
        solved = np.linalg.solve(matrix, np.column_stack([covariance, kept * weights]))
        covariance[:], weights[:] = solved[:, :-1], solved[:, -1]
        mirror(covariance)


def unnoted(rows: int) -> Notes:
    return Notes(np.empty(rows), NO_SLOTS, NO_SHARES)


def _mirrored(triangle: Floats) -> Floats:
    size = int(np.sqrt(2 * triangle.size))
    matrix = np.zeros((size, size))
    matrix[np.tri(size, dtype=bool)] = triangle
    mirror(matrix)
    return matrix
