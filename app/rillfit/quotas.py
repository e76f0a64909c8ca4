"""The bounds and thresholds that a worker is given when it starts."""

from typing import NamedTuple

from rillfit import limits
from rillfit.design.block import PIECE_ENTRIES


class Quotas(NamedTuple):
    models: int = limits.MODELS
    cache_bytes: int = limits.CACHE_BYTES
    retained_bytes: int = limits.RETAINED_BYTES
    rollback_samples: int = limits.ROLLBACK_SAMPLES
    pending_ids: int = limits.PENDING_IDS
    idempotency_keys: int = limits.IDEMPOTENCY_KEYS
    # A snapshot is due when the log would take this long to replay. Less loads a model sooner,
    # and writes more. It may take this share of the time spent folding, at most.
    replay_seconds: float = 0.02
    snapshot_share: float = 0.2
    trim_samples: int = 1000  # or `retain` if that is more: so many new samples also make one due
    # A larger write is sent to Redis ahead, in records of so many values, so as not to block it.
    staged_bytes: int = 1 << 19
    piece_entries: int = PIECE_ENTRIES
    part_seconds: int = 3600  # after which the parts of a write that never ended are removed
