"""Where compiled kernels are kept, also when the home and the package are read-only."""

import os
import tempfile
from contextlib import suppress
from pathlib import Path


def writable_cache(wanted: Path) -> Path | None:
    """`wanted`, or a stand-in among the temporary files; None if nothing can be written."""
    with suppress(OSError):
        wanted.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=wanted).close()
        return wanted
    with suppress(OSError):
        return _stand_in(wanted)
    return None


def _stand_in(read_only: Path) -> Path:
    """Numba loads only from a folder that it can write, so this links to what `read_only` has."""
    private = Path(tempfile.gettempdir(), f"rillfit-cache-{os.getuid()}")
    private.mkdir(mode=0o700, exist_ok=True)
    status = private.lstat()
    if status.st_uid != os.getuid() or status.st_mode & 0o077:
        raise PermissionError(f"another user could put code in {private}")
    folder = private / read_only.name
    with suppress(PermissionError):
        for file in read_only.glob("*/*"):
            link = folder / file.relative_to(read_only)
            link.parent.mkdir(parents=True, exist_ok=True)
            with suppress(FileExistsError):
                link.symlink_to(file.absolute())
    return folder
