"""The one way that loops are compiled."""

from collections.abc import Callable
from functools import singledispatch
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, TypeVar, cast

import numba
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.extending import overload, register_jitable

from rillfit.kernel_cache import FOLDER, KernelCache

if TYPE_CHECKING:
    from functools import _SingleDispatchCallable

Result = TypeVar("Result")
Function = TypeVar("Function", bound=Callable[..., object])


class _Unassembled(JITCodeLibrary):  # type: ignore[misc]
    """Each kernel optimises and assembles the helpers that it calls.

    Numba would also do both for each helper alone, which takes a third of all compiling.
    """

    codegen = SimpleNamespace(set_env=lambda *_: None)

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


class _HelperCompiler(Compiler):  # type: ignore[misc]
    def __init__(self, *arguments: object) -> None:
        super().__init__(*arguments)
        self.state.library = _Unassembled(self.state.targetctx.codegen(), "helper")


_OPTIONS = {"error_model": "numpy", "no_cfunc_wrapper": True}
_HELPER = _OPTIONS | {"pipeline_class": _HelperCompiler}
_INLINED = _HELPER | {"forceinline": True}


def _compiled(function: Function, **options: object) -> Function:
    dispatcher = numba.njit(nogil=True, **_OPTIONS, **options)(function)
    if FOLDER:
        dispatcher._cache = KernelCache(function, (options, _INLINED))
    return cast(Function, dispatcher)


def kernel(function: Function) -> Function:
    """Compile on first call, cached on disk, releasing the GIL, with IEEE division."""
    return _compiled(function, _nrt=True)


def uncounted(function: Function) -> Function:
    """A kernel that makes no array, and so can pass its own around without counting references."""
    return _compiled(function, _nrt=False)


def inlined(function: Function) -> Function:
    """A helper that is compiled into each place where a kernel calls it."""
    return cast(Function, register_jitable(**_INLINED)(function))


def shared(function: Function) -> Function:
    """A large or seldom used helper, of which a kernel has one copy."""
    return cast(Function, register_jitable(**_HELPER, _nrt=False)(function))


def viewing(function: Function) -> Function:
    """A helper that makes an array or returns part of one, and so must count references."""
    return cast(Function, register_jitable(**_HELPER, _nrt=True)(function))


def dispatched(function: Callable[..., Result]) -> "_SingleDispatchCallable[Result]":
    """`singledispatch` for kernels, on the class of the named tuple that comes first."""
    generic = singledispatch(function)

    @overload(generic, strict=False, jit_options=_INLINED)  # type: ignore[untyped-decorator]
    def _(state: Any, *arguments: object) -> object:
        return generic.dispatch(state.instance_class)

    return generic
