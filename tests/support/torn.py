"""Leaving Redis's append-only file as a death in the middle of a write does."""

import os
from contextlib import suppress


def tear_last_write(folder, lost_bytes=30):
    """Redis must be stopped or dead."""
    newest = max(folder.rglob("*.aof"), key=lambda path: path.stat().st_mtime_ns)
    os.truncate(newest, newest.stat().st_size - lost_bytes)


def file_sizes(folder):
    """Of the files that Redis adds to. A rewrite may remove one meanwhile."""
    sizes = {}
    for path in folder.rglob("*.incr.aof"):
        with suppress(FileNotFoundError):
            sizes[path] = path.stat().st_size
    return sizes


def tear_since(folder, earlier_sizes, chance):
    """Cut at any byte that a Redis, now dead, wrote since. False if it wrote none."""
    sizes = file_sizes(folder)
    newest = max(sizes, key=lambda path: int(path.name.split(".")[-3]))
    written = range(earlier_sizes.get(newest, 0), sizes[newest])
    if written:
        os.truncate(newest, chance.choice(written))
    return bool(written)
