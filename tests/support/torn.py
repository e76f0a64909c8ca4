"""Leaving Redis's append-only file as a death in the middle of a write does."""

import os


def tear_last_write(folder, lost_bytes=30):
    """Redis must be stopped or dead."""
    newest = max(folder.rglob("*.aof"), key=lambda path: path.stat().st_mtime_ns)
    os.truncate(newest, newest.stat().st_size - lost_bytes)
