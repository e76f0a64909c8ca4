"""The records of a log as bytes, and retained samples read back from them.

A record's first field is a tag for its kind and version. A new layout takes a new tag.
"""

from collections.abc import Iterable, Iterator

import msgspec
import numpy as np

from rillfit.arrays import Floats
from rillfit.design.block import NO_FLOATS
from rillfit.design.joining import joined
from rillfit.formats import snapshots
from rillfit.formats.codec import decoder, encode
from rillfit.model.records import LogRecord, Merge, Observation
from rillfit.model.retained import Run
from rillfit.scoring.promise import ASKED

Entry = tuple[int, bytes]  # the number of a record's last sample, and the record

# Small records are joined, since each block has a cost; not many, since a join holds the GIL.
JOINED_RECORDS = 1_000
JOINED_VALUES = 1 << 15


class _StoredMerge(msgspec.Struct, tag=1, array_like=True):
    snapshot: bytes  # in the format of its day
    samples: int
    time: float


_decode = decoder(Observation | _StoredMerge).decode


def encode_record(record: LogRecord) -> bytes:
    if isinstance(record, Merge):
        return encode(_StoredMerge(snapshots.dump(record.other), record.samples, record.time))
    return encode(record)


def decode_record(data: bytes) -> LogRecord:
    record: Observation | _StoredMerge = _decode(data)
    if isinstance(record, _StoredMerge):
        return Merge(snapshots.load(record.snapshot), record.samples, record.time)
    return record


def decode_observation(data: bytes) -> Observation | None:
    record = _decode(data)
    return record if isinstance(record, Observation) else None


def entries_of(runs: list[Run], merged: bool = False) -> list[Entry]:
    """Of what was served, only its time is kept; and not that once a merge renumbers the rows."""
    entries: list[Entry] = []
    for run in runs:
        for start, piece in run.block.pieces():
            record, first = Observation(piece, run.time, merged=merged), run.first + start
            if len(run.delays) and not merged:
                record.served = np.full((ASKED + 1, piece.rows), np.nan)
                delays = run.delays[start : start + piece.rows]
                record.served[ASKED] = first - 1 + np.arange(piece.rows) - delays
            entries.append((first + piece.rows - 1, encode(record)))
    return entries


def run_of(record: Observation, end: int) -> Run:
    run = Run(end - record.samples + 1, record.block, record.time)
    if record.served is None or len(record.served) <= ASKED:
        return run
    delays = run.first - 1 + np.arange(record.samples) - record.served[ASKED]
    return run._replace(delays=np.maximum(delays, 0.0))


def runs_of(entries: Iterable[Entry], first: int, last: int) -> list[Run]:
    """Samples `first` to `last`, in few blocks."""
    runs: list[Run] = []
    for group in _groups(_cut(entries, first, last)):
        block = joined([run.block for run in group]) if len(group) > 1 else None
        runs += [Run(group[0].first, block, group[-1].time, _delays(group))] if block else group
    return runs


def _cut(entries: Iterable[Entry], first: int, last: int) -> Iterator[Run]:
    for end, data in entries:
        record = decode_observation(data)
        start = end - record.samples + 1 if record else end + 1
        if record and max(start, first) <= min(end, last):
            yield run_of(record, end).cut(max(first - start, 0), last - start + 1)


def _delays(runs: list[Run]) -> Floats:
    if not any(len(run.delays) for run in runs):
        return NO_FLOATS
    each = [run.delays if len(run.delays) else np.full(run.block.rows, np.nan) for run in runs]
    return np.concatenate(each)


def _groups(runs: Iterable[Run]) -> Iterator[list[Run]]:
    """Neighbours with no sample missing between them."""
    group: list[Run] = []
    values = following = 0
    for run in runs:
        values += len(run.block.values)
        if group and (
            run.first != following or values > JOINED_VALUES or len(group) == JOINED_RECORDS
        ):
            yield group
            group, values = [], len(run.block.values)
        group.append(run)
        following = run.first + run.block.rows
    if group:
        yield group
