"""Array types, and the one way that loops are compiled."""

import re
import zlib
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple, TypeVar, cast

import numba
import numpy as np
from numpy.typing import NDArray
from platformdirs import user_cache_path
from scipy import sparse

Floats = NDArray[np.float64]
Indices = NDArray[np.int64]
Slots = NDArray[np.int32]
Mask = NDArray[np.bool_]

Function = TypeVar("Function", bound=Callable[..., object])


def _cache_folder() -> str:
    """One for each state of the kernels' source: Numba misses a change to another file's callee."""
    sources = (path.read_bytes() for path in sorted(Path(__file__).parent.glob("*/*.py")))
    digest = zlib.crc32(
        b"".join(text for text in sources if re.search(rb"\n@(kernel|inlined|uncounted)", text))
    )
    return str(Path(numba.config.CACHE_DIR or user_cache_path("rillfit"), f"kernels-{digest:08x}"))


numba.config.CACHE_DIR = _cache_folder()


def kernel(function: Function) -> Function:
    """Compile on first call, cached on disk, releasing the GIL, with IEEE division."""
    return cast(Function, numba.njit(cache=True, nogil=True, error_model="numpy")(function))


def uncounted(function: Function) -> Function:
    """A kernel that allocates nothing, and so can do without reference counts."""
    compiled = numba.njit(cache=True, nogil=True, error_model="numpy", _nrt=False)(function)
    return cast(Function, compiled)


def inlined(function: Function) -> Function:
    """A kernel's per-row helper: inlining spares the reference counts of its arrays."""
    return cast(Function, numba.njit(inline="always", error_model="numpy")(function))


class Design(NamedTuple):
    """Rows of a design matrix, compressed: row i is entries starts[i] to starts[i + 1].

    A row names a column at most once, in any order. A model's intercept is column 0, and
    is the first entry of every row. `starts` need not begin at 0.
    """

    starts: Indices
    columns: Slots
    values: Floats


def stacked(designs: Sequence[Design]) -> Design:
    """The rows of designs whose `starts` begin at 0, in one."""
    lengths = np.concatenate([[0], *(np.diff(design.starts) for design in designs)])
    columns = np.concatenate([np.empty(0, np.int32), *(design.columns for design in designs)])
    values = np.concatenate([[], *(design.values for design in designs)])
    return Design(np.cumsum(lengths), columns, values)


def as_sparse(design: Design, width: int) -> sparse.csr_array:
    parts = design.values, design.columns, design.starts.astype(np.int32)
    return sparse.csr_array(parts, shape=(len(design.starts) - 1, width))


def as_design(matrix: sparse.csr_array) -> Design:
    return Design(matrix.indptr.astype(np.int64), matrix.indices, matrix.data)


def require_shape(array: Floats, *shape: int) -> None:
    """Kernels check no bounds, so state that was read from a file is checked first."""
    if array.shape != shape:
        raise ValueError(f"an array has shape {array.shape} where {shape} belongs")
