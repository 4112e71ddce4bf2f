"""How Numba is run. Imported only when there is something to compile."""

from collections.abc import Callable
from typing import Any, cast

from numba import njit
from numba.extending import register_jitable

from tdlab.jit import intrinsics  # noqa: F401  (importing registers the intrinsics)

OPTIONS: dict[str, Any] = {"error_model": "numpy", "no_cfunc_wrapper": True}


def register_inline(functions: list[Callable[..., Any]]) -> None:
    """Let compiled code call these functions, and empty the list."""
    while functions:
        cast(Any, register_jitable)(forceinline=True, **OPTIONS)(functions.pop())


def compile_entry(function: Any, types: tuple[Any, ...], *, nogil: bool) -> Any:
    """Numba's `CompileResult` for a function that Python will call."""
    dispatcher: Any = njit(nogil=nogil, **OPTIONS)(function)
    dispatcher.targetctx.refresh()
    dispatcher.compile(types)
    return dispatcher.overloads[types]
