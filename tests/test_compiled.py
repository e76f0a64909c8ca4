import numpy as np
import pytest
from numba.core.errors import TypingError

from rillfit.compiled import uncounted


def test_numba_still_compiles_without_its_runtime():
    """`_nrt` is not public. If Numba ignored it, this would allocate and every loop slow down."""
    with pytest.raises(TypingError, match="NRT"):
        uncounted(lambda: np.zeros(3).sum())()
