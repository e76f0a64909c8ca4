"""The records of a log as bytes, and retained samples read back from them.

A record's first field is a tag for its kind and version. A new layout takes a new tag.
"""

from collections.abc import Collection, Iterable, Iterator

import msgspec

from rillfit.formats import snapshots
from rillfit.formats.codec import decoder, encode
from rillfit.model.history import Merged
from rillfit.model.records import LogRecord, Merge, Observation
from rillfit.model.revisions import Revision
from rillfit.model.runs import Run, fewer

Entry = tuple[int, bytes]  # the number of a record's last sample, and the record


class _StoredMerge(msgspec.Struct, tag=1, array_like=True):
    snapshot: bytes  # in the format of its day
    samples: int
    time: float


_decode = decoder(Observation | _StoredMerge).decode
_MERGE_TAG = encode(_StoredMerge(b"", 0, 0.0))[:2]
decode_revision = msgspec.json.Decoder(Revision).decode


def encode_revision(revision: Revision) -> str:
    return msgspec.json.encode(revision).decode()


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


def entries_of(runs: list[Run]) -> list[Entry]:
    return [(run.last, encode(record_of(run))) for run in runs]


def record_of(run: Run) -> Observation:
    return Observation(run.block, run.time, None, run.served, run.merged, [*run.ids] or None)


def run_of(record: Observation, end: int) -> Run:
    first, ids = end - record.samples + 1, record.ids or ()
    return Run(first, record.block, record.time, record.served, ids, record.merged)


def runs_of(
    entries: Iterable[Entry], first: int, last: int, splines: Collection[str] = ()
) -> list[Run]:
    """Samples `first` to `last`, in few blocks."""
    return fewer(_cut(entries, first, last), splines)


def merges_of(entries: Iterable[Entry], since: int) -> list[Merged]:
    """Those made when the model had at least so many samples."""
    found = ((end, decode_record(data)) for end, data in entries if data.startswith(_MERGE_TAG))
    merges = (Merged(end - m.samples, m) for end, m in found if isinstance(m, Merge))
    return [merge for merge in merges if merge.n >= since]


def _cut(entries: Iterable[Entry], first: int, last: int) -> Iterator[Run]:
    for end, data in entries:
        record = decode_observation(data)
        start = end - record.samples + 1 if record else end + 1
        if record and max(start, first) <= min(end, last):
            yield run_of(record, end).cut(max(first - start, 0), last - start + 1)
