import shutil
from pathlib import Path

import numpy as np
import pytest
from numba.core.errors import TypingError

import rillfit
from rillfit.compiled import source_digest, uncounted


@pytest.mark.parametrize(
    ("file", "reaches_a_kernel"),
    [
        ("scoring/outcome.py", True),
        ("limits.py", True),
        ("design/layout.py", True),
        ("learners/rls/steps.py", True),
        ("api/app.py", False),
    ],
)
def test_the_cache_is_named_for_all_that_kernels_are_built_from(tmp_path, file, reaches_a_kernel):
    package = shutil.copytree(Path(rillfit.__file__).parent, tmp_path / "rillfit")
    before = source_digest(package)
    (package / file).write_text((package / file).read_text() + "CHANGED = 1\n")
    assert (source_digest(package) != before) == reaches_a_kernel


def test_numba_still_compiles_without_its_runtime():
    """`_nrt` is not public. If Numba ignored it, this would allocate and every loop slow down."""
    with pytest.raises(TypingError, match="NRT"):
        uncounted(lambda: np.zeros(3).sum())()
