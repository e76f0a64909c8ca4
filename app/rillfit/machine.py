"""How much memory this process may use: the machine's, or its container's if that is less."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

# By the controller's name in /proc/self/cgroup, where version 2 has none.
LIMIT_FILES = {"": "memory.max", "memory": "memory.limit_in_bytes"}


def memory_bytes(root: Path = Path("/")) -> int:
    return min([os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"), *_group_limits(root)])


def _group_limits(root: Path) -> Iterator[int]:
    """A control group is also bound by those above it."""
    membership = root / "proc/self/cgroup"
    for line in membership.read_text().splitlines() if membership.exists() else ():
        _, controller, path = line.split(":", 2)
        own = Path(path.lstrip("/"))
        for group in (own, *own.parents) if controller in LIMIT_FILES else ():
            file = root / "sys/fs/cgroup" / controller / group / LIMIT_FILES[controller]
            with suppress(OSError, ValueError):  # absent, or "max"
                yield int(file.read_text())
