"""How large Arrow data will be. PyArrow tells that only after it has decompressed it all."""

import struct
from collections.abc import Iterator
from typing import NamedTuple

import pyarrow as pa  # type: ignore[import-untyped, unused-ignore]

FILE_MARK = b"ARROW1"

# Field numbers in the format's File.fbs and Message.fbs.
_FOOTER_DICTIONARIES, _FOOTER_BATCHES = 2, 3
_MESSAGE_HEADER = 2
_DICTIONARY_DATA = 1
_BATCH_LENGTH, _BATCH_BUFFERS, _BATCH_COMPRESSION = 0, 2, 3


class _Flatbuffer(NamedTuple):
    """One table of a flatbuffer."""

    data: bytes
    start: int

    @classmethod
    def root(cls, data: bytes) -> "_Flatbuffer":
        return cls(data, struct.unpack_from("<I", data)[0])

    def position(self, field: int) -> int:
        """Where the field is, or 0 if it is absent."""
        offsets, entry = self.start - self._at("<i", self.start), 4 + 2 * field
        offset = self._at("<H", offsets + entry) if entry < self._at("<H", offsets) else 0
        return offset and self.start + offset

    def integer(self, field: int) -> int:
        return self.position(field) and self._at("<q", self.position(field))

    def child(self, field: int) -> "_Flatbuffer":
        return _Flatbuffer(self.data, self.position(field) + self._at("<I", self.position(field)))

    def structs(self, field: int, layout: str) -> Iterator[tuple[int, ...]]:
        start = self.child(field).start
        size = self._at("<I", start) * struct.calcsize(layout) if self.position(field) else 0
        return struct.iter_unpack(layout, self.data[start + 4 : start + 4 + size])

    def _at(self, layout: str, position: int) -> int:
        return int(struct.unpack_from(layout, self.data, position)[0])


def batch_sizes(body: bytes) -> Iterator[tuple[int, int]]:
    """The rows and the unpacked bytes of each batch of a stream or a file."""
    for message in _messages(body):
        if message.type == "schema":
            continue
        batch = _Flatbuffer.root(message.metadata.to_pybytes()).child(_MESSAGE_HEADER)
        if message.type == "dictionary":
            yield 0, _unpacked_bytes(batch.child(_DICTIONARY_DATA), message)
        else:
            yield abs(batch.integer(_BATCH_LENGTH)), _unpacked_bytes(batch, message)


def _messages(body: bytes) -> Iterator[pa.Message]:
    if not body.startswith(FILE_MARK):
        yield from pa.ipc.MessageReader.open_stream(body)
        return
    end = len(body) - len(FILE_MARK) - 4
    footer = _Flatbuffer.root(body[end - struct.unpack_from("<I", body, end)[0] : end])
    for field in (_FOOTER_DICTIONARIES, _FOOTER_BATCHES):
        for offset, _, _ in footer.structs(field, "<qqq"):
            yield pa.ipc.read_message(pa.py_buffer(body).slice(offset))


def _unpacked_bytes(batch: _Flatbuffer, message: pa.Message) -> int:
    """A compressed buffer begins with its unpacked length."""
    spans = batch.structs(_BATCH_BUFFERS, "<qq")
    if not batch.position(_BATCH_COMPRESSION):
        return sum(abs(size) for _, size in spans)
    body = memoryview(message.body or b"")
    return sum(abs(struct.unpack("<q", body[at : at + 8])[0]) for at, size in spans if size)
