"""The one way that loops are compiled."""

from collections.abc import Callable
from functools import singledispatch
from typing import TYPE_CHECKING, Any, TypeVar, cast

import numba
from numba.extending import overload, register_jitable

from rillfit.kernel_cache import FOLDER, KernelCache

if TYPE_CHECKING:
    from functools import _SingleDispatchCallable

Result = TypeVar("Result")
Function = TypeVar("Function", bound=Callable[..., object])

_INLINED = {"error_model": "numpy", "forceinline": True}


def _compiled(function: Function, counts_references: bool) -> Function:
    options = {"nogil": True, "error_model": "numpy", "_nrt": counts_references}
    dispatcher = numba.njit(**options)(function)
    if FOLDER:
        dispatcher._cache = KernelCache(function, (options, _INLINED))
    return cast(Function, dispatcher)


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
