"""Estimating what the members share, μ, Σ and σ₀², from their summaries alone."""

from contextlib import suppress
from typing import NamedTuple

import numpy as np
import scipy

from rillfit import limits
from rillfit.arrays import GOLDEN, Floats, Indices, Mask
from rillfit.compiled import uncounted
from rillfit.learners.fleet.member import (
    LEAST,
    MOST,
    Columns,
    Member,
    Populations,
    Posterior,
    noisiness,
    settle,
)
from rillfit.learners.fleet.state import Tables

# More rounds and members come nearer to the maximum of the likelihood, and slow a large file.
ROUNDS, FEW_MEMBERS, MOST_MEMBERS, ROWS_A_MEMBER = 4, 256, 2048, 4
ODD = 100.0  # times the usual distance from the centre. Less leaves out the tail of a skewed fleet
# Two made-up members keep Σ from collapsing while few real ones inform it. One has no
# correlations. The other departs by this share of the target's variance in every column, or by
# so many times Σ if that is less.
WIDE_SHARE, WIDE_TIMES = 0.25, 3.0
FINEST = 1e-12  # the least share of the target's variance that Σ or σ₀² may have


class Survey(NamedTuple):
    """Sums over members, where u = w − μ has the posterior covariance C."""

    departures: Floats  # of u / τ
    squares: Floats  # of u uᵀ / τ
    explained: Floats  # of Σ − C / τ
    information: Floats  # of (Σ − C / τ) / τ
    misfits: Floats  # this and the next are for each member
    dofs: Floats


class Spread(NamedTuple):
    """Of the target, then each column but the intercept, over some members."""

    members: Indices
    centres: Floats
    variances: Floats
    weight: float  # of a usual row


def sample_of(members: Indices, rows: int) -> Indices:
    """As many as so many rows can pay for, spread so that no period in their order biases them."""
    count = min(max(rows // ROWS_A_MEMBER, FEW_MEMBERS), MOST_MEMBERS)
    if len(members) <= count:
        return members
    return members[(np.arange(count) * GOLDEN % 1.0 * len(members)).astype(np.int64)]


def spread_of(tables: Tables, members: Indices, weight: float) -> Spread:
    """Without the members that lie absurdly far from the rest, in any column."""
    ends = np.cumsum(np.arange(1, int(np.sqrt(2 * tables.moments.shape[2])) + 1))
    moments, counts = tables.moments[members, 0], tables.standings["count"][members, 0]
    totals = np.where(moments[:, 0] > 0, moments[:, 0], counts * weight)
    means, within = moments[:, ends[:-1]], moments[:, ends[1:] - 1] / totals[:, None]
    squares = (means - np.sort(means, axis=0)[(len(means) - 1) // 2]) ** 2 + within
    zeros = (squares == 0).sum(axis=0)
    quartiles = np.minimum(zeros + (len(means) - zeros - 1) * 3 // 4, len(means) - 1)
    usual = np.sort(squares, axis=0)[quartiles, np.arange(len(quartiles))]
    plain: Mask = (squares <= ODD**2 * usual).all(axis=1)
    plain |= not plain.any()
    means, within = means[plain], within[plain]
    variances = means.var(axis=0) + within.mean(axis=0)
    return Spread(members[plain], means.mean(axis=0), variances, float(np.median(totals / counts)))


def rescale(columns: Columns, spread: Spread, rows: int) -> None:
    """A column's variance is for each row that varies it, so a rare one is not magnified."""
    variances = spread.variances.copy()
    variances[1:] *= rows / np.maximum(columns.changes[1:], 1.0)
    varied = variances > (1e-13 * spread.centres) ** 2
    columns.scales[0] = abs(spread.centres[0]) or 1.0
    columns.scales[varied] = np.sqrt(variances[varied])
    columns.scales[:] = columns.scales.clip(1 / limits.MAGNITUDE, limits.MAGNITUDE)


def move_centres(
    populations: Populations, columns: Columns, spread: Spread, active: Floats
) -> None:
    centres, moving = np.append(0.0, spread.centres[1:]), np.eye(len(active))
    moving[0] += (centres - columns.centres) * active
    columns.centres[:] = centres
    populations.means[:] = populations.means @ moving.T
    populations.covariances[:] = moving @ populations.covariances @ moving.T


def start_anew(populations: Populations, scales: Floats, fresh: Mask, spread: Spread) -> None:
    """Give these columns the prior of knowing nothing. `scales` are the weights' natural sizes."""
    populations.covariances[:, fresh] = populations.covariances[:, :, fresh] = 0.0
    populations.covariances[:, fresh, fresh] = scales[fresh] ** 2 / 2
    populations.means[:, fresh] = 0.0
    if fresh[0]:
        populations.means[:, 0] = spread.centres[0]
        populations.noises["variance"] = np.clip(scales[0] ** 2 * spread.weight / 2, LEAST, MOST)
        populations.noises["dof"] = 4.0


def pool(
    populations: Populations, columns: Columns, tables: Tables, spread: Spread, scales: Floats
) -> None:
    """Restricted maximum likelihood, by rounds that start from the last estimates.

    The work is in whitened coordinates, where Σ = L Lᵀ is the identity.
    """
    few = spread.members[np.argsort(spread.members * GOLDEN % 1.0)[:FEW_MEMBERS]]
    for fit in range(len(populations.means)):
        with np.errstate(all="ignore"), suppress(np.linalg.LinAlgError):
            for last in [False] * ROUNDS + [True]:
                root, inverse = _roots(populations.covariances[fit] / np.outer(scales, scales))
                root, inverse = scales[:, None] * root, inverse / scales
                _keep(populations.covariances[fit], root @ root.T)
                _keep(populations.precisions[fit], inverse.T @ inverse)
                members = spread.members if last else few
                survey = _surveyed(populations, columns, tables, fit, members)
                _move_mean(populations, fit, survey, (root, inverse), scales, spread.centres[0])
                if not last:
                    covariance = _next_covariance(survey, inverse, scales)
                    _keep(populations.covariances[fit], root @ covariance @ root.T)
                    _move_noise(populations, fit, survey, scales[0] ** 2 * spread.weight)


def _keep(estimate: Floats, new: Floats) -> None:
    if (np.abs(new) < MOST**1.5).all():
        estimate[:] = new


def _roots(matrix: Floats) -> tuple[Floats, Floats]:
    """The symmetric square root and its inverse."""
    values, vectors = np.linalg.eigh(matrix)
    roots = np.sqrt(np.maximum(values, FINEST * max(values[-1], 1.0)))
    return (vectors * roots) @ vectors.T, (vectors / roots) @ vectors.T


def _move_mean(
    populations: Populations,
    fit: int,
    survey: Survey,
    whitening: tuple[Floats, Floats],
    scales: Floats,
    level: float,
) -> None:
    """One Newton step is exact. A weak prior puts each slope at 0, and the fit at `level`."""
    root, inverse = whitening
    prior, away = scales**-2.0, populations.means[fit].copy()
    prior[0] *= 1e-6
    away[0] -= level
    information = inverse @ survey.information @ inverse.T + (root.T * prior) @ root
    half = root @ _roots(information)[1]
    step = half @ (half.T @ (inverse.T @ (inverse @ survey.departures) - prior * away))
    _keep(populations.means[fit], populations.means[fit] + step)
    _keep(populations.doubts[fit], half @ half.T)


def _next_covariance(survey: Survey, inverse: Floats, scales: Floats) -> Floats:
    """Solve Σ T Σ = S, which never lowers the likelihood and outruns EM (Zhou et al. 2019)."""
    values, vectors = np.linalg.eigh((inverse * scales**2) @ inverse.T)
    wide = (vectors * np.minimum(WIDE_SHARE * values, WIDE_TIMES)) @ vectors.T
    unrelated = (inverse * np.sum(np.linalg.inv(inverse) ** 2, axis=1)) @ inverse.T
    explained = inverse @ survey.explained @ inverse.T
    squares = inverse @ survey.squares @ inverse.T + explained / len(survey.dofs)
    root, undone = _roots(explained + 2 * np.eye(len(scales)))
    covariance: Floats = undone @ _roots(root @ (squares + wide + unrelated) @ root)[0] @ undone
    return covariance


def _move_noise(populations: Populations, fit: int, survey: Survey, total: float) -> None:
    """The degrees of freedom are from the scatter of the members' log variances (Smyth 2004)."""
    noise = populations.noises[fit]
    telling = survey.dofs > 1e-6
    if (noisy := telling & (survey.misfits > 0)).any():  # a constant member says nothing of others
        telling = noisy
    dofs, ratios = survey.dofs[telling], survey.misfits[telling] / survey.dofs[telling]
    ratios = np.minimum(ratios / noise.variance, MOST)
    if (enough := dofs >= 1).sum() >= 3:
        halves = dofs[enough] / 2
        logs = np.log(ratios[enough] + 1e-6) - scipy.special.digamma(halves) + np.log(halves)
        chance = scipy.special.zeta(2, halves)
        weights = (chance + 2 / noise.dof) ** -2.0
        excess = (logs - weights @ logs / weights.sum()) ** 2 - chance
        scatter = max((weights @ excess + 1.0) / (weights.sum() + 2.0), 0.02)
        noise.dof = 2 / scatter + 1.4 / (1 + np.sqrt(scatter))  # trigamma's inverse, roughly
    # A made-up member keeps σ₀² up while the rows cannot tell noise from departures.
    ratios = np.append(ratios, min(WIDE_SHARE * total / noise.variance, WIDE_TIMES + 1))
    dofs = np.append(np.minimum(dofs, noise.dof), 1.0)
    weights = dofs / (noise.dof + dofs * ratios)
    variance = noise.variance * (weights @ ratios) / weights.sum()
    noise.variance = min(max(variance, FINEST * total, LEAST), MOST)


def _surveyed(
    populations: Populations, columns: Columns, tables: Tables, fit: int, members: Indices
) -> Survey:
    size = len(columns.active)
    survey = Survey(np.zeros(size), *np.zeros((3, size, size)), *np.zeros((2, len(members))))
    _survey(populations, columns, tables, fit, members, Posterior.blank(size), survey)
    return survey


@uncounted
def _survey(
    populations: Populations,
    columns: Columns,
    tables: Tables,
    fit: int,
    members: Indices,
    posterior: Posterior,
    survey: Survey,
) -> None:
    solved, covariance, size = posterior.solved, populations.covariances[fit], len(columns.active)
    for index, number in enumerate(members):
        standing = tables.standings[number][fit]
        member = Member(fit, tables.moments[number, fit], standing)
        settled = settle(populations, columns, member, posterior)
        standing.noise, standing.reach = settled.next_noise, settled.next_reach
        survey.misfits[index] = settled.misfit / noisiness(settled.reach)
        survey.dofs[index], share = settled.dof, 1.0 / settled.reach
        for i in range(size):
            survey.departures[i] += share * solved[i, size]
            for j in range(size):
                explained = covariance[i, j] - share * solved[i, j]
                survey.squares[i, j] += share * solved[i, size] * solved[j, size]
                survey.explained[i, j] += explained
                survey.information[i, j] += share * explained
