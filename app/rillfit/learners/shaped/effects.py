"""Reading a shape: what each feature, pair and triple adds to the average row's prediction.

Terms overlap, as a pair's tents can also draw a curve of either side. So each axis is split into
its mean and the rest, and the products of those are gathered by the features that they vary with
(the functional ANOVA of Hoeffding 1948). The split is exact: the effects add up to the fit.
"""

from collections.abc import Collection
from copy import copy
from itertools import product
from typing import NamedTuple

import numpy as np

from rillfit.arrays import Design, Floats, Indices, as_sparse
from rillfit.design.sources import Role
from rillfit.learners.shaped.basis import LINE, NOWHERE, ORDER, locate
from rillfit.learners.shaped.fit import Fit, unnoted
from rillfit.learners.shaped.inputs import NONE, Inputs
from rillfit.learners.shaped.rare import RareLevels

SAMPLE = 2_000  # stored rows that stand for all. More steady the average, and slow the first read.

Parts = tuple[str, ...]


class Piece(NamedTuple):
    """The columns that have a part which varies with just some of their axes."""

    varying: tuple[bool, ...]
    columns: Indices
    groups: Indices


class Effects:
    """Effects are on the fitted scale. The weights are read anew at each call."""

    def __init__(self, fit: Fit, inputs: Inputs, rare: RareLevels, table: Floats) -> None:
        self._fit, self.inputs, self._rare = fit, inputs, rare
        self._slopes: Floats | None = None
        drawn = np.random.default_rng(0).permutation(len(table))[:SAMPLE]
        self.sample, (axes, terms) = table[np.sort(drawn)], fit.basis
        self._firsts = np.cumsum(np.append(0, axes.sizes))
        cells = np.flatnonzero(terms.columns != NOWHERE)
        owners = np.searchsorted(terms.starts, cells, "right") - 1
        cells, members = cells - terms.starts[owners], terms.axes[owners]
        self._tents = np.empty((ORDER, len(cells)), np.int64)  # of each column, on each axis
        for place in reversed(range(ORDER)):
            cells, tents = np.divmod(cells, axes.sizes[members[:, place]])
            self._tents[place] = self._firsts[members[:, place]] + tents
        self._parts = [(), *(inputs.all[place].parts for place in axes.inputs[1:].tolist())]
        self._find_pieces(owners)
        heights = self._heights(self.sample)
        self._means = heights.mean(axis=1, keepdims=True)
        self._centres = [self._piece(piece, heights).mean(axis=1) for piece in self._pieces]
        self._mean_row = as_sparse(fit.basis.of(self.sample), fit.basis.width).mean(axis=0)

    def plus(self, slopes: Floats) -> "Effects":
        """With a plain fit beside the shape, which has these weights on the design's columns."""
        both = copy(self)
        both._slopes = slopes
        return both

    @property
    def average(self) -> float:
        """The fit of the average row."""
        return self._level + float(self._mean_row @ self._fit.posterior.weights)

    def input_of(self, name: str) -> int | None:
        """That holds the values of a feature or a date's part, unless it has a stated basis."""
        for place, known in enumerate(self.inputs.all):
            if known.parts == (name,) and known.role < Role.FLAG:
                return place
        return None

    def of(self, table: Floats) -> dict[Parts, Floats]:
        """Each effect in each row."""
        heights, weights = self._heights(table), self._fit.posterior.weights
        effects = np.zeros((len(self.groups), len(table)))
        for piece, centres in zip(self._pieces, self._centres, strict=True):
            members = piece.groups == np.arange(len(self.groups))[:, None]
            values = self._piece(piece, heights) - centres[:, None]
            effects += (members * weights[piece.columns]) @ values
        found, usual = dict(zip(self.groups, effects, strict=True)), self._lines(self.sample)
        for parts, shares in self._lines(table).items():
            found[parts] = found.get(parts, 0.0) + shares - usual[parts].mean()
        return found

    def of_rare_levels(self, design: Design) -> dict[str, float]:
        """What they add to one row's prediction, in the user's units."""
        _, spread = self._fit.predict(self.inputs.table(design), unnoted(1))
        count = len(design.values)
        entries, shares = design._replace(starts=np.arange(count + 1)), np.zeros(count)
        self._rare.correct(entries, shares, np.repeat(spread, count))
        places = self.inputs.wiring.inputs[design.columns]
        return {
            self.inputs.all[places[at]].name: float(shares[at]) for at in np.flatnonzero(shares)
        }

    def along(self, parts: Collection[str], table: Floats) -> tuple[Floats, Floats]:
        """The fit and its standard error, with these parts as in the table and the rest average."""
        roles = [NONE, *(self.inputs.all[at].role for at in self._fit.basis.axes.inputs[1:])]
        given = [
            (any if role == Role.STATED else all)(part in parts for part in own)
            for role, own in zip(roles, self._parts, strict=True)
        ]
        moving = np.repeat(given, self._fit.basis.axes.sizes)[:, None]
        rows, sampled = (
            np.where(moving, self._heights(some), self._means)[self._tents].prod(axis=0).T
            for some in (table, self.sample)
        )
        rows += self._mean_row - sampled.mean(axis=0)
        variances = np.sum(rows @ self._fit.covariance() * rows, axis=1)
        fitted, usual = self._level + rows @ self._fit.posterior.weights, self._lines(self.sample)
        for own, shares in self._lines(table).items():
            fitted += (shares - usual[own].mean()) * any(part in parts for part in own)
        return fitted, np.sqrt(variances.clip(0.0))

    def column_means(self, columns: Indices) -> Floats:
        """Of columns of the model's design."""
        wiring, sample = self.inputs.wiring, np.nan_to_num(self.sample)
        levels = np.array([known.role == Role.LEVELS for known in self.inputs.all], bool)
        counts = np.bincount(sample[:, levels].astype(int).ravel(), minlength=len(wiring.inputs))
        numbers = np.append(sample.mean(axis=0), 1.0)[wiring.inputs]
        return np.where(wiring.is_level, counts / len(sample), numbers)[columns]

    @property
    def _level(self) -> float:
        footing = self._fit.posterior.footing
        lines = sum(shares.mean() for shares in self._lines(self.sample).values())
        intercept = 0.0 if self._slopes is None else self._slopes[0]
        return float(footing.centre + footing.bias + intercept + lines)

    def _lines(self, table: Floats) -> dict[Parts, Floats]:
        shares: dict[Parts, Floats] = {}
        for known, values in zip(self.inputs.all, table.T, strict=True):
            if (slopes := self._slopes) is not None and known.column != NONE:
                filled, level = np.nan_to_num(values), known.role == Role.LEVELS
                own = slopes[filled.astype(int)] if level else filled * slopes[known.column]
                shares[known.parts] = shares.get(known.parts, 0.0) + own * ~np.isnan(values)
        return shares

    def _find_pieces(self, owners: Indices) -> None:
        members, numbers = self._fit.basis.terms.axes, dict[Parts, int]()
        self._pieces = []
        for varying in product((False, True), repeat=ORDER):
            groups = np.full(len(members), NONE)
            for term, axes in enumerate(members[:, np.array(varying)].tolist()):
                if axes and all(axes):
                    parts = tuple(dict.fromkeys(p for axis in axes for p in self._parts[axis]))
                    groups[term] = numbers.setdefault(parts, len(numbers))
            columns = np.flatnonzero(groups[owners] != NONE)
            self._pieces.append(Piece(varying, columns, groups[owners][columns]))
        self.groups = list(numbers)

    def _heights(self, table: Floats) -> Floats:
        """The value of each axis's tents, or of its line, as tents × rows."""
        axes = self._fit.basis.axes
        positions = np.repeat(locate(axes, table), axes.sizes, axis=0)
        places = np.arange(len(positions)) - np.repeat(self._firsts[:-1], axes.sizes)
        tents = (1.0 - np.abs(positions - places[:, None])).clip(0.0)
        return np.where(np.repeat(axes.forms == LINE, axes.sizes)[:, None], positions, tents)

    def _piece(self, piece: Piece, heights: Floats) -> Floats:
        values = np.ones((len(piece.columns), heights.shape[1]))
        for tents, varies in zip(self._tents[:, piece.columns], piece.varying, strict=True):
            values *= heights[tents] - self._means[tents] if varies else self._means[tents]
        return values
