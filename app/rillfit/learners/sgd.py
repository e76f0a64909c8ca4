"""Stochastic gradient descent on raw, sparse rows: O(non-zeros) a sample."""

import math
from typing import Self

import msgspec
import numpy as np

from rillfit.arrays import Design, Floats, Mask, require_shape
from rillfit.learners import sgd_steps as steps
from rillfit.learners.horizon import blank_ring, widened
from rillfit.learners.learned import Learned
from rillfit.learners.sgd_steps import ERROR, LEARNERS, LOSS, MUTED, PLACE, SHARE

# The loss that the quicker learners must make up before they overrule a refit.
HANDICAP = 10.0


class Sgd(msgspec.Struct):
    """`sgd_steps` has the method and the layout of the arrays, which keep spare columns."""

    intercept: bool
    rate: float | None
    ridge: float
    forgetting: float
    robust: bool
    width: int
    state: Floats
    table: Floats
    common: Floats
    ring: Floats

    @classmethod
    def blank(
        cls,
        intercept: bool,
        rate: float | None,
        ridge: float,
        half_life: float | None,
        horizon: int,
        robust: bool,
    ) -> Self:
        state = np.zeros(steps.STATE_SIZE)
        state[SHARE] = 1.0
        return cls(
            intercept=intercept,
            rate=rate,
            ridge=float(ridge),
            forgetting=-math.expm1(-math.log(2) / half_life) if half_life else 0.0,
            robust=robust,
            width=0,
            state=state,
            table=np.zeros((1, steps.TABLE_SIZE)),
            common=np.zeros(0),
            ring=widened(blank_ring(horizon), 1),
        )

    @property
    def skipped(self) -> int:
        return int(self.state[steps.SKIPPED])

    def grow(self, width: int) -> None:
        self.width = max(self.width, width)
        if width > len(self.table):
            capacity = max(width, len(self.table) * 5 // 4)
            self.table = np.pad(self.table, ((0, capacity - len(self.table)), (0, 0)))
            self.ring = widened(self.ring, capacity)

    def check(self, width: int, horizon: int) -> None:
        capacity = max(self.table.size // steps.TABLE_SIZE, width, 1)
        require_shape(self.state, steps.STATE_SIZE)
        require_shape(self.table, capacity, steps.TABLE_SIZE)
        require_shape(self.common, self.common.size)
        require_shape(self.ring, len(blank_ring(horizon)), capacity)
        if self.width != width or not np.isfinite(self.state).all():
            raise ValueError("the learner's state does not fit its columns")

    def learn(self, design: Design, targets: Floats, weights: Floats) -> Learned:
        out = np.empty((5, len(targets)))
        self.common = steps.learn_rows(
            self.state, self.table, self.common, self.ring, *design, targets, weights, out,
            int(self.intercept), float(self.rate or 0), self.ridge, self.forgetting, self.robust,
        )  # fmt: skip
        predictions, unknown = out[steps.PREDICTION], out[steps.SPREAD]
        ahead = out[steps.AHEAD] if len(self.ring) else predictions
        return Learned(predictions, ahead, unknown, unknown, out[steps.WEIGHT], out[steps.STEADY])

    def weights(self) -> Floats:
        return self.table[: self.width, :LEARNERS] @ self.state[SHARE:LOSS]

    def predict(self, design: Design) -> Floats:
        predictions = np.empty(len(design.starts) - 1)
        steps.predict_rows(self.state, self.table, *design, predictions)
        return predictions

    def adopt(self, weights: Floats, active: Mask | None = None) -> None:
        """Go on from a refit, trusting the steadiest learner until another does better.

        Columns that are not active keep their weights until the next refit.
        """
        self.table[: self.width, MUTED] = False if active is None else ~active
        common = np.flatnonzero((self.table[:, PLACE] > 0) & (self.table[:, MUTED] == 0))
        self.table[:, PLACE], self.common = 0.0, common.astype(float)
        self.table[common, PLACE] = np.arange(1, len(common) + 1)
        self.table[: self.width, :LEARNERS] = weights[:, None]
        self.state[SHARE:LOSS] = np.arange(LEARNERS) == 0
        self.state[LOSS:ERROR] = HANDICAP * (np.arange(LEARNERS) > 0)
