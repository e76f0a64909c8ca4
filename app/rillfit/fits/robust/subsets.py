"""Least squares on many subsets of the same rows at once.

`rows` is [x y], centred and scaled. A plane is [−w 1], so that rows @ plane are its residuals.
Leading axes count subsets.
"""

import math

import numpy as np

from rillfit.arrays import Floats, Mask

# Keeps dependent columns solvable, and gives a row outside a subset's span a vast leverage.
JITTER = 1e-14
BLOCK_CELLS = 1 << 14


def blocks(rows: Floats) -> list[slice]:
    """Runs of rows that stay in the processor's cache."""
    step = max(BLOCK_CELLS // (1 + rows.shape[1]), 4 * rows.shape[1])
    return [slice(start, start + step) for start in range(0, len(rows), step)]


def sample(rows: Floats, size: int, rng: np.random.Generator) -> Floats:
    """About `size` of the rows, or more where there are many columns."""
    size = max(size, 10 * rows.shape[1])
    return rows if len(rows) <= size else rows[rng.choice(len(rows), size, replace=False)]


def grams(rows: Floats, members: Mask) -> Floats:
    products = np.zeros((len(members), rows.shape[1], rows.shape[1]))
    for block in blocks(rows):
        for product, chosen in zip(products, members[:, block], strict=True):
            part = rows[block].compress(chosen, axis=0)
            product += part.T @ part
    return products


def planes_of(products: Floats) -> Floats:
    weights = np.linalg.solve(_steadied(products[:, :-1, :-1]), products[:, :-1, -1:])[..., 0]
    return np.column_stack([-weights, np.ones(len(weights))])


def minimal_planes(rows: Floats, rank: int, trials: int, rng: np.random.Generator) -> Floats:
    """Planes through `rank` different rows each, dealt from shuffled decks."""
    hands = len(rows) // rank
    decks = np.tile(np.arange(len(rows)), (math.ceil(trials / hands), 1))
    chosen = rows[rng.permuted(decks, axis=1)[:, : hands * rank].reshape(-1, rank)[:trials]]
    return planes_of(chosen.mT @ chosen)


def whiteners(products: Floats) -> Floats:
    """Matrices that make the columns behind these products orthonormal."""
    return np.linalg.inv(np.linalg.cholesky(_steadied(products))).mT


def diagnose(rows: Floats, members: Mask) -> tuple[Floats, Floats, Floats]:
    """Each subset's plane, and under it the residual and leverage of every row."""
    products = grams(rows, members)
    whiten = whiteners(products[:, :-1, :-1])
    planes = np.zeros(products.shape[:-1])
    planes[:, -1] = 1.0
    for _ in range(2):  # The second pass takes the jitter's bias out.
        planes[:, :-1] -= (whiten @ (whiten.mT @ (products[:, :-1] @ planes[..., None])))[..., 0]
    residuals, leverages = np.empty((2, *members.shape))
    for block in blocks(rows):
        residuals[:, block] = planes @ rows[block].T
        white = whiten.mT @ rows[block, :-1].T
        leverages[:, block] = np.einsum("kji,kji->ki", white, white)
    return planes, residuals, leverages


def rank_of(rows: Floats) -> int:
    # Rows are brought to one length, so that a wild one hides no dimension.
    x = rows[:, :-1] / (1 + np.abs(rows[:, :-1]).sum(axis=1, keepdims=True))
    return max(1, round(float(np.sum((x @ whiteners(x.T @ x)) ** 2))))


def lowest(values: Floats, count: int) -> Mask:
    return np.asarray(values <= np.partition(values, count - 1)[..., count - 1 : count])


def _steadied(products: Floats) -> Floats:
    width = products.shape[-1]
    return np.asarray(products + JITTER * width * np.eye(width) * (products + 1))
