"""Models' logs and snapshots in Redis."""
