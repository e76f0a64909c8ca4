"""The export file: a signature, a format number, a checksum, and MessagePack."""

import struct
import zlib
from itertools import chain
from typing import Annotated, NamedTuple

import msgspec

from rillfit import limits
from rillfit.design.bases import Spline
from rillfit.design.layout import Growth, Layout, Step
from rillfit.errors import InvalidInput
from rillfit.formats.codec import FORMAT, encode
from rillfit.model.model import Model
from rillfit.model.records import Samples, decode_record
from rillfit.model.retained import Entry, Run
from rillfit.model.settings import Settings
from rillfit.reports.description import describe, metrics

SIGNATURE = b"RILLFIT\n"
_PREFIX = struct.Struct("<8sII")


class Contents(msgspec.Struct):
    snapshot: bytes
    entries: Annotated[list[Entry], msgspec.Meta(max_length=limits.RETAINED_BYTES // 32)]


class Outline(msgspec.Struct):
    """The part of a snapshot that says how large the model is."""

    settings: str
    history: Growth


class Archive(NamedTuple):
    model: Model
    runs: list[Run]


def entries_of(runs: list[Run], merged: bool = False) -> list[Entry]:
    return [
        (run.first + start + piece.rows - 1, encode(Samples(piece, run.time, merged=merged)))
        for run in runs
        for start, piece in run.block.pieces()
    ]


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
    if version != FORMAT:
        raise InvalidInput(
            f"The export has format {version}, and this version reads format {FORMAT}."
            " Upgrade Rillfit."
        )
    body = memoryview(file)[_PREFIX.size :]
    try:
        if zlib.crc32(body) != checksum:
            raise ValueError("its checksum is wrong")
        return _opened(msgspec.msgpack.decode(body, type=Contents))
    except (ValueError, LookupError, TypeError, ArithmeticError, msgspec.DecodeError) as error:
        raise InvalidInput(
            f"The export is damaged ({str(error)[:100]}). Export the model again, and send the"
            " file as it is (with curl, --data-binary)."
        ) from None


def _opened(contents: Contents) -> Archive:
    _check_outline(msgspec.msgpack.decode(contents.snapshot, type=Outline))
    model = Model.load(contents.snapshot)
    model.check()
    describe(model, "", top=1)  # a state that cannot be shown must not replace one that can
    metrics(model, now=0.0)
    runs, last = [], 0
    for end, data in contents.entries:
        record = decode_record(data)
        if not isinstance(record, Samples) or not last <= end - record.count < end <= model.n:
            raise ValueError("its samples are misnumbered")
        record.block.check()
        runs.append(Run(end - record.count + 1, record.block, record.time))
        last = end
    return Archive(model, runs)


def _check_outline(outline: Outline) -> None:
    """Before loading, as a short history of crossed features can spell a vast layout."""
    settings, history = Settings.model_validate_json(outline.settings), outline.history
    placed = chain(history.numbers, *history.knots.values())  # knots may pass the data
    if not all(abs(number) <= 1e3 * limits.MAGNITUDE for number in placed):
        raise ValueError("an origin or a knot is out of range")
    for name, knots in history.knots.items():
        spec = settings.features.get(name)
        if isinstance(spec, Spline) and isinstance(spec.knots, int) and len(knots) != spec.knots:
            raise ValueError("a spline's knots are miscounted")
    steps = list(map(Step, history.changes, history.texts, history.numbers))
    if not settings.allows(Layout(settings.recipe()).width_with(steps)):
        raise ValueError("it has more columns than a model may")
