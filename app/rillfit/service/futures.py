"""What a lane needs of the future in which it puts a request's result."""

from typing import Any, Protocol


class FutureLike(Protocol):
    """An `asyncio.Future`, or something that acts on the result at once."""

    def done(self) -> bool: ...
    def set_result(self, result: Any, /) -> None: ...
    def set_exception(self, error: Exception, /) -> None: ...
