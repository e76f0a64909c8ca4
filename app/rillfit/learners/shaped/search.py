"""Finding the terms of a shape: from the last shape's, add what helps and prune what does not."""

from collections.abc import Callable

import numpy as np

from rillfit.arrays import Design, Floats, Indices, Mask
from rillfit.design.sources import Role
from rillfit.learners.rows import dots
from rillfit.learners.shaped.basis import Basis
from rillfit.learners.shaped.candidates import COLUMN_COST, promising
from rillfit.learners.shaped.catalog import Catalog, Key, Term
from rillfit.learners.shaped.evidence import MOST_VARIANCE, Moments, Pruner, Solution, solve, tuned
from rillfit.learners.shaped.sums import LEAST_SAY

# Columns: a row costs their square, and a choice their cube. Curves and interactions always have
# the second number of them, however many the lines and levels take.
COLUMNS, FEWEST_FREE_COLUMNS, MOST_LINES = 700, 300, 400
FIRST_VARIANCE = 0.3
FEWEST_ROWS = 24  # for anything but lines and levels
STEPS = 2
# In log evidence: what a pair must be worth, as the best of hundreds of useless ones seems worth
# some. It falls from the first to the second as the data prove to be curved. A triple must be
# worth a step more, and a curve a step less.
FIRST_HURDLE, LOWEST_HURDLE, HURDLE_STEP = 9.5, 1.5, 1.0
HURDLE_FALL = 5.0  # times the logarithm of the count of terms that pass the first
FEW_VARIABLES = 12  # with more there are more useless candidates, and the hurdle rises

MomentsOf = Callable[[Design, int], Moments]


class Search:
    """`moments_of` sums up all history, given the stored rows in some basis and its width."""

    def __init__(
        self, catalog: Catalog, targets: Floats, weights: Floats, moments_of: MomentsOf
    ) -> None:
        self.catalog, self.targets, self.weights = catalog, targets, weights
        self._moments_of = moments_of
        self._mains = self._main_keys()
        self.terms: list[Term] = []
        self.worths: dict[Key, float] = {}

    def resume(self, basis: Basis, variances: Floats, worths: Floats) -> None:
        """From the terms of an earlier shape, on knots that suit the rows now."""
        keys = self.catalog.keys_of(basis)
        earlier = {key: term for term, key in enumerate(keys) if key}
        self.terms = [Term((), np.zeros(1, np.int64), MOST_VARIANCE)]
        for key in self._mains | earlier:
            variance = variances[earlier[key]] if key in earlier else FIRST_VARIANCE
            masses = self.catalog.sums(key, self.weights, self.weights)[1]
            cells = np.flatnonzero((variance * masses > LEAST_SAY) | (key in self._mains))
            if len(cells):
                self.terms.append(Term(key, cells, variance))
                self.worths[key] = worths[earlier[key]] if key in earlier else 0.0
        self._sum_up()

    def run(self, rounds: int, random: np.random.Generator) -> None:
        rows = len(self.targets)
        for _ in range(0 if rows < FEWEST_ROWS else rounds):
            grew = self._add(random)
            self._tune(STEPS)
            self._prune()
            if not grew:
                break
        self._tune(STEPS if rows < FEWEST_ROWS else 1)

    def solution(self) -> Solution:
        return solve(self.moments, np.repeat(self.variances, self.sizes))

    @property
    def sizes(self) -> Indices:
        return np.array([len(term.cells) for term in self.terms])

    @property
    def variances(self) -> Floats:
        return np.array([term.variance for term in self.terms])

    @property
    def mains(self) -> Mask:
        return np.array([term.key in self._mains for term in self.terms])

    @property
    def trends(self) -> Mask:
        variables = self.catalog.variables
        return self.mains & [any(variables[v].is_trend for v, _ in t.key) for t in self.terms]

    @property
    def _budget(self) -> int:
        return max(COLUMNS, int(self.sizes[self.mains].sum()) + FEWEST_FREE_COLUMNS)

    def _main_keys(self) -> dict[Key, int]:
        """Of too many numbers, those that go most with the target; the rest are candidates."""
        catalog, strengths = self.catalog, {}
        for number, variable in enumerate(catalog.variables):
            key = catalog.main_key(number)
            sums = catalog.sums(key, self.weights * self.targets, self.weights)[0]
            strengths[key] = np.inf if variable.role == Role.LEVELS else abs(sums[0])
        strongest = sorted(strengths, key=lambda key: -strengths[key])[:MOST_LINES]
        return dict.fromkeys(sorted(strongest), 0)

    def _sum_up(self) -> None:
        self._lay_out()
        self.moments = self._moments_of(self.design, self.basis.width)

    def _lay_out(self) -> None:
        self.basis, positions = self.catalog.basis(self.terms)
        self.design = self.basis.at(positions)

    def _add(self, random: np.random.Generator) -> bool:
        weights, noise, _ = self.solution()
        residuals = self.targets - dots(weights, self.design)
        noise = (noise + float(self.weights @ residuals**2) / self.moments.rows) / 2
        room = int(max(1.2 * self._budget - self.basis.width, 0.4 * self._budget))
        new = promising(
            self.catalog, self.worths, residuals / np.sqrt(noise), self.weights, room, random
        )
        if new:
            self.terms += new
            self._sum_up()
        return bool(new)

    def _tune(self, steps: int) -> None:
        variances, sizes = self.variances, self.sizes
        for _ in range(steps):
            variances = tuned(self.moments, variances, sizes, self.mains & (sizes == 1))
        pairs = zip(self.terms, variances.tolist(), strict=True)
        self.terms = [term._replace(variance=variance) for term, variance in pairs]

    def _costs(self, proven: int) -> Floats:
        """What each term must be worth."""
        hurdle = max(FIRST_HURDLE - HURDLE_FALL * np.log1p(proven), LOWEST_HURDLE)
        crowd = np.log(max(len(self.catalog.variables) / FEW_VARIABLES, 1.0))
        orders = np.array([len(term.key) for term in self.terms])
        return np.asarray(
            hurdle + HURDLE_STEP * (orders - 2) + 2 * crowd + COLUMN_COST * self.sizes
        )

    def _prune(self) -> None:
        sizes, optional, budget = self.sizes, ~self.mains, self._budget
        pruner = Pruner(self.solution(), self.moments.rows, self.variances, sizes)
        worths = np.array([0.0, *map(pruner.worth, range(1, len(sizes)))])
        kept = np.ones(len(sizes), bool)
        for _ in range(2):  # useless terms prop each other up, and so lower the hurdle at first
            costs = self._costs(int(np.sum(worths[optional & kept] > FIRST_HURDLE)))
            for term in np.argsort((worths - costs) / sizes, kind="stable").tolist():
                if term and optional[term] and kept[term]:
                    worths[term] = pruner.worth(term)
                    if worths[term] < costs[term] or sizes[kept].sum() > budget:
                        pruner.remove(term)
                        kept[term] = False
        self.terms = [term for term, stays in zip(self.terms, kept, strict=True) if stays]
        self.worths = dict(zip((term.key for term in self.terms), worths[kept], strict=True))
        if not kept.all():
            self.moments = self.moments.only(np.repeat(kept, sizes))
            self._lay_out()
