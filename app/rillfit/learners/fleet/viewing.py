"""Reading a panel: a member's weights and their doubt, in the columns of the design."""

import numpy as np

from rillfit.arrays import Design, Floats, Indices
from rillfit.learners.fleet.correction import FIRST_FIT_CLUE, STACKED, Offer
from rillfit.learners.fleet.member import cells
from rillfit.learners.fleet.predicting import predict_rows
from rillfit.learners.fleet.state import State
from rillfit.learners.protocol import MemberFit


def weights_of(state: State, member: int) -> Floats:
    """The fits are blended as in the member's next prediction. `state.work` is left on it."""
    row = Design(np.zeros(2, np.int64), np.empty(0, np.int32), np.empty(0), np.array([member]))
    predict_rows(state, row, Offer.many(1), np.empty(1))
    outlook, base, others = state.work.outlook, state.work.weights[0], state.work.weights[1:]
    stacked = outlook.shares[STACKED] * outlook.coefficients[FIRST_FIT_CLUE:]
    shares = (outlook.shares[1:STACKED] + stacked)[: len(others)]
    return _in_design(state.positions, base + shares @ (others - base))


def fit_of(state: State, member: int) -> MemberFit:
    weights, work, columns = weights_of(state, member), state.work, state.columns
    own, doubts = work.posterior.solved[:, :-1], state.populations.doubts[0]
    leaning = own @ state.populations.precisions[0] / work.sights[0].next_reach
    covariance = own + leaning @ doubts @ leaning.T if work.outlook.known else doubts
    values, vectors = np.linalg.eigh(np.nan_to_num(covariance))
    spread = columns.active[:, None] * vectors * np.sqrt(values.clip(0.0))
    spread[0] -= columns.centres @ spread
    return MemberFit(
        weights=weights,
        spread=_in_design(state.positions, spread),
        noise=float(np.sqrt(work.sights[0].next_noise)),
        corrected=bool(work.outlook.shares[STACKED] and state.stack.coefficients.any()),
    )


def usual_values(state: State, members: Indices, columns: Indices) -> tuple[Floats, Floats]:
    """Each member's means of these columns, or the fleet's; and each column's scale."""
    positions, blank = state.positions[columns].clip(0), len(state.tables.recent) - 1
    moments, own = state.tables.moments[np.minimum(members, blank), 0], positions > 0
    means = moments[:, [cells(position) for position in positions]]
    means = np.where(moments[:, :1] > 0, means, state.columns.centres[positions])
    return means * own, state.columns.scales[positions] * own


def _in_design(positions: Indices, rows: Floats) -> Floats:
    """With a row for each column of the design, of zeros where members do not depart."""
    placed, own = np.zeros((len(positions), *rows.shape[1:])), positions >= 0
    placed[own] = rows[positions[own]]
    return placed
