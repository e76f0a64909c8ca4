"""Making a write that replaces a model's state happen once, though it is tried or sent again."""

from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import wraps
from typing import Generic, NamedTuple, ParamSpec

from rillfit.errors import Conflict, RillfitError
from rillfit.service.offloading import Result
from rillfit.service.writes import vet_receipt
from rillfit.store.log import Log, Rewritten
from rillfit.store.receipts import Claim, Receipt

TRIES = 20

Given = ParamSpec("Given")


class Installed(NamedTuple, Generic[Result]):
    value: Result | None  # None if an earlier request with the same key did the work
    note: str = ""  # in that request's receipt

    @property
    def repeated(self) -> bool:
        return self.value is None


async def once(
    log: Log, claim: Claim | None, attempt: Callable[[], Awaitable[Result | None]]
) -> Installed[Result]:
    """An attempt gives None when another change of the model came first."""
    for _ in range(TRIES):
        if receipt := await receipt_of(log, claim):
            return Installed(None, receipt.note)
        try:
            if (result := await attempt()) is not None:
                return Installed(result)
        except Rewritten:
            continue
        except RillfitError:
            if not await receipt_of(log, claim):  # a twin may just have done it
                raise
    raise Conflict(
        "The model was changed by others at each try, and is as they left it. Try again."
    )


def rereading(read: Callable[Given, Awaitable[Result]]) -> Callable[Given, Awaitable[Result]]:
    """Starts again when the log that it reads is rewritten."""

    @wraps(read)
    async def again(*arguments: Given.args, **named: Given.kwargs) -> Result:
        for _ in range(TRIES):
            with suppress(Rewritten):
                return await read(*arguments, **named)
        raise Rewritten

    return again


async def receipt_of(log: Log, claim: Claim | None) -> Receipt | None:
    if claim and (receipt := await log.receipt(claim.key)):
        vet_receipt(claim, receipt)
        return receipt
    return None
