"""Least squares on many subsets of the same rows at once, for the robust fits.

`rows` is [x y], centred and scaled. A `plane` is [−w 1], so that rows @ plane are residuals.
Leading axes count candidates.
"""

import numpy as np

from rillfit.arrays import Floats, Indices, Mask

# Keeps dependent columns solvable, and gives a row outside a subset's span a vast leverage.
JITTER = 1e-13
BLOCK_CELLS = 1 << 15


def blocks(rows: Floats) -> list[slice]:
    """Runs of rows that stay in the processor's cache."""
    step = max(BLOCK_CELLS // rows.shape[1], 4 * rows.shape[1])
    return [slice(start, start + step) for start in range(0, len(rows), step)]


def grams(rows: Floats, members: Mask) -> Floats:
    products = np.zeros((len(members), rows.shape[1], rows.shape[1]))
    for block in blocks(rows):
        for product, chosen in zip(products, members[:, block], strict=True):
            part = rows[block].compress(chosen, axis=0)
            product += part.T @ part
    return products


def steadied(products: Floats) -> Floats:
    diagonal = np.arange(products.shape[-1])
    products = products.copy()
    products[..., diagonal, diagonal] += JITTER * (products[..., diagonal, diagonal] + 1)
    return products


def planes_of(products: Floats) -> Floats:
    planes = np.ones(products.shape[:-1])
    solved = np.linalg.solve(steadied(products[:, :-1, :-1]), products[:, :-1, -1:])
    planes[:, :-1] = -solved[..., 0]
    return planes


def planes_through(rows: Floats, picks: Indices) -> Floats:
    chosen = rows[picks]
    return planes_of(chosen.mT @ chosen)


def whiteners(products: Floats) -> Floats:
    """Matrices that make the columns behind these products orthonormal."""
    return np.linalg.inv(np.linalg.cholesky(steadied(products))).mT


def leverages(rows: Floats, products: Floats) -> Floats:
    whiten = whiteners(products[:, :-1, :-1])
    result = np.empty((len(products), len(rows)))
    for block in blocks(rows):
        white = rows[block, :-1] @ whiten
        result[:, block] = np.einsum("kij,kij->ki", white, white)
    return result


def lowest(values: Floats, count: int) -> Mask:
    return np.asarray(values <= np.partition(values, count - 1)[..., count - 1 : count])
