"""Making a write that replaces a model's state happen once, though it is tried or sent again."""

from collections.abc import Awaitable, Callable
from typing import Generic, NamedTuple

from rillfit.errors import Conflict, RillfitError
from rillfit.service.offloading import Result
from rillfit.service.writes import vet_receipt
from rillfit.store.log import Claim, Log

TRIES = 20


class Installed(NamedTuple, Generic[Result]):
    value: Result | None  # None if an earlier request with the same key did the work

    @property
    def repeated(self) -> bool:
        return self.value is None


async def once(
    log: Log, claim: Claim | None, attempt: Callable[[], Awaitable[Result | None]]
) -> Installed[Result]:
    """An attempt gives None when another change of the model came first."""
    for _ in range(TRIES):
        if await _is_repeat(log, claim):
            return Installed(None)
        try:
            if (result := await attempt()) is not None:
                return Installed(result)
        except RillfitError:
            if not await _is_repeat(log, claim):  # a twin may just have done it
                raise
    raise Conflict(
        "The model was changed by others at each try, and is as they left it. Try again."
    )


async def _is_repeat(log: Log, claim: Claim | None) -> bool:
    if claim and (receipt := (await log.recall(claim, []))[0]):
        vet_receipt(claim, receipt)
        return True
    return False
