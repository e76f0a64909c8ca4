"""The one way that loops are compiled, and where their machine code is kept."""

import re
import zlib
from collections.abc import Callable
from functools import singledispatch
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar, cast

import numba
from numba.extending import overload, register_jitable
from platformdirs import user_cache_path

from rillfit.kernel_cache import writable_cache

if TYPE_CHECKING:
    from functools import _SingleDispatchCallable

Result = TypeVar("Result")
Function = TypeVar("Function", bound=Callable[..., object])

_IMPORT = re.compile(r"^from rillfit\b([\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)
_INLINED = {"error_model": "numpy", "forceinline": True}


def source_digest(package: Path) -> int:
    """Of the modules that compile anything, and all that they import from the package.

    Numba watches only a kernel's own file, though it builds in callees and constants from others.
    """
    texts = {path: path.read_text() for path in package.rglob("*.py")}
    waiting = [path for path, text in texts.items() if "from rillfit.compiled import" in text]
    reached = set(waiting)
    while waiting:
        for module, names in _IMPORT.findall(texts[waiting.pop()]):
            base = package.joinpath(*module.split("."))
            stems = [base, *(base / name for name in re.findall(r"\w+", names))]
            found = ({stem.with_suffix(".py") for stem in stems} & texts.keys()) - reached
            reached |= found
            waiting += found
    return zlib.crc32("".join(texts[path] for path in sorted(reached)).encode())


CACHE = writable_cache(
    Path(numba.config.CACHE_DIR or user_cache_path("rillfit"))
    / f"kernels-{source_digest(Path(__file__).parent):08x}"
)
numba.config.CACHE_DIR = str(CACHE or "")


def _compiled(function: Function, counts_references: bool) -> Function:
    options = {"nogil": True, "error_model": "numpy", "_nrt": counts_references}
    return cast(Function, numba.njit(cache=CACHE is not None, **options)(function))


def kernel(function: Function) -> Function:
    """Compile on first call, cached on disk, releasing the GIL, with IEEE division."""
    return _compiled(function, counts_references=True)


def uncounted(function: Function) -> Function:
    """A kernel that makes no array, and so can pass its own around without counting references."""
    return _compiled(function, counts_references=False)


def inlined(function: Function) -> Function:
    """A helper that is compiled into each kernel that calls it."""
    return cast(Function, register_jitable(**_INLINED)(function))


def viewing(function: Function) -> Function:
    """An inlined helper that returns part of an array, which only a counting one may do."""
    return cast(Function, register_jitable(**_INLINED, _nrt=True)(function))


def dispatched(function: Callable[..., Result]) -> "_SingleDispatchCallable[Result]":
    """`singledispatch` for kernels, on the class of the named tuple that comes first."""
    generic = singledispatch(function)

    @overload(generic, strict=False, jit_options=_INLINED)  # type: ignore[untyped-decorator]
    def _(state: Any, *arguments: object) -> object:
        return generic.dispatch(state.instance_class)

    return generic
