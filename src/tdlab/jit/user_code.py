"""Compiling functions that users wrote, and explaining it when that fails."""

import dis
import hashlib
import re
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from types import CellType, CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

from tdlab.base.errors import Error
from tdlab.jit.part import is_builtin


def compile_user_function(function: FunctionType, options: dict[str, Any]) -> Any:
    """A Numba dispatcher for the function. Plain helpers that it calls are compiled too."""
    from numba import njit

    def compiled(value: Any, callers: tuple[Any, ...]) -> Any:
        if not _is_helper(value, function) or value in callers:
            return value
        _refuse_global_randomness(value)
        inside = (*callers, value)
        outside = {name: compiled(found, inside) for name, found in _globals_read(value).items()}
        cells = tuple(CellType(compiled(found, inside)) for found in _captured(value))
        twin = FunctionType(
            value.__code__, value.__globals__ | outside, value.__name__, value.__defaults__, cells
        )
        return njit(**options)(twin)

    return compiled(function, ())


def check_types(method: FunctionType, compiled: Any) -> None:
    """Refuse two mistakes that Numba would hide: by rounding a value, or in a baffling message."""
    from numba.core import ir, types

    acts = method.__name__ in ("step", "begin")
    if acts and not isinstance(compiled.signature.return_type, types.Integer):
        raise Error(
            f"{method.__qualname__} must return the next action, an integer, on every path."
        )
    typed = compiled.type_annotation
    for block in typed.blocks.values():
        for store in block.find_insts(ir.SetAttr):
            holds = typed.calltypes[store].args[1]
            if isinstance(typed.typemap[store.value.name], types.Float) and holds != types.float64:
                raise Error(
                    f"self.{store.attr} began as an integer, but {method.__qualname__} puts a "
                    "float in it. Start it as a float, such as 0.0."
                )


def snapshot(value: Any, callers: tuple[Any, ...] = ()) -> Any:
    """A value that changes whenever the code of a function, or any number that it reads, does."""
    if isinstance(value, np.ndarray):
        return value.shape, value.dtype.str, hashlib.sha256(value.tobytes()).hexdigest()
    if isinstance(value, tuple):
        return tuple(snapshot(item, callers) for item in value)
    if isinstance(value, CodeType):
        return value.co_code, value.co_names, snapshot(value.co_consts, callers)
    if isinstance(value, FunctionType) and not is_builtin(value) and value not in callers:
        read = *_globals_read(value).values(), *_captured(value), value.__defaults__
        return snapshot((value.__code__, *read), (*callers, value))
    return repr(value) if isinstance(value, int | float | str | np.number) else None


def module_values(function: FunctionType, callers: tuple[Any, ...] = ()) -> Iterator[Any]:
    """What a function and its helpers read through a module, as in `settings.PAY`."""
    loads = _instructions(function.__code__)
    names = dict.fromkeys(load.argval for load in loads if load.opname == "LOAD_ATTR")
    read = [*_globals_read(function).values(), *_captured(function)]
    for value in read:  # which grows by each module's attributes
        if isinstance(value, ModuleType) and value not in callers:
            callers = (*callers, value)
            read += [vars(value)[name] for name in names if name in vars(value)]
        elif _is_helper(value, function) and value not in (*callers, function):
            yield from module_values(value, (*[it for it in callers if callable(it)], function))
        elif not isinstance(value, FunctionType):
            yield snapshot(value)


def digest(*values: Any) -> str:
    """A short form of the snapshots of the functions among `values`."""
    functions = tuple(value for value in values if isinstance(value, FunctionType))
    named = [function.__qualname__ for function in functions if is_builtin(function)]
    return hashlib.sha256(repr((snapshot(functions), named)).encode()).hexdigest()


def compilation_error(failure: Exception, what: str) -> Error:
    """Numba's nested report, cut down to its innermost cause and the user's own line."""
    report = re.sub(r"\x1b\[[0-9;]*m", "", str(failure))
    lines = [line.strip() for line in report.splitlines()]
    noise = ("Failed in", "During:", "- Resolution failure", "No implementation of function")
    cause = next((line for line in lines if line and not line.startswith(noise)), "")
    if call := re.search(r">>> (.*)", report):
        cause = cause if not cause.startswith(">>>") else f"there is no operation {call[1]}"
    place = next(
        (
            f"\n  {found[1]}, line {found[2]}: {found[3].strip()}"
            for found in re.finditer(r'File "(.*?)", line (\d+):(?:\n.*)*?\n(.*)\n\s*\^', report)
            if is_users_file(found[1])
        ),
        "",
    )
    return Error(
        f"{what} could not be compiled: {re.sub(r'#[0-9]+', '', cause)}{place}\n"
        "Compiled code may use numbers, NumPy arrays and math. "
        "Pass compiled=False to run it as plain Python, in a debugger if you like."
    )


def is_users_file(path: str) -> bool:
    return not Path(path).resolve().is_relative_to(Path(__file__).resolve().parents[1])


def _is_helper(value: Any, of: FunctionType) -> bool:
    library = isinstance(value, FunctionType) and value.__module__.startswith(("numpy", "tdlab."))
    return isinstance(value, FunctionType) and (value is of or not library)


def _instructions(code: CodeType) -> Iterator[dis.Instruction]:
    yield from dis.get_instructions(code)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _instructions(constant)


def _globals_read(function: FunctionType) -> dict[str, Any]:
    loads = (each for each in _instructions(function.__code__) if each.opname == "LOAD_GLOBAL")
    known = function.__globals__
    return {each.argval: known[each.argval] for each in loads if each.argval in known}


def _captured(function: FunctionType) -> list[Any]:
    return [cell.cell_contents for cell in function.__closure__ or ()]


def _refuse_global_randomness(function: FunctionType) -> None:
    """Compiled calls of `random` and `np.random` use a hidden generator that no seed reaches."""
    for load, following in pairwise(_instructions(function.__code__)):
        value = function.__globals__.get(load.argval) if load.opname == "LOAD_GLOBAL" else None
        if value is np and following.argval == "random":
            value = np.random
        owner = type(getattr(value, "__self__", None)).__module__
        source = value.__name__ if isinstance(value, ModuleType) else owner
        if source == "random" or source.startswith("numpy.random"):
            raise Error(
                f"{function.__qualname__} draws from a global random generator, which the run's "
                "seed cannot fix. Use the generator that it is given: `rng` in a simulator, "
                "`self.random` in a rule."
            )
