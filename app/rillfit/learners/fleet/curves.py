"""A fleet's curves: the shape that members share, on top of the pooled linear fit."""

from collections.abc import Collection
from typing import Any

import numpy as np

from rillfit.arrays import Floats, Indices
from rillfit.learners.protocol import MemberFit
from rillfit.learners.shaped.effects import Effects, Parts


class PooledEffects(Effects):
    def __init__(self, shape: Effects, pooled: MemberFit) -> None:
        vars(self).update(vars(shape))
        self._pooled, self._owners = pooled, self.inputs.wiring.inputs
        self._used = np.flatnonzero((pooled.weights != 0) & (self._owners >= 0))
        self._usual = self.column_means(np.arange(len(self._owners)))

    @property
    def average(self) -> float:
        return super().average + float(self._usual @ self._pooled.weights)

    def of(self, table: Floats) -> dict[Parts, Floats]:
        effects, columns = super().of(table), self._used
        shares = self._from_usual(table, columns) * self._pooled.weights[columns]
        for column, share in zip(columns, shares.T, strict=True):
            effects[self._parts_of(column)] = effects.get(self._parts_of(column), 0.0) + share
        return effects

    def along(self, parts: Collection[str], table: Floats) -> tuple[Floats, Floats]:
        centres, errors = super().along(parts, table)
        moving = self._used[[set(self._parts_of(column)) <= {*parts} for column in self._used]]
        rows = np.tile(self._usual, (len(table), 1))
        rows[:, moving] += self._from_usual(table, moving)
        own = np.linalg.norm(rows @ self._pooled.spread, axis=1)
        return centres + rows @ self._pooled.weights, np.hypot(errors, own)

    def _parts_of(self, column: np.integer[Any]) -> Parts:
        return self.inputs.all[int(self._owners[column])].parts

    def _from_usual(self, table: Floats, columns: Indices) -> Floats:
        """These columns of the design, less their means."""
        values = np.nan_to_num(table[:, self._owners[columns]])
        values = np.where(self.inputs.wiring.is_level[columns], values == columns, values)
        return np.asarray(values - self._usual[columns])
