"""The export file: a signature, a format number, a checksum, and MessagePack."""

import struct
import zlib
from typing import Annotated, NamedTuple

import msgspec
import numpy as np

from rillfit import limits
from rillfit.arrays import require_shape
from rillfit.errors import Conflict, InvalidInput
from rillfit.formats.codec import encode
from rillfit.formats.records import Entry, decode_observation, entries_of, run_of
from rillfit.formats.snapshots import FORMAT, load_untrusted
from rillfit.model.model import Model
from rillfit.model.retained import Run
from rillfit.reports.description import describe
from rillfit.reports.metrics import metrics
from rillfit.scoring.promise import ASKED

SIGNATURE = b"RILLFIT\n"
_PREFIX = struct.Struct("<8sII")


class Contents(msgspec.Struct):
    snapshot: bytes
    entries: Annotated[list[Entry], msgspec.Meta(max_length=limits.RETAINED_BYTES // 32)]


class Archive(NamedTuple):
    model: Model
    runs: list[Run]


def write_archive(snapshot: bytes, runs: list[Run]) -> bytes:
    body = encode(Contents(snapshot, entries_of(runs)))
    return _PREFIX.pack(SIGNATURE, FORMAT, zlib.crc32(body)) + body


def read_archive(file: bytes) -> Archive:
    if len(file) < _PREFIX.size or not file.startswith(SIGNATURE):
        raise InvalidInput(
            "This is not a Rillfit export. Send the file from GET /models/{name}/export as it is"
            " (with curl, --data-binary)."
        )
    _, version, checksum = _PREFIX.unpack_from(file)
    if version > FORMAT:
        raise InvalidInput(
            f"The export has format {version}, and this version reads up to {FORMAT}."
            " Upgrade Rillfit."
        )
    body = memoryview(file)[_PREFIX.size :]
    try:
        if zlib.crc32(body) != checksum:
            raise ValueError("its checksum is wrong")
        return _opened(msgspec.msgpack.decode(body, type=Contents))
    except Conflict as newer:
        raise InvalidInput(str(newer)) from None
    except (ValueError, LookupError, TypeError, ArithmeticError, msgspec.DecodeError) as error:
        raise InvalidInput(
            f"The export is damaged ({str(error)[:100]}). Export the model again, and send the"
            " file as it is (with curl, --data-binary)."
        ) from None


def _opened(contents: Contents) -> Archive:
    model = load_untrusted(contents.snapshot)
    describe(model, "", top=1)  # a state that cannot be shown must not replace one that can
    metrics(model, now=0.0)
    runs, last = [], 0
    for end, data in contents.entries:
        record = decode_observation(data)
        if not record or not last <= end - record.samples < end <= model.n:
            raise ValueError("its samples are misnumbered")
        record.block.check()
        if record.served is not None:
            require_shape(record.served, ASKED + 1, record.samples)
            if (np.abs(record.served) > 2**46).any() or (record.served % 1 > 0).any():
                raise ValueError("a label's delay is no count of samples")
        runs.append(run_of(record, end))
        last = end
    return Archive(model, runs)
