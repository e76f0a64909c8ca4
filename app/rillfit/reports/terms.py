"""A shape's terms, weightiest first, each in a sentence."""

from typing import Literal

import numpy as np

from rillfit.arrays import Floats
from rillfit.design.sources import Role
from rillfit.learners.shaped.effects import Effects, Parts
from rillfit.model.model import Model
from rillfit.model.sweeps import WEEKDAYS
from rillfit.reports.replies import Reply

TermKind = Literal["line", "curve", "levels", "interaction"]
NEGLIGIBLE = 0.002  # of the terms' sizes together; a smaller one is left out
STRAIGHT = 0.995  # the correlation of an effect with its feature, from which it is called a line
TURN = 0.2  # of a curve's height: a smaller way back does not make a peak or a dip


class Term(Reply):
    features: list[str]
    kind: TermKind
    importance: float  # its share of all the terms' effects
    effect: float  # the standard deviation of what it adds, in the target's units
    description: str


def terms_of(model: Model, effects: Effects, top: int | None) -> list[Term]:
    slope = model.learner.unscaled(np.array([effects.average]))[1][0]
    shares = {parts: slope * values for parts, values in effects.of(effects.sample).items()}
    sizes = {parts: float(values.std()) for parts, values in shares.items()}
    least = NEGLIGIBLE * sum(sizes.values())
    ranked = sorted((parts for parts in sizes if sizes[parts] > least), key=lambda p: -sizes[p])
    total, terms = sum(sizes[parts] for parts in ranked), []
    for parts in ranked[:top]:
        kind, words = _told(model, effects, parts, shares[parts])
        terms.append(Term([*parts], kind, sizes[parts] / total, sizes[parts], words))
    return terms


def _told(model: Model, effects: Effects, parts: Parts, shares: Floats) -> tuple[TermKind, str]:
    name, target = parts[0], model.settings.target
    if len(parts) > 1:
        return "interaction", f"The effect of {name} depends on {' and '.join(parts[1:])}."
    if (place := effects.input_of(name)) is None:
        return "curve", f"{target} follows the basis that the settings give {name}."
    values, role = effects.sample[:, place], effects.inputs.all[place].role
    values, firsts = np.unique(values, return_index=True)
    values, shares = values[~np.isnan(values)], shares[firsts[~np.isnan(values)]]
    if len(values) < 2 or not np.ptp(shares):
        return "levels", f"{target} depends on whether {name} is missing."
    weekday = name.endswith(".weekday") and name not in model.layout.index

    def spelled(value: float) -> str:
        if role == Role.LEVELS:
            return model.layout.labels[int(value)].removeprefix(f"{name}=")
        if role == Role.DATE:
            return str(np.datetime64(int(value), "D"))
        return WEEKDAYS[int(value)] if weekday else _rounded(value)

    high, low = spelled(values[shares.argmax()]), spelled(values[shares.argmin()])
    if role == Role.LEVELS or weekday:
        words = f"{target} is highest where {name} is {high}, and lowest where it is {low}."
        return "levels", words
    rise, height = shares[-1] - shares[0], np.ptp(shares)
    moves = f"{target} {'rises' if rise > 0 else 'falls'}"
    if abs(np.corrcoef(values, shares)[0, 1]) > STRAIGHT:
        step = "day" if role == Role.DATE else "1"
        about = "about " if model.learner.power() < 1 else ""
        slope = _rounded(abs(rise) / (values[-1] - values[0]))
        return "line", f"{moves} by {about}{slope} for each {step} of {name}."
    if abs(rise) > (1 - TURN) * height:
        return "curve", f"{moves} with {name} along a curve, by {_rounded(height)} in all."
    return "curve", f"{target} is highest where {name} is near {high}, and lowest near {low}."


def _rounded(value: float) -> str:
    return f"{value:,.0f}" if 1_000 <= abs(value) < 1e15 else f"{value:.4g}"
