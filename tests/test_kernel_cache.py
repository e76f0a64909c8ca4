import os
import subprocess
import sys
import tempfile

import pytest

from rillfit.kernel_cache import writable_cache

KERNEL = """
from rillfit.compiled import kernel

@kernel
def double(x):
    return 2 * x

print(double(21), len(double.stats.cache_hits))
"""


@pytest.fixture
def blocked(tmp_path):
    """A folder that not even root can make."""
    (tmp_path / "file").touch()
    return tmp_path / "file/folder"


def test_kernels_are_cached_without_a_writable_home_or_package(tmp_path, blocked):
    (tmp_path / "program.py").write_text(KERNEL)
    (tmp_path / "__pycache__").touch()
    homes = dict.fromkeys(["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], str(blocked))
    environment = os.environ | homes | {"TMPDIR": str(tmp_path)}
    for loaded in "01":
        output = subprocess.check_output([sys.executable, tmp_path / "program.py"], env=environment)
        assert output.decode().split() == ["42", loaded]


def test_a_folder_that_others_can_write_is_not_used(tmp_path, blocked, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    writable_cache(blocked).parent.chmod(0o777)
    assert writable_cache(blocked) is None
