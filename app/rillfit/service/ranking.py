"""Putting models in order: by name, or by what their summaries say."""

import asyncio
import math
import re
import time
from collections.abc import Awaitable, Callable
from functools import lru_cache
from typing import Literal, NamedTuple, get_args

from rillfit.reports.replies import Brief, Status

Order = Literal["name", "n", "rate", "skill", "verdict"]

FRESH_MODELS = 1000  # up to here every listing reads every summary; more would slow each poll
SURVEY_SHARE = 0.05  # of a worker's time, at most, for surveys of more models than that


class Rank(NamedTuple):
    """As little as ordering needs, since a worker keeps one for each model."""

    name: str
    n: int
    rate: float
    skill: float
    status: Status

    @classmethod
    def of(cls, brief: Brief) -> "Rank":
        skill = math.inf if brief.skill is None else brief.skill
        return cls(brief.name, brief.n, brief.rate, skill, brief.verdict.status)


ORDERS: dict[Order, Callable[[Rank], tuple[float, ...]]] = {
    "name": lambda rank: (),
    "n": lambda rank: (-rank.n,),
    "rate": lambda rank: (-rank.rate,),
    "skill": lambda rank: (rank.skill,),
    "verdict": lambda rank: (get_args(Status).index(rank.status), rank.skill),
}


@lru_cache(2)  # a page asks for the same names twice a second
def in_natural_order(names: tuple[str, ...]) -> list[str]:
    """Whatever the letter case, with `pump-9` before `pump-10`."""

    def pieces(name: str) -> list[str | int]:
        split = re.split("([0-9]+)", name.casefold())
        return [int(piece) if index % 2 else piece for index, piece in enumerate(split)]

    return sorted(names, key=pieces)


class Survey:
    def __init__(self, briefs: Callable[[list[str]], Awaitable[list[Brief]]]) -> None:
        self._briefs = briefs
        self._ranks: dict[str, Rank] = {}
        self._due = 0.0
        self._surveying = asyncio.Lock()

    async def ranks(self, names: list[str]) -> list[Rank]:
        """Of many models, those that were seen before may be a little out of date."""
        if len(names) <= FRESH_MODELS:
            return [*map(Rank.of, await self._briefs(names))]
        async with self._surveying:
            started = time.monotonic()
            if renewing := started >= self._due:
                self._ranks = {}
            unknown = [name for name in names if name not in self._ranks]
            for start in range(0, len(unknown), FRESH_MODELS):
                found = await self._briefs(unknown[start : start + FRESH_MODELS])
                self._ranks |= {brief.name: Rank.of(brief) for brief in found}
            if renewing:
                self._due = started + (time.monotonic() - started) / SURVEY_SHARE
            return [self._ranks[name] for name in names if name in self._ranks]
