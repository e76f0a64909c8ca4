"""Features that give the target away, found in a model's summary or in a batch of samples."""

import re
from typing import NamedTuple

import numpy as np

from rillfit.arrays import Floats
from rillfit.design.block import Block, Kind
from rillfit.model.model import Model

FEWEST_SAMPLES = 20
MOST_TERMS = 4
_TOTAL_NAME = re.compile(r"(?<![a-z])(total|sum|gross)", re.IGNORECASE)
# Shares of the target's variance left unexplained. Larger ones would accuse good predictors.
_BY_A_COPY, _BY_A_SUM, _BY_A_TOTAL = 0.001, 0.02, 0.15
_FEWEST_FOR_BOUND = 100  # in fewer rows, a feature may stay above the target by chance
_MOST_ROWS, _MOST_COLUMNS = 300, 200  # of a batch; more would slow every upload


class Candidates(NamedTuple):
    """Centred columns, or any matrix with the same cross products."""

    names: list[str]  # of each column's feature
    columns: Floats
    target: Floats
    are_numbers: list[bool]
    are_totals: list[bool]  # something besides their correlation says that they hold the target


def leaks_in_summary(model: Model) -> list[str]:
    layout, summary = model.layout, model.learner.summary()
    if not summary or not model.settings.intercept or layout.width < 2:
        return []
    rows, own = summary.kept.tally.rows, set(layout.own_column)
    if rows < max(FEWEST_SAMPLES, 2 * len(own)):
        return []
    centred = summary.kept.triangle()[1:]
    names = [layout.names[owner] for owner in layout.owners[1:]]
    numbers = [column in own for column in range(1, layout.width)]
    totals = [bool(_TOTAL_NAME.search(name)) for name in names]
    candidates = Candidates(names, centred[:, 1:-1], centred[:, -1], numbers, totals)
    return _leaks(candidates, len(layout.names))


def leaks_in_batch(block: Block) -> list[str]:
    header = block.header
    if block.rows < FEWEST_SAMPLES or len(header.names) > _MOST_COLUMNS:
        return []
    block = block.cut(0, _MOST_ROWS)
    slots = [slot for slot, kind in enumerate(header.kinds) if kind == Kind.NUMBER]
    table = np.column_stack([*map(block.column, slots), block.targets])
    filled = np.isnan(table).mean(axis=0) < 0.5
    names = [header.names[slot] for slot, kept in zip(slots, filled, strict=False) if kept]
    table = table[:, filled]
    table = table[~np.isnan(table).any(axis=1)]
    if not names or len(table) < max(FEWEST_SAMPLES, 2 * len(names)):
        return []
    # What a total adds to its main item is never negative, and often next to nothing.
    extras = table[:, :-1] - table[:, -1:]
    least = extras.min(axis=0)
    bounds = (least >= 0) & (least < 0.5 * extras.std(axis=0)) & (len(table) >= _FEWEST_FOR_BOUND)
    totals = [bool(bounds[at] or _TOTAL_NAME.search(name)) for at, name in enumerate(names)]
    table -= table.mean(axis=0)
    candidates = Candidates(names, table[:, :-1], table[:, -1], [True] * len(names), totals)
    return _leaks(candidates, len(set(header.names)))


def _leaks(candidates: Candidates, features: int) -> list[str]:
    """A copy of the target, a few features that add up to it, or a total that includes it.

    If a copy or a sum takes all the features, it is just the relation that the user wants.
    """
    columns, target = candidates.columns, candidates.target
    if not (length := np.linalg.norm(target)):
        return []
    squares, products = np.einsum("ij,ij->j", columns, columns), target @ columns
    explained = (products / length) ** 2
    copies = np.flatnonzero(explained > (1 - _BY_A_COPY) * squares).tolist()
    guilty = copies or _terms_of_sum(candidates, squares)
    names = [*dict.fromkeys(candidates.names[column] for column in sorted(guilty))]
    if 0 < len(names) < features and len(names) <= MOST_TERMS:
        return names
    close = (explained > (1 - _BY_A_TOTAL) * squares) & (products > 0.6 * squares)
    close &= (products < 1.1 * squares) & candidates.are_totals & np.array(candidates.are_numbers)
    most = min(MOST_TERMS, features - 1)
    return [candidates.names[column] for column in np.flatnonzero(close)[:most]]


def _terms_of_sum(candidates: Candidates, squares: Floats) -> list[int]:
    """Add or subtract the column that helps most, while one helps much."""
    columns, target = candidates.columns, candidates.target
    rest, free = target, np.array(candidates.are_numbers)
    terms: list[int] = []
    for _ in range(MOST_TERMS):
        products = rest @ columns
        gains = np.where(free, 2 * np.abs(products) - squares, 0.0)
        best = int(gains.argmax())
        if gains[best] <= 0.1 * (rest @ rest):
            break
        rest, free[best] = rest - np.sign(products[best]) * columns[:, best], False
        terms.append(best)
    if len(terms) < 2 or rest @ rest >= _BY_A_SUM * (target @ target):
        return []
    weights = np.linalg.lstsq(columns[:, terms], target)[0]
    return terms if (np.abs(np.abs(weights) - 1) < 0.2).all() else []
