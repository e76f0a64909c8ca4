"""What a call can raise."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple


class RillfitError(Exception):
    """`code` is stable, and `fields` holds what the service names with it, such as `row`."""

    def __init__(
        self, detail: str, code: str = "error", fields: Mapping[str, Any] | None = None
    ) -> None:
        super().__init__(detail)
        self.code, self.fields = code, dict(fields or {})


class Refusal(RillfitError):
    """Nothing has changed, and the same request would be refused again."""


class Unauthorized(Refusal):
    pass


class Forbidden(Refusal):
    pass


class NotFound(Refusal):
    pass


class Conflict(Refusal):
    """The request is sound, but the model's state does not allow it."""


class TooLarge(Refusal):
    pass


class InvalidInput(Refusal):
    pass


class Unavailable(RillfitError):
    """The service stayed out of reach for as long as the client would wait."""


class Unconfirmed(Unavailable):
    """A write may have been applied. Repeating it under `fields["key"]` is safe."""


REFUSALS = {
    401: Unauthorized,
    403: Forbidden,
    404: NotFound,
    409: Conflict,
    413: TooLarge,
    422: InvalidInput,
}


class Failure(NamedTuple):
    sample: dict[str, Any]  # as it was sent; `observe` takes it as it is
    error: Exception


class WriteError(RillfitError):
    """Of a writer's samples, all are stored but these."""

    def __init__(self, failures: Sequence[Failure]) -> None:
        self.failures = list(failures)
        doubt = f", and {len(self.unconfirmed):,} may not be" if self.unconfirmed else ""
        super().__init__(
            f"{len(self.unstored):,} of the samples were not stored{doubt}."
            f" The first cause: {failures[0].error}",
            "not_stored",
        )

    def __reduce__(self) -> tuple[Any, ...]:
        """A process pool rebuilds an error from its arguments."""
        return type(self), (self.failures,)

    @property
    def unstored(self) -> list[dict[str, Any]]:
        return [sample for sample, error in self.failures if not isinstance(error, Unconfirmed)]

    @property
    def unconfirmed(self) -> list[dict[str, Any]]:
        """Those of a batch whose reply never came. It was stored whole or not at all."""
        return [sample for sample, error in self.failures if isinstance(error, Unconfirmed)]
