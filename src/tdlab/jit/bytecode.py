"""What a function's bytecode tells: who wrote it, what it does, and what it reads from outside."""

import dis
import site
import sys
import sysconfig
from collections.abc import Iterator
from contextlib import suppress
from functools import cache, lru_cache
from inspect import CO_VARARGS, CO_VARKEYWORDS
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

_PACKAGE = Path(__file__).resolve().parents[1]
_LOADS = "LOAD_GLOBAL", "LOAD_NAME"


@cache
def library_of(filename: str) -> str | None:
    """The installed package that a file belongs to, "python" for the standard library, or None."""
    if filename.startswith("<"):
        return "python" if filename.startswith("<frozen") else None
    path = Path(filename).resolve()
    if path.is_relative_to(_PACKAGE):
        return "tdlab"
    for folder in *site.getsitepackages(), site.getusersitepackages():
        with suppress(ValueError, IndexError):
            return path.relative_to(Path(folder).resolve()).parts[0].split(".")[0]
    if "site-packages" in path.parts[:-1]:
        return path.parts[path.parts.index("site-packages") + 1].split(".")[0]
    return "python" if path.is_relative_to(Path(sysconfig.get_path("stdlib")).resolve()) else None


def library(thing: Any) -> str | None:
    """The library that defines a function, class or module. None if it is the user's own."""
    if isinstance(thing, FunctionType):  # a decorator copies `__module__`, but not the file
        return library_of(thing.__code__.co_filename)
    name = thing.__name__ if isinstance(thing, ModuleType) else str(thing.__module__)
    if name in sys.builtin_module_names:
        return "python"
    module = thing if isinstance(thing, ModuleType) else sys.modules.get(name)
    filename = getattr(module, "__file__", None)
    return library_of(filename) if filename and name != "__main__" else None


def nested(code: CodeType) -> Iterator[CodeType]:
    """The code, and that of every function and comprehension inside it."""
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from nested(constant)


def instructions(code: CodeType) -> Any:
    """What the code does, with no names of files, line numbers or docstrings."""
    loaded = {argument for operation, argument in _operations(code) if operation in _HAS_CONSTANT}
    constants = [_constant(code.co_consts[index]) for index in sorted(loaded)]
    variables = code.co_varnames, code.co_freevars, code.co_cellvars, code.co_names
    starred = code.co_flags & (CO_VARARGS | CO_VARKEYWORDS)
    arguments = code.co_argcount, code.co_kwonlyargcount, starred
    return code.co_code, code.co_exceptiontable, constants, variables, arguments


_HAS_CONSTANT = frozenset(dis.hasconst)


def _operations(code: CodeType) -> Iterator[tuple[int, int]]:
    """Operations and their arguments. `dis` would take a hundred times as long."""
    high = 0
    for operation, low in zip(code.co_code[::2], code.co_code[1::2], strict=True):
        yield operation, high | low
        high = (high | low) << 8 if operation == dis.EXTENDED_ARG else 0


def _constant(value: Any) -> Any:
    if isinstance(value, CodeType):
        return instructions(value)
    return sorted(map(repr, value)) if isinstance(value, frozenset) else repr(value)


@lru_cache(maxsize=4096)
def dotted_names(code: CodeType) -> tuple[tuple[str, ...], ...]:
    """Each global or closed-over name that the code loads, with the attributes that follow it."""
    # Only some versions of Python load `__class__` for `super()`.
    return tuple(sorted({names for names, _ in _loads(code)} - {("__class__",)}))


@lru_cache(maxsize=4096)
def subscripts(code: CodeType) -> frozenset[str]:
    """The dotted names that the code uses as an index, or as an end of a slice."""
    return frozenset(
        ".".join(names)
        for names, following in _loads(code)
        if "SUBSCR" in following[0] or any("SLICE" in name for name in following)
    )


def _loads(code: CodeType) -> Iterator[tuple[tuple[str, ...], list[str]]]:
    """Each dotted name, with the two operations that come after it."""
    for inner in nested(code):
        steps = _steps(inner)
        for at, step in enumerate(steps):
            closed_over = step.opname == "LOAD_DEREF" and step.argval in code.co_freevars
            if step.opname in _LOADS or closed_over:
                end = at + 1
                while steps[end].opname in ("LOAD_ATTR", "LOAD_METHOD"):
                    end += 1
                following = [each.opname for each in steps[end : end + 2]]
                yield tuple(each.argval for each in steps[at:end]), following


def _steps(code: CodeType) -> list[dis.Instruction]:
    return [step for step in dis.get_instructions(code) if step.opname != "EXTENDED_ARG"]


@lru_cache(maxsize=4096)
def words(code: CodeType) -> frozenset[str]:
    """The names and strings in the code: all the attributes and keys that it can ask for."""
    found = (word for inner in nested(code) for word in (*inner.co_names, *inner.co_consts))
    return frozenset(word for word in found if isinstance(word, str))


@lru_cache(maxsize=4096)
def imported_names(code: CodeType) -> tuple[tuple[int, str, tuple[str, ...]], ...]:
    """The level, module and listed names of each import statement inside the code."""
    found = []
    for inner in nested(code):
        steps = _steps(inner)
        for level, names, step in zip(steps, steps[1:], steps[2:], strict=False):
            if step.opname == "IMPORT_NAME":
                found.append((level.argval, step.argval, names.argval or ()))
    return tuple(found)


def closed_over(function: FunctionType) -> dict[str, Any]:
    found = {}
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):  # not assigned yet
            found[name] = cell.cell_contents
    return found


def values_read(function: FunctionType, through: Any = ModuleType) -> dict[str, Any]:
    """What a function reads from outside itself, by name, other than Python's built-ins.

    Attributes are followed `through` objects of these types, so that one name is `settings.PAY`.
    """
    cells, found = closed_over(function), {}
    for first, *attributes in dotted_names(function.__code__):
        scope = cells if first in function.__code__.co_freevars else function.__globals__
        if first in scope:
            name, value = first, scope[first]
            for attribute in attributes:
                if not (isinstance(value, through) and hasattr(value, attribute)):
                    break
                name, value = f"{name}.{attribute}", getattr(value, attribute)
            found[name] = value
    return found
