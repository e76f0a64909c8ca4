"""The terms that might join a shape, and a quick look at which of them the residuals call for."""

from collections.abc import Iterator, Mapping

import numpy as np

from rillfit.arrays import Floats
from rillfit.design.sources import Role
from rillfit.learners.rows import dots
from rillfit.learners.shaped.catalog import RANKED, Catalog, Key, Term
from rillfit.learners.shaped.sums import LEAST_SAY, promise

COLUMN_COST = 0.02  # in log evidence. More gives leaner shapes, and loses fine detail.
# More of each finds structure in fewer choices, and makes each choice slower.
PAIRS, TRIPLES, NEW_TERMS = 55, 80, 24
# A term goes before one with a further axis unless that promises this many times as much.
SIMPLICITY = 2.0
REFINEMENT = 3.0  # in log evidence; more tries finer curves sooner, mostly in vain
MOST_CELLS = 5_000
PAIR_RESOLUTIONS = ((0, 0), (1, 1), (2, 2), (3, 3), (0, 2), (2, 0), (0, 5), (5, 0), (5, 5))


def promising(
    catalog: Catalog,
    worths: Mapping[Key, float],
    residuals: Floats,
    weights: Floats,
    room: int,
    random: np.random.Generator,
) -> list[Term]:
    """New terms, of at most `room` columns in all. The residuals are in units of the noise.

    Each one that is taken has its share of the residuals removed, so that its like is not.
    """
    pulls, ranked = weights * residuals, []
    for key in dict.fromkeys(_candidates(catalog, worths, pulls, random)):
        if key not in worths and catalog.size(key) <= min(MOST_CELLS, 4 * len(pulls)):
            gain, _, count = _promise(key, worths, *catalog.sums(key, pulls, weights))
            ranked.append((gain / SIMPLICITY ** len(key), count, key))
    chosen: list[Term] = []
    ranked.sort(key=lambda entry: -entry[0])
    for gain, count, key in ranked[: 4 * NEW_TERMS]:
        if gain <= 0.0 or len(chosen) == NEW_TERMS:
            break
        if count > room:
            continue
        sums, masses = catalog.sums(key, pulls, weights)
        gain, variance, count = _promise(key, worths, sums, masses)
        if gain > 0.0 and count <= room:
            term = Term(key, np.flatnonzero(variance * masses > LEAST_SAY), variance)
            chosen.append(term)
            basis, positions = catalog.basis([term])
            share = dots((sums / (1.0 / variance + masses))[term.cells], basis.at(positions))
            step = min(float(share @ pulls / (weights @ share**2)), 1.0)
            pulls, room = pulls - step * weights * share, room - count
    return chosen


def _promise(
    key: Key, worths: Mapping[Key, float], sums: Floats, masses: Floats
) -> tuple[float, float, int]:
    """The residuals understate a finer curve, as the coarser one has taken half of its tents."""
    gain, variance, count = promise(sums, masses, COLUMN_COST)
    (variable, resolution), *others = key
    refines = not others and resolution > 1 and ((variable, resolution - 1),) in worths
    return gain + REFINEMENT * refines, variance, count


def _candidates(
    catalog: Catalog, worths: Mapping[Key, float], pulls: Floats, random: np.random.Generator
) -> Iterator[Key]:
    """Curves, the present terms made finer or coarser, and a draw of pairs and triples.

    The draw favours the variables that matter so far, and gives the rest their turn.
    """
    for number, variable in enumerate(catalog.variables):
        for resolution in (-1, 0, 1, 2, 3, 5, variable.finest):
            yield catalog.key([(number, resolution)])
    merits = np.ones(len(catalog.variables))
    for key, worth in worths.items():
        merits[[variable for variable, _ in key]] += max(worth, 0.0)
        for step in (1, -1) if key else ():
            yield catalog.key((variable, resolution + step) for variable, resolution in key)
            for moved, _ in key:
                yield catalog.key((v, resolution + step * (v == moved)) for v, resolution in key)
    free = [v for v, known in enumerate(catalog.variables) if known.role != Role.STATED]
    merits = np.log(merits[free])
    lefts, rights = np.triu_indices(len(free), 1)
    odds = (merits[lefts] + merits[rights]) / 2 + _twists(catalog, free, pulls)[lefts, rights]
    for pair in _drawn(odds, PAIRS, random):
        for left, right in PAIR_RESOLUTIONS:
            yield catalog.key([(free[lefts[pair]], left), (free[rights[pair]], right)])
    pairs = [key for key in worths if len(key) == 2]
    odds = (np.log1p([max(worths[key], 0.0) for key in pairs])[:, None] + merits).ravel() / 2
    for triple in _drawn(odds, TRIPLES, random):
        (one, other), third = pairs[triple // len(free)], free[triple % len(free)]
        if third not in (one[0], other[0]):
            for resolution in RANKED, 1, max(one[1], other[1]):
                yield catalog.key([one, other, (third, resolution)])


def _twists(catalog: Catalog, variables: list[int], pulls: Floats) -> Floats:
    """The log evidence for the product of each two numbers, beyond the most that chance gives."""
    lines = np.zeros((len(variables), len(pulls)))
    for line, variable in zip(lines, variables, strict=True):
        if catalog.variables[variable].role != Role.LEVELS:
            line[:] = catalog.positions(catalog.main_key(variable)[0])
    gains = ((lines * pulls) @ lines.T) ** 2 / (2 * len(pulls))
    return np.asarray(np.maximum(gains - np.log1p(gains.size), 0.0) * 4)


def _drawn(log_odds: Floats, count: int, random: np.random.Generator) -> list[int]:
    """Without replacement, by Gumbel's trick."""
    draws = log_odds + random.gumbel(size=len(log_odds))
    return [*map(int, np.argsort(-draws, kind="stable")[:count])]
