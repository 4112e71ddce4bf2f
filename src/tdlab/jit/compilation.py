"""Compiling plain functions with Numba, through a disk cache that cannot go stale.

Numba's own cache misses edits to a callee in another file, and concurrent writers can cross the
entries of one function. So each specialisation is cached under a name of its own, which holds a
digest of its types and of all of tdlab's source. Numba is imported only when first needed.
"""

import hashlib
import logging
import os
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import cache, wraps
from pathlib import Path
from types import FunctionType
from typing import Any, TypeVar, cast

import numpy as np

_Function = TypeVar("_Function", bound=Callable[..., Any])

OPTIONS: dict[str, Any] = {"error_model": "numpy", "no_cfunc_wrapper": True}
lock = threading.RLock()
log = logging.getLogger("tdlab.compilation")
_unregistered: list[Callable[..., Any]] = []


def disabled() -> bool:
    """Whether the user has turned compilation off, as for a debugger."""
    return os.environ.get("NUMBA_DISABLE_JIT", "0") not in ("", "0")


def inline(function: _Function) -> _Function:
    """Let compiled code call this function, which stays ordinary Python."""
    _unregistered.append(function)
    return function


def kernel(function: _Function) -> _Function:
    """Compile a function of arrays and numbers on its first call. It runs without the GIL.

    Call it from Python with positional arguments. It may call `inline` functions, but no kernel.
    """
    entries: dict[tuple[Any, ...], Callable[..., Any]] = {}

    @wraps(function)
    def call(*arguments: Any) -> Any:
        key = tuple([_kind(argument) for argument in arguments])
        if key not in entries:
            from numba import typeof

            types = tuple(map(typeof, arguments))
            entries[key] = function if disabled() else compile_function(function, types)
        return entries[key](*arguments)

    return cast(_Function, call)


def _kind(argument: Any) -> Any:
    """What decides an argument's compiled type, found far faster than by `numba.typeof`."""
    if isinstance(argument, np.ndarray):
        flags = argument.flags
        return (
            argument.dtype,
            argument.ndim,
            flags.c_contiguous,
            flags.f_contiguous,
            flags.writeable,
        )
    if isinstance(argument, tuple):
        return type(argument), *map(_kind, argument)
    return type(argument)


def compile_function(
    function: Any,
    types: tuple[Any, ...],
    *,
    identity: str | None = "",
    nogil: bool = True,
    prepare: Callable[[], dict[str, Any]] = dict,
) -> Callable[..., Any]:
    """The machine code of `function` for arguments of exactly these Numba types.

    `prepare` supplies further globals, and is called only if the code is not in the cache.
    `identity` tells apart whatever they hold; None keeps the code off the disk.
    """
    from llvmlite.binding import get_host_cpu_name
    from numba import njit
    from numba.core import event

    namespace = dict(function.__globals__)

    class OnCacheMiss(event.Listener):
        def on_start(self, started: Any) -> None:
            if started.data["dispatcher"] is dispatcher:
                log.info("compiling %s", function.__name__)
                _register_inline_functions()
                namespace.update(prepare())

        def on_end(self, ended: Any) -> None:
            pass

    key = repr((_source_digest(), get_host_cpu_name(), types, identity, nogil))
    twin = FunctionType(function.__code__, namespace, function.__name__)
    twin.__qualname__ = f"{function.__name__}_{hashlib.sha256(key.encode()).hexdigest()[:24]}"
    dispatcher: Any = njit(nogil=nogil, **OPTIONS)(twin)
    if identity is not None:
        with suppress(RuntimeError):  # nowhere to write: compile in every process
            dispatcher.enable_caching()
    with lock, event.install_listener("numba:compile", OnCacheMiss()):
        entry: Callable[..., Any] = dispatcher.compile(types)
    _keep_alive.append(dispatcher)
    return entry


_keep_alive: list[Any] = []  # a dispatcher owns the machine code behind its entry points


def _register_inline_functions() -> None:
    from numba.extending import register_jitable

    while _unregistered:
        cast(Any, register_jitable)(forceinline=True, **OPTIONS)(_unregistered.pop())


@cache
def _source_digest() -> str:
    digest = hashlib.sha256()
    for path in sorted(Path(__file__).parents[1].rglob("*.py")):
        digest.update(path.read_bytes())
    return digest.hexdigest()
