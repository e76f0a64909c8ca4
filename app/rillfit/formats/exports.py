"""The export file: a signature, a format number, a checksum, and MessagePack."""

import struct
import zlib
from collections.abc import Sequence
from typing import Annotated, NamedTuple

import msgspec
import numpy as np

from rillfit import limits
from rillfit.arrays import Floats, require_shape
from rillfit.design.block import Header, Kind
from rillfit.errors import Conflict, InvalidInput
from rillfit.formats.codec import MANY_NAMES, encode
from rillfit.formats.records import Entry, decode_observation, entries_of, run_of
from rillfit.formats.snapshots import FORMAT, load_untrusted
from rillfit.model.model import Model
from rillfit.model.revisions import Revision
from rillfit.model.runs import Run, between
from rillfit.reports.description import describe
from rillfit.reports.metrics import metrics
from rillfit.scoring.promise import ASKED

SIGNATURE = b"RILLFIT\n"
_PREFIX = struct.Struct("<8sII")


class Contents(msgspec.Struct):
    snapshot: bytes
    entries: Annotated[list[Entry], msgspec.Meta(max_length=limits.RETAINED_BYTES // 32)]
    checkpoint: bytes = b""  # a state from before all or some of the entries
    revisions: Annotated[list[Revision], MANY_NAMES] = []  # since then


class Archive(NamedTuple):
    model: Model
    runs: list[Run]
    checkpoint: Model | None
    revisions: list[Revision]


def write_archive(
    snapshot: bytes, runs: list[Run], checkpoint: bytes = b"", revisions: Sequence[Revision] = ()
) -> bytes:
    body = encode(Contents(snapshot, entries_of(runs), checkpoint, [*revisions]))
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
        _check_offsets(record.block.header)
        if record.served is not None:
            _check_served(record.served, record.samples)
        if record.ids and len(record.ids) != record.samples:
            raise ValueError("its ids are miscounted")
        runs.append(run_of(record, end))
        last = end
    checkpoint = load_untrusted(contents.checkpoint) if contents.checkpoint else None
    if checkpoint:
        _check_history(checkpoint.n, contents.revisions, runs, model.n)
    return Archive(model, runs, checkpoint, contents.revisions if checkpoint else [])


def _check_offsets(header: Header) -> None:
    slots = [*zip(header.names, header.kinds, strict=True)]
    offset = {name for name, kind in slots if kind == Kind.OFFSET}
    if not offset <= {name for name, kind in slots if kind != Kind.OFFSET}:
        raise ValueError("a UTC offset has no date")


def _check_served(served: Floats, samples: int) -> None:
    require_shape(served, max(len(served) if served.ndim else 0, ASKED), samples)
    asked = served[ASKED : ASKED + 1]
    if (np.abs(asked) > 2**46).any() or (asked % 1 > 0).any():
        raise ValueError("a label's delay is no count of samples")


def _check_history(start: int, revisions: list[Revision], runs: list[Run], n: int) -> None:
    counts = [start, *(revision.n for revision in revisions), n]
    held = sum(run.block.rows for run in between(runs, start + 1, n))
    if counts != sorted(counts) or held != n - start:
        raise ValueError("its checkpoint does not lead to its model")
    for revision in revisions:
        if not 0 <= revision.rows <= n:
            raise ValueError("a refit's samples are miscounted")
        revision.check()
