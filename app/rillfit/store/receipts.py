"""What a write under an idempotency key brings to Redis, and what it leaves there."""

from typing import NamedTuple


class Claim(NamedTuple):
    """An idempotency key, and a digest of the request that bears it."""

    key: str
    digest: str


class Receipt(NamedTuple):
    digest: str
    n: int  # the number of its last sample
    samples: int = 0
    note: str = ""  # what else the write needs to repeat its reply

    @classmethod
    def parse(cls, text: bytes) -> "Receipt | None":
        if not text:
            return None
        digest, n, *ending = text.decode().split(":", 3)
        samples, note = ending or ("0", "")
        return cls(digest, int(n), int(samples), note)

    @staticmethod
    def ending(samples: int, note: str) -> str:
        """Redis puts the digest and `n` before it."""
        return f":{samples}:{note}"
