"""How Numba is run. Imported only when there is something to compile.

Numba makes machine code for every function that it meets, though tdlab's are only ever inlined
into the one that Python calls. Leaving the others as LLVM's IR halves the time to compile.
"""

import gc
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, cast

from llvmlite import binding as llvm
from numba import njit
from numba.core.codegen import JITCodeLibrary
from numba.extending import register_jitable

from tdlab.jit.backend import (
    intrinsics,  # noqa: F401  (importing registers the intrinsics)
    memory,
)

OPTIONS: dict[str, Any] = {"error_model": "numpy", "no_cfunc_wrapper": True}
# Characters of IR. Less is left for a caller to optimise; much more, and the final code is slower.
_WORTH_OPTIMISING = 40_000
_PYTHON_WRAPPER, _ENVIRONMENT, _RECURSION = "_ZN7cpython", "_ZN08NumbaEnv", ".numba.unresolved$"


def register_inline(functions: list[Callable[..., Any]]) -> None:
    """Let compiled code call these functions, and empty the list."""
    while functions:
        cast(Any, register_jitable)(forceinline=True, **OPTIONS)(functions.pop())


def compile_entry(function: Any, types: tuple[Any, ...], *, nogil: bool, allocates: bool) -> Any:
    """Numba's `CompileResult` for a function that Python will call."""
    options: dict[str, Any] = OPTIONS | {"nogil": nogil, "_nrt": allocates}
    dispatcher: Any = njit(**options)(function)
    with _no_collections():
        dispatcher.targetctx.refresh()
        with _machine_code_only_for(function.__qualname__, dispatcher.targetctx.codegen()):
            dispatcher.compile(types)
    return dispatcher.overloads[types]


class _Library(JITCodeLibrary):
    """One function's code. It becomes machine code only if something needs its address."""

    is_entry = needs_address = False
    inlined = True
    size = 0  # the length of the IR that each call of it puts into its caller
    unoptimised = 0  # the length of its IR, and its callees', that the optimiser has not seen

    def add_ir_module(self, module: Any) -> None:
        text = str(module)
        self.needs_address |= (
            _PYTHON_WRAPPER in text or _RECURSION in text or text.count(_ENVIRONMENT) > 1
        )
        self.unoptimised += len(text)
        if self.inlined:
            self.size = len(text) + self.size_of_callees()
        parsed = llvm.parse_assembly(text)
        parsed.data_layout = self._codegen._data_layout
        self._final_module.link_in(parsed)

    def size_of_callees(self) -> int:
        return sum(getattr(it, "size", 0) for it in self._linking_libraries)  # one for each call

    def _optimize_final_module(self) -> None:
        callees = set(self._linking_libraries)
        self.unoptimised += sum(getattr(it, "unoptimised", 0) for it in callees)
        if self.unoptimised < _WORTH_OPTIMISING and not self.needs_address:
            return
        self.unoptimised = 0
        if self.is_entry:
            memory.replace_runtime(self._final_module)
        # Private symbols are dropped once inlined, and cannot clash with those of cached code.
        for function in self._final_module.functions if self.is_entry else ():
            if not (function.is_declaration or function.name.startswith(_PYTHON_WRAPPER)):
                function.linkage = llvm.Linkage.internal
        super()._optimize_final_module()  # type: ignore[no-untyped-call]

    def _finalize_final_module(self) -> None:
        if self.needs_address:
            super()._finalize_final_module()  # type: ignore[no-untyped-call]
        self._finalized = True


@contextmanager
def _machine_code_only_for(entry: str, codegen: Any) -> Iterator[None]:
    """Numba's compiler lock must be held, so that no other thread's code is affected."""
    set_environment = codegen.set_env

    def create_library(name: str) -> _Library:
        library = _Library(codegen, name)  # type: ignore[no-untyped-call]
        library.is_entry = name == entry
        return library

    def set_if_defined(name: str, environment: Any) -> None:
        if codegen._engine.is_symbol_defined(name):
            set_environment(name, environment)

    codegen.create_library, codegen.set_env = create_library, set_if_defined
    try:
        yield
    finally:
        del codegen.create_library, codegen.set_env


@contextmanager
def _no_collections() -> Iterator[None]:
    """Compiling makes millions of objects, and scanning them for cycles takes a tenth of it."""
    enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if enabled:
            gc.enable()
