"""The effects of levels that have no column in the shape, being rare or new.

Each is the mean of its rows' standardised residuals, shrunk by how well such means have foretold
the next residual. A level costs three numbers, so a category may have very many.
"""

import math
from typing import NamedTuple

import numpy as np

from rillfit.arrays import Design, Floats, Indices, Mask
from rillfit.compiled import inlined, uncounted
from rillfit.learners.rows import Examples
from rillfit.learners.scales import MOST_RESIDUAL
from rillfit.learners.shaped.basis import LEVELS, Basis
from rillfit.learners.shaped.inputs import Wiring
from rillfit.scoring.outcome import Outcome
from rillfit.state import Part, Record, Records, lengthened

MOST_LIKENESS = 0.95
# In rows: the doubt that levels differ at all, and for how long the evidence is recalled.
FIRST_DOUBT, MEMORY = 20.0, 2_000.0


class Level(Record):
    total: float
    count: float
    last: float  # the number of its last row


class Category(Record):
    """Sums over rows, of the level's mean residual before the row times its own, and of 1."""

    products: float
    count: float


class Tallies(NamedTuple):
    levels: Records[Level]  # by column of the design
    categories: Records[Category]  # by input
    inputs: Indices
    rare: Mask
    half_life: float


class RareLevels(Part):
    kind = "rare levels"
    stored = ("levels", "categories")

    def __init__(self, half_life: float) -> None:
        self.levels, self.categories = Level.many(0), Category.many(0)
        self._half_life = half_life

    def follow(self, wiring: Wiring, basis: Basis) -> None:
        """After the columns or the shape have changed."""
        self.levels = lengthened(self.levels, len(wiring.inputs))
        self.categories = lengthened(self.categories, len(wiring.blanks))
        axes, rare = basis.axes, wiring.is_level.copy()
        owned = axes.knots[np.repeat(axes.forms == LEVELS, np.diff(axes.starts))]
        rare[owned[(owned >= 0) & (owned < len(rare))].astype(int)] = False
        self.any = bool(rare.any())
        self._tallies = Tallies(self.levels, self.categories, wiring.inputs, rare, self._half_life)

    def correct(self, design: Design, means: Floats, spreads: Floats) -> None:
        if self.any:
            _correct_rows(self._tallies, design, means, spreads)

    def learn(self, examples: Examples, first: int, outcomes: Records[Outcome]) -> None:
        """Correct the outcomes in place. `first` is the number of the first row."""
        if self.any:
            _learn_rows(self._tallies, examples, float(first), outcomes)


@inlined
def _effect(tallies: Tallies, column: int) -> float:
    """With ρ the share of the residuals' variance between levels: ρ Σz / (ρ n + 1 − ρ)."""
    if not tallies.rare[column]:
        return 0.0
    level, category = tallies.levels[column], tallies.categories[tallies.inputs[column]]
    likeness = min(max(category.products / (category.count + FIRST_DOUBT), 0.0), MOST_LIKENESS)
    return likeness * level.total / (likeness * level.count + 1.0 - likeness)


@inlined
def _effects(tallies: Tallies, design: Design, row: int) -> float:
    total = 0.0
    for entry in range(design.starts[row], design.starts[row + 1]):
        total += _effect(tallies, design.columns[entry])
    return total


@uncounted
def _correct_rows(tallies: Tallies, design: Design, means: Floats, spreads: Floats) -> None:
    for row in range(len(means)):
        if spreads[row] > 0.0:
            means[row] += spreads[row] * _effects(tallies, design, row)


@uncounted
def _learn_rows(
    tallies: Tallies, examples: Examples, number: float, outcomes: Records[Outcome]
) -> None:
    design = examples.design
    for row in range(len(outcomes)):
        outcome, number = outcomes[row], number + (examples.weights[row] > 0.0)
        if not outcome.spread > 0.0:
            continue
        effects = _effects(tallies, design, row)
        outcome.prediction += outcome.spread * effects
        outcome.ahead = outcome.slow = outcome.prediction
        error = (examples.targets[row] - outcome.prediction) / outcome.spread
        for entry in range(design.starts[row], design.starts[row + 1]):
            column = design.columns[entry]
            if tallies.rare[column] and outcome.weight > 0.0:
                own = max(min(error + _effect(tallies, column), MOST_RESIDUAL), -MOST_RESIDUAL)
                level, category = tallies.levels[column], tallies.categories[tallies.inputs[column]]
                if level.count:
                    keep = 1.0 - 1.0 / MEMORY
                    category.products = keep * category.products + own * level.total / level.count
                    category.count = keep * category.count + 1.0
                keep = math.pow(0.5, (number - level.last) / tallies.half_life)
                level.total, level.count = keep * level.total + own, keep * level.count + 1.0
                level.last = number
