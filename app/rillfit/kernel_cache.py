"""Where machine code is kept: a file for each kernel and signature, named for what it is made from.

Numba's own cache watches only a kernel's file, though it builds in callees and constants from
others, and it can mix up signatures that two processes store at once.
"""

import hashlib
import os
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numba
import numpy as np
from numba.core.caching import FunctionCache, IndexDataCacheFile
from numba.core.runtime import rtsys
from platformdirs import user_cache_path

_LIBRARIES = {"numba", "numpy"}  # their versions stand for their code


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
    with suppress(PermissionError):
        for file in read_only.glob("*.nb?"):
            with suppress(FileExistsError):
                (private / file.name).symlink_to(file.absolute())
    return private


FOLDER = writable_cache(Path(numba.config.CACHE_DIR or user_cache_path("rillfit")) / "kernels")
numba.config.CACHE_DIR = str(FOLDER or "")


class NotCached(Exception):
    pass


_may_compile = ContextVar("may_compile", default=True)


@contextmanager
def only_cached() -> Iterator[None]:
    """A kernel that would have to be compiled raises `NotCached`."""
    token = _may_compile.set(False)
    try:
        yield
    finally:
        _may_compile.reset(token)


class KernelCache(FunctionCache):  # type: ignore[misc]
    def __init__(self, function: Callable[..., object], options: object) -> None:
        super().__init__(function)
        self._options = options

    def load_overload(self, signature: Any, context: Any) -> object:
        """Numba's own would first import all of its compiler, and SciPy's linear algebra."""
        rtsys.initialize(context)
        loaded = self._load_overload(signature, context)
        if loaded is None and not _may_compile.get():
            raise NotCached
        return loaded

    def _index_key(self, signature: Any, codegen: Any) -> str:
        """Numba asks for this just before it reads or writes `_cache_file`."""
        versions = sys.version, numba.__version__, np.__version__
        machine = versions, codegen.magic_tuple(), self._options
        key = digest(self._py_func, signature, repr(machine))
        self._cache_file = IndexDataCacheFile(FOLDER, f"{self._py_func.__name__}-{key}", None)
        return key


def digest(*ingredients: object) -> str:
    return hashlib.sha256(repr(list(_described(ingredients, set()))).encode()).hexdigest()[:24]


def _described(value: Any, seen: set[object]) -> Iterator[object]:
    """All that the compiler could take from a value, in terms that every process agrees on."""
    value = getattr(value, "py_func", value)
    if isinstance(value, numba.types.BaseNamedTuple):
        yield from _described((value.instance_class, *value.types), seen)
    elif isinstance(value, numba.types.Type):
        yield str(value)
    elif isinstance(value, tuple):
        yield len(value), getattr(value, "_fields", None)
        for item in value:
            yield from _described(item, seen)
    elif isinstance(value, np.ndarray):
        yield value.dtype.descr, value.tolist()
    elif isinstance(value, type):
        fields = getattr(value, "_fields", None), getattr(value, "_field_defaults", None)
        yield value.__module__, value.__name__, fields
    elif isinstance(value, ModuleType):
        yield value.__name__
    elif not isinstance(value, FunctionType):
        yield getattr(value, "__name__", value)
    elif value not in seen:
        seen.add(value)
        implementations = sorted(getattr(value, "registry", {}).values(), key=_place)
        yield from _described((_place(value), value.__defaults__, *implementations), seen)
        if not implementations and value.__module__.split(".")[0] not in _LIBRARIES:
            yield from _described(tuple(_used(value.__code__, value.__globals__)), seen)


def _place(function: FunctionType) -> tuple[str, str]:
    return function.__module__, function.__qualname__


def _used(code: CodeType, namespace: dict[str, Any]) -> Iterator[object]:
    """The bytecode, and each constant, global and attribute of our own modules that it names."""
    yield code.co_code, code.co_names
    for constant in code.co_consts:
        yield from _used(constant, namespace) if isinstance(constant, CodeType) else [constant]
    for value in map(namespace.get, code.co_names):
        if isinstance(value, ModuleType) and value.__name__.startswith("rillfit"):
            yield from map(vars(value).get, code.co_names)
        else:
            yield value
