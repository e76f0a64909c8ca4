"""Under `half_life: "auto"`, how fast a shape forgets.

A correction follows levels and slopes. A curve that has changed needs the old rows gone, and that
shows in the newest rows: a fit that forgets predicts their steps from one to the next far better.
"""

import numpy as np

from rillfit.learners.rows import dots
from rillfit.learners.shaped.evidence import Moments, solve
from rillfit.learners.shaped.fit import Fit
from rillfit.learners.shaped.scaling import on_scale
from rillfit.learners.shaped.store import Rows

HELD_OUT = 0.1  # the share of the stored rows that judge
SHARES, SHORTEST = (1 / 8, 1 / 32), 64.0  # half-lives: as shares of those rows, and at least
# What forgetting must leave of the error. More forgets sooner, and loses seasons that would return.
PROOF = 0.85


def best_rate(rows: Rows, fit: Fit, older: Moments) -> float:
    """In half-lives a row. `older` is of the rows that have left the store."""
    count, footing = len(rows.numbers), fit.posterior.footing
    if count * SHARES[0] < SHORTEST:
        return 0.0
    split, design = count - int(HELD_OUT * count), fit.basis.of(rows.table)
    earlier, newest = design.cut(0, split), design.cut(split, count)
    targets = on_scale(rows.targets, fit.power) - footing.centre
    weights = (rows.trusts * rows.weights / footing.unit)[:split]

    def error(rate: float) -> float:
        fading = 0.5 ** (rate * (rows.numbers[split] - rows.numbers[:split]))
        moments = Moments.of(earlier, fit.basis.width, targets[:split], weights * fading, split)
        solved = solve(moments if rate else moments.plus(older), fit.column_variances()).weights
        steps = np.diff(targets[split:] - dots(solved, newest))
        return float(np.abs(steps).mean()) / (PROOF if rate else 1.0)

    return min([0.0, *(1.0 / max(share * count, SHORTEST) for share in SHARES)], key=error)
