"""Sharing trust among several experts, by their recent losses."""

import math
from typing import NamedTuple

from rillfit.arrays import Floats
from rillfit.compiled import inlined


class Mixer(NamedTuple):
    regrets: Floats  # each expert's fading loss, beyond the best one's
    shares: Floats


@inlined
def reweigh(mixer: Mixer, losses: Floats, keep: float, most: float) -> None:
    """Exponential weights (Littlestone and Warmuth 1994), with forgetting:

        regret' = keep · regret + loss − the least of those,   share ∝ exp(−regret')

    An expert at the `most` regret has no share, and falls no further behind.
    """
    regrets, shares = mixer
    least, total = math.inf, 0.0
    for expert in range(len(regrets)):
        regrets[expert] = keep * regrets[expert] + losses[expert]
        least = min(least, regrets[expert])
    for expert in range(len(regrets)):
        regrets[expert] = min(regrets[expert] - least, most)
        shares[expert] = math.exp(-regrets[expert]) if regrets[expert] < most else 0.0
        total += shares[expert]
    for expert in range(len(regrets)):
        shares[expert] /= total
