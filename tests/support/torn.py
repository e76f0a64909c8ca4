"""Leaving Redis's append-only file as a death in the middle of a write does."""

import os
import re
from contextlib import suppress

APPEND = re.compile(rb"XADD\r\n.*?\r\nEXEC\r\n", re.DOTALL)
TORN_BYTES = 100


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
    """Cut near the end of an append that a Redis, now dead, wrote since. False if it wrote none.

    A cut anywhere else seldom leaves a whole command behind, and so does no harm.
    """
    sizes = file_sizes(folder)
    newest = max(sizes, key=lambda path: int(path.name.split(".")[-3]))
    with newest.open("r+b") as file:
        start = file.seek(earlier_sizes.get(newest, 0))
        ends = [start + append.end() for append in APPEND.finditer(file.read())]
        if ends:
            file.truncate(chance.choice(ends) - chance.randint(1, TORN_BYTES))
    return bool(ends)
