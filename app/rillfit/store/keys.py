"""The names of Redis keys. A model's keys share a hash tag, and so a cluster slot."""

from typing import NamedTuple
from urllib.parse import quote

MODELS = b"rillfit:models"


class Keys(NamedTuple):
    """In the order that the scripts expect."""

    head: bytes
    log: bytes
    receipts: bytes
    receipt_ages: bytes
    pending: bytes
    pending_ages: bytes
    blocks: bytes
    block_ages: bytes

    @classmethod
    def of(cls, name: str) -> "Keys":
        tag = quote(name, safe="")
        return cls(*(f"rillfit:{{{tag}}}:{field}".encode() for field in cls._fields))
