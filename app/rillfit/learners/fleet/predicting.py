"""A member's prediction for one row, which is left in `state.work`."""

import numpy as np

from rillfit.arrays import Design, Floats
from rillfit.compiled import inlined, shared, uncounted
from rillfit.learners.fleet import correction
from rillfit.learners.fleet.correction import CLUES, FIRST_FIT_CLUE, OWN_CLUES, Offer
from rillfit.learners.fleet.member import Member, settle
from rillfit.learners.fleet.state import UNUSED, Outlook, State
from rillfit.linalg.solutions import clear
from rillfit.state import Records

MOST_SCALES = 30.0  # no clue, nor any value that the shared drift sees, counts as larger


@uncounted
def predict_rows(state: State, design: Design, offers: Records[Offer], spreads: Floats) -> None:
    """Afterwards, the work holds the last row's member."""
    for index in range(len(offers)):
        number = row_in_tables(state, design, index)
        gather(state, design, index)
        look(state, number)
        make_offer(state, state.work.outlook, state.work.weights, time_of(design, index))
        offers[index], spreads[index] = state.work.offer, spread_of(state, number, state.work.offer)


@inlined
def row_in_tables(state: State, design: Design, index: int) -> int:
    blank = len(state.tables.recent) - 1
    number: int = design.members[index] if len(design.members) else blank
    return number if 0 <= number < blank else blank


@inlined
def time_of(design: Design, index: int) -> float:
    return design.times[index] if len(design.times) else np.nan


@inlined
def spread_of(state: State, number: int, offer: Offer) -> float:
    return float(np.sqrt(offer.variance * np.exp(state.tables.recent[number].size)))


@inlined
def gather(state: State, design: Design, index: int) -> bool:
    """Spread out the row; False if it is the first to use some column."""
    x, columns, known = state.work.x, state.columns, True
    clear(x)
    for entry in range(design.starts[index], design.starts[index + 1]):
        position = state.positions[design.columns[entry]]
        if position >= 0:
            x[position] = design.values[entry]
        known &= position != UNUSED or design.values[entry] == 0.0
    for i in range(len(x)):
        state.work.centred[i] = columns.active[i] * (x[i] - columns.centres[i])
    return known


@inlined
def standardised(state: State, i: int) -> float:
    value: float = state.work.centred[i] / state.columns.scales[i] if i else state.work.centred[0]
    return min(max(value, -MOST_SCALES), MOST_SCALES)


@inlined
def shared_drift(state: State) -> float:
    """For this row, in units of its member's noise."""
    total = 0.0
    for i in range(len(state.drift)):
        total += state.drift[i] * standardised(state, i)
    return total


@shared
def look(state: State, number: int) -> None:
    """Solve each of the member's fits, and take its outlook."""
    work, recent = state.work, state.tables.recent[number]
    for fit in range(len(work.sights) - 1, -1, -1):
        moments, standings = state.tables.moments[number], state.tables.standings[number]
        _look_through(state, Member(fit, moments[fit], standings[fit]))
    outlook = work.outlook
    outlook.residual, outlook.smoothed = recent.residual, recent.smoothed
    outlook.previous, outlook.target = recent.previous, recent.target
    outlook.drift, outlook.time, outlook.known = recent.drift, recent.time, recent.learned > 0
    correction.write_blend(state.stack, recent.regrets, len(work.sights), outlook)


@inlined
def _look_through(state: State, member: Member) -> None:
    """With C the covariance of the weights, the prediction leans on μ by h = Σ⁻¹ C x / τ."""
    work, populations, fit = state.work, state.populations, member.fit
    settled = settle(populations, state.columns, member, work.posterior)
    solved, x, size = work.posterior.solved, work.centred, len(work.x)
    weights, sight = work.weights[fit], work.sights[fit]
    along, leaning, at_centre = work.vectors[0], work.vectors[1], 0.0
    for i in range(size):
        weights[i] = state.columns.active[i] * (populations.means[fit, i] + solved[i, size])
        at_centre += weights[i] * state.columns.centres[i]
    sight.prediction = _dot(weights, x)
    weights[0] -= at_centre
    _multiply(solved, x, 1.0, along)
    _multiply(populations.precisions[fit], along, 1.0 / settled.reach, leaning)
    _multiply(populations.doubts[fit], leaning, 1.0, work.gains[fit])
    sight.doubt = max(_dot(along, x), 0.0) + max(_dot(work.gains[fit], leaning), 0.0)
    sight.noise, sight.dof = settled.noise, settled.dof + populations.noises[fit].dof
    sight.next_noise, sight.next_reach = settled.next_noise, settled.next_reach


@shared
def make_offer(state: State, outlook: Outlook, weights: Floats, time: float) -> None:
    """From this outlook of the member, which may be an earlier one, and the weights it had then."""
    work, clues = state.work, len(state.stack.coefficients)
    offer, sight = work.offer, work.sights[0]
    offer.base, offer.noise = _dot(weights[0], work.x), sight.noise
    offer.lead = time - outlook.time if outlook.known else np.nan
    for clue in range(CLUES):
        offer.clues[clue] = 0.0
    if clues and outlook.known:
        offer.clues[0], offer.clues[1] = outlook.residual, outlook.smoothed
        offer.clues[2], offer.clues[3] = outlook.previous, outlook.target - offer.base
    if clues > OWN_CLUES and not state.tables.past_weights.shape[1]:
        offer.clues[4], offer.clues[5] = shared_drift(state) * np.sqrt(sight.noise), outlook.drift
    bound = MOST_SCALES * np.sqrt(sight.noise / state.progress.weight + sight.doubt)
    for clue in range(FIRST_FIT_CLUE):
        offer.clues[clue] = min(max(offer.clues[clue], -bound), bound)
    for fit in range(1, len(weights)):
        offer.clues[FIRST_FIT_CLUE + fit - 1] = _dot(weights[fit], work.x) - offer.base
    student = (1.0 + 1.3 / sight.dof) ** 2  # Student's 97.5% point over the normal's, roughly
    offer.variance = student * sight.noise / state.progress.weight + sight.doubt
    correction.blend_clues(state.stack.usual, outlook, offer)


@inlined
def _dot(left: Floats, right: Floats) -> float:
    total = 0.0
    for i in range(len(right)):
        total += left[i] * right[i]
    return total


@shared
def _multiply(symmetric: Floats, vector: Floats, scale: float, out: Floats) -> None:
    clear(out)
    for i in range(len(vector)):
        value = scale * vector[i]
        for j in range(len(vector)):
            out[j] += value * symmetric[i, j]
