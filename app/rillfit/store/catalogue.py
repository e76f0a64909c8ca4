"""The list of models. It lies in another cluster slot than they do, so it is only a hint."""

from rillfit import limits
from rillfit.errors import TooLarge
from rillfit.store.calls import Calls, Script
from rillfit.store.keys import MODELS

ENLIST = Script.named("enlist")


class Catalogue:
    def __init__(self, calls: Calls) -> None:
        self._calls = calls

    async def reserve(self, name: str) -> None:
        if not await self._calls.run(ENLIST, [MODELS], name, limits.MODELS):
            raise TooLarge(f"There are {limits.MODELS:,} models, which is the limit. Delete some.")

    async def add(self, name: str) -> None:
        await self._calls.call("ZADD", MODELS, 0, name)

    async def remove(self, name: str) -> None:
        await self._calls.call("ZREM", MODELS, name)

    async def probe(self) -> None:
        """A write that changes nothing, and fails where a real one would."""
        await self._calls.call("ZADD", MODELS, "XX", 0, "")

    async def page(self, search: str, offset: int, limit: int) -> tuple[list[str], int]:
        """Names in order, and how many there are in all."""
        if not search:
            names = await self._calls.call("ZRANGE", MODELS, offset, offset + limit - 1)
            return [name.decode() for name in names], await self._calls.call("ZCARD", MODELS)
        every = (name.decode() for name in await self._calls.call("ZRANGE", MODELS, 0, -1))
        wanted = search.casefold()
        found = [name for name in every if wanted in name.casefold()]
        return found[offset : offset + limit], len(found)
