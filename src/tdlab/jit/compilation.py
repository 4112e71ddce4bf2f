"""Compiling plain functions with Numba, through a disk cache that cannot go stale.

Numba's own cache misses edits to a callee in another file, and trusts damaged files. So each
specialisation is stored under a digest of its types and of all the code that it reaches. Numba is
imported only when first needed.
"""

import hashlib
import logging
import os
import pickle
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache, wraps
from pathlib import Path
from types import FunctionType
from typing import Any, TypeVar, cast

import numpy as np

from tdlab.jit import cache
from tdlab.jit.reach import reached

_Function = TypeVar("_Function", bound=Callable[..., Any])

_NUMBA_SETTINGS = "OPT", "BOUNDSCHECK", "LOOP_VECTORIZE", "SLP_VECTORIZE", "USING_SVML"
_TYPED_FLAGS = 0x1 | 0x2 | 0x400  # NumPy's bits for C order, Fortran order and writeable
_BACKEND = Path(__file__).with_name("backend")
lock = threading.RLock()
log = logging.getLogger("tdlab.compilation")
INLINE: set[Callable[..., Any]] = set()
_unregistered: list[Callable[..., Any]] = []


def disabled() -> bool:
    """Whether the user has turned compilation off, as for a debugger."""
    if os.environ.get("NUMBA_DISABLE_JIT", "0") not in ("", "0"):
        return True
    if "numba" not in sys.modules and not Path(".numba_config.yaml").is_file():
        return False
    from numba.core import config

    return bool(config.DISABLE_JIT)  # type: ignore[attr-defined]


def inline(function: _Function) -> _Function:
    """Let compiled code call this function, which stays ordinary Python."""
    _unregistered.append(function)
    INLINE.add(function)
    return function


def kernel(function: _Function) -> _Function:
    """Compile a function of arrays and numbers on its first call. It runs without the GIL.

    Call it from Python with positional arguments. It may call `inline` functions, but no kernel.
    It cannot make an array: it counts no references, which would halve an inner loop's speed.
    """
    entries: dict[tuple[Any, ...], Callable[..., Any]] = {}

    @wraps(function)
    def call(*arguments: Any) -> Any:
        key = tuple([_kind(argument) for argument in arguments])
        if key not in entries:
            if disabled():
                return function(*arguments)
            entries[key] = _compile_kernel(function, arguments)
        return entries[key](*arguments)

    return cast(_Function, call)


def _compile_kernel(function: Any, arguments: tuple[Any, ...]) -> Callable[..., Any]:
    from numba import typeof

    records = [type(argument) for argument in arguments if isinstance(argument, tuple)]
    identity = repr(reached([function, *records]))
    return compile_function(function, tuple(map(typeof, arguments)), identity=identity)


def _kind(argument: Any) -> Any:
    """What decides an argument's compiled type, found far faster than by `numba.typeof`."""
    if isinstance(argument, np.ndarray):
        return argument.dtype, argument.ndim, argument.flags.num & _TYPED_FLAGS
    if isinstance(argument, tuple):
        return type(argument), *map(_kind, argument)
    return type(argument)


def compile_function(
    function: Any,
    types: tuple[Any, ...],
    *,
    identity: str,
    on_disk: bool = True,
    nogil: bool = True,
    prepare: Callable[[], dict[str, Any]] = dict,
    with_parts: bool = False,
) -> Callable[..., Any]:
    """The machine code of `function` for arguments of exactly these Numba types.

    `identity` stands for all the code that it reaches. `prepare`
    supplies further globals, and is called only if the code is not in the cache. Code `with_parts`
    depends on all of the backend, and only such code can allocate memory.
    """
    from numba.core.compiler_lock import global_compiler_lock

    everything = sorted(str(path.relative_to(_BACKEND)) for path in _BACKEND.rglob("*.py"))
    files = everything if with_parts else ["pipeline.py", "intrinsics.py", "memory.py"]
    sources = list(map(_first_digest, files))
    described = repr((_toolchain(), sources, types, identity, nogil))
    key = f"{function.__name__}_{hashlib.sha256(described.encode()).hexdigest()[:32]}"
    with lock, global_compiler_lock:
        result = _results.get(key) or (_load(key) if on_disk else None)
        if result is None:
            from tdlab.jit.backend import pipeline

            log.info("compiling %s", function.__name__)
            pipeline.register_inline(_unregistered)
            twin = FunctionType(function.__code__, function.__globals__ | prepare(), key)
            twin.__qualname__ = key
            result = pipeline.compile_entry(twin, types, nogil=nogil, allocates=with_parts)
            # After an upgrade under a running process, the files are not the code that ran.
            if on_disk and sources == list(map(_file_digest, files)):
                _save(key, result)
        _results[key] = result
    entry: Callable[..., Any] = result.entry_point
    return entry


_results: dict[str, Any] = {}  # a result owns the machine code behind its entry point


def _file_digest(name: str) -> str:
    return hashlib.sha256((_BACKEND / name).read_bytes()).hexdigest()


_first_digest = lru_cache(_file_digest)  # taken before the file is imported


def _toolchain() -> tuple[Any, ...]:
    """All that decides the machine code, besides the source."""
    import llvmlite
    import numba
    from numba.core.registry import cpu_target

    options = [getattr(numba.config, name, None) for name in _NUMBA_SETTINGS]
    versions = sys.version, np.__version__, numba.__version__, llvmlite.__version__
    return versions, cpu_target.target_context.codegen().magic_tuple(), options


def _load(key: str) -> Any:
    from numba.core.compiler import CompileResult
    from numba.core.registry import cpu_target
    from numba.core.runtime.nrt import rtsys

    if (content := cache.read(key)) is None:
        return None
    context = cpu_target.target_context
    rtsys.initialize(context)  # all that loading needs of `context.refresh`, which takes 0.3 s
    with suppress(ImportError, AttributeError):  # it names a class that has since been moved
        return CompileResult._rebuild(context, *pickle.loads(content))
    return None


def _save(key: str, result: Any) -> None:
    from numba.core.serialize import dumps

    if not result.library.has_dynamic_globals:  # addresses that hold in this process alone
        cache.write(key, dumps(result._reduce()))
