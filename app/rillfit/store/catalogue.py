"""The list of models. It lies in another cluster slot than they do, so it is only a hint."""

from collections.abc import Awaitable, Callable

from rillfit.errors import TooLarge
from rillfit.store.calls import Calls, Script
from rillfit.store.keys import MODELS

ENLIST = Script.named("enlist")


class Catalogue:
    def __init__(self, calls: Calls, most: int) -> None:
        self._calls, self._most = calls, most

    async def reserve(self, name: str) -> None:
        if not await self._calls.run(ENLIST, [MODELS], name, self._most):
            raise TooLarge(f"There are {self._most:,} models, which is the limit. Delete some.")

    async def amend(self, name: str, listed: bool, exists: Callable[[], Awaitable[bool]]) -> None:
        """A racing creation or deletion may amend it too; whoever comes last leaves it right."""
        if listed:
            await self._calls.call("ZADD", MODELS, 0, name)
        else:
            await self._calls.call("ZREM", MODELS, name)
        if await exists() != listed:
            await self.amend(name, not listed, exists)

    async def names(self, search: str) -> list[str]:
        """Those that have this in them, in any letter case."""
        every = (name.decode() for name in await self._calls.call("ZRANGE", MODELS, 0, -1))
        wanted = search.casefold()
        return [name for name in every if wanted in name.casefold()]
