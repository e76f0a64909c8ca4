"""Refusals. Each message is shown to the user, so it names the cause and the fix."""


class RillfitError(Exception):
    pass


class InvalidInput(RillfitError):
    pass


class Unauthorized(RillfitError):
    pass


class Forbidden(RillfitError):
    pass


class NotFound(RillfitError):
    pass


class Conflict(RillfitError):
    """The request is sound, but the model's state does not allow it."""


class TooLarge(RillfitError):
    pass


class Unavailable(RillfitError):
    """Redis is away or the worker is overloaded; the same request may succeed later."""
