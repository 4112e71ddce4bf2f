"""What a function takes in other than by name: files, environment variables and packages."""

import builtins
import hashlib
import importlib.util
import os
import sys
from contextlib import suppress
from functools import cache
from itertools import islice
from pathlib import Path
from types import FunctionType
from typing import Any

from tdlab.jit import bytecode
from tdlab.jit.bytecode import library

# Names by which code reads a file or the keyboard, or runs text as code.
_OPAQUE_BUILTINS = {"open", "input", "eval", "exec", "globals", "__import__"}
_FILE_READERS = {"load", "loadtxt", "genfromtxt", "fromfile", "read_csv", "read_excel"}
_PATH_READERS = {"read_text", "read_bytes"}
# These count by name alone, so that upgrading them does not bar a run from resuming.
_FOUNDATIONS = {"python", "tdlab", "numpy", "scipy", "numba", "pandas", "gymnasium"}
_MOST_FILES = 500  # a larger package counts by its version


def unseen_input(function: FunctionType, read: dict[str, Any]) -> str | None:
    """The name of a call by which a function takes in what no digest can see."""
    code = function.__code__
    calls = {name for name, *_ in bytecode.dotted_names(code)} - read.keys() & _OPAQUE_BUILTINS
    calls |= {name for inner in bytecode.nested(code) for name in inner.co_names} & _PATH_READERS
    for name, value in read.items():
        reader = callable(value) and name.rpartition(".")[2] in _FILE_READERS
        if value is builtins.open or (reader and library(value)):
            calls.add(name)
    return min(calls, default=None)


def environment_read(function: FunctionType, read: dict[str, Any]) -> dict[str, Any]:
    """The environment variables that a function may be asking for."""
    if not any(value is os.environ or value is os.getenv for value in read.values()):
        return {}
    constants = [it for inner in bytecode.nested(function.__code__) for it in inner.co_consts]
    texts = {it for it in [*constants, *read.values()] if isinstance(it, str)}
    return {f"${name}": os.environ[name] for name in sorted(texts & os.environ.keys())}


def imported(function: FunctionType) -> dict[str, Any]:
    """What the import statements inside a function bring in from the user's own modules."""
    found: dict[str, Any] = {}
    for level, name, listed in bytecode.imported_names(function.__code__):
        try:
            full = importlib.util.resolve_name(
                "." * level + name, function.__globals__.get("__package__")
            )
            if not _is_library(full.split(".")[0]):
                module = __import__(full, fromlist=listed or ["__name__"])
                found |= {f"{name}.{it}": getattr(module, it) for it in listed} or {name: module}
        except (ImportError, AttributeError):
            found[name] = "missing"
    return found


@cache
def with_its_code(package: str | None) -> Any:
    """An installed package's name and, unless tdlab is built on it, a digest of its source.

    Someone's own problem may be installed, then edited and installed again under the same version.
    """
    if package is None or package in _FOUNDATIONS or package not in sys.modules:
        return package
    module = sys.modules[package]
    folders = map(Path, getattr(module, "__path__", ()))
    files = [*islice((it for folder in folders for it in folder.rglob("*.py")), _MOST_FILES + 1)]
    if len(files) > _MOST_FILES:
        return package, str(getattr(module, "__version__", ""))
    digest = hashlib.sha256()
    for file in sorted(files) or filter(None, [getattr(module, "__file__", None)]):
        with suppress(OSError):
            digest.update(Path(file).read_bytes())
    return package, digest.hexdigest()


def _is_library(package: str) -> bool:
    """Found without importing it, which may take long."""
    if package in sys.modules:
        return library(sys.modules[package]) is not None
    origin = getattr(importlib.util.find_spec(package), "origin", None)
    return package in sys.stdlib_module_names or bool(origin and bytecode.library_of(origin))
