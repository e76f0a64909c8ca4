"""A place in a model's log. `lua/common.lua` says what its fields mean."""

from typing import NamedTuple


class Cursor(NamedTuple):
    generation: bytes
    position: int
    n: int
    token: bytes

    @classmethod
    def parse(cls, text: bytes) -> "Cursor":
        generation, position, n, token = text.split(b":")
        return cls(generation, int(position), int(n), token)

    def spelled(self) -> bytes:
        return b"%b:%d:%d:%b" % self
