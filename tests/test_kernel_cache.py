import os
import subprocess
import sys
import tempfile

import pytest

from rillfit.kernel_cache import digest, writable_cache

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
    writable_cache(blocked).chmod(0o777)
    assert writable_cache(blocked) is None


SOURCE = """
from typing import NamedTuple
import numpy as np
from rillfit import limits
from rillfit.compiled import dispatched, inlined

RATE = 0.5
STEPS = np.array([1.0, 2.0])

class Pair(NamedTuple):
    low: float
    high: float

@dispatched
def step(state): ...

@step.register(Pair)
def _(state):
    return state.low + 3

@inlined
def helper(x, margin=7):
    return sum([RATE * x + step for step in STEPS]) + margin

def loop(x):
    return step(Pair(helper(x), limits.MIB))

def unrelated():
    return 9
"""


def digest_of(source):
    namespace = {"__name__": "program"}
    exec(source, namespace)
    return digest(namespace["loop"])


@pytest.mark.parametrize(
    ("old", "new", "recompiles"),
    [
        ("0.5", "0.6", True),
        ("2.0", "2.5", True),
        ("+ 3", "- 3", True),
        ("margin=7", "margin=8", True),
        ("x + step", "x - step", True),
        ("low: float\n    high", "high: float\n    low", True),
        ("return 9", "return 10", False),
        ("\nRATE", "\n\n\nRATE", False),
    ],
)
def test_a_kernel_is_named_for_all_that_it_is_made_from(old, new, recompiles):
    assert (digest_of(SOURCE.replace(old, new)) != digest_of(SOURCE)) == recompiles


def test_a_limit_is_part_of_a_kernel_that_reads_it(monkeypatch):
    before = digest_of(SOURCE)
    monkeypatch.setattr("rillfit.limits.MIB", 1)
    assert digest_of(SOURCE) != before
