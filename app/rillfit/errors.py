"""Refusals. Each message is shown to the user, so it names the cause and the fix."""


class RillfitError(Exception):
    """`code` and `fields` say the same to a program, which may word its own way out."""

    code = "error"

    def __init__(self, message: str = "", /, code: str | None = None, **fields: object) -> None:
        super().__init__(message)
        self.code, self.fields = code or self.code, fields


class InvalidInput(RillfitError):
    code = "invalid_input"


class Unauthorized(RillfitError):
    code = "unauthorized"


class Forbidden(RillfitError):
    code = "forbidden"


class NotFound(RillfitError):
    code = "not_found"


class Conflict(RillfitError):
    """The request is sound, but the model's state does not allow it."""

    code = "conflict"


class TooLarge(RillfitError):
    code = "too_large"


class Unavailable(RillfitError):
    """Redis is away or the worker is overloaded; the same request may succeed later."""

    code = "unavailable"
