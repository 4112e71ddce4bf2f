"""Telling users which line of their code failed, or could not be compiled, and what to do."""

import linecache
import random
import re
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

from tdlab.base.errors import Error
from tdlab.jit.bytecode import library_of
from tdlab.jit.shapes import tag

GLOBAL_RANDOMNESS = (
    "is a global random generator, which the run's seed cannot fix. Use the generator that the "
    "code is given: `rng` in a simulator, `self.random` in a rule"
)
AS_PYTHON = "Pass compiled=False to run it as plain Python, in a debugger if you like."

# A note of a failure is one word: the function's tag, the line within it, and one flag.
_LINE_BITS, _TAG_BITS = 20, 40
# What Numba's reports say, and what to tell the user instead.
_CAUSES = {
    r"(?s)setitem.*readonly|modify readonly|'(append|pop|sort|fill)' of type readonly": (
        "it changes a list, or an array that belongs to no rule. Change a copy. A rule may change "
        "the NumPy arrays that are its own attributes."
    ),
    r"tuple\((list|array|readonly|reflected)|tuple\(\) constructor": (
        "a tuple's length must be known beforehand. Write its items out, or use an array."
    ),
    r"yield in a closure": "a generator does not compile. Write a list comprehension or a loop.",
    r"Can't unify return type": (
        "it returns different kinds of thing on different paths. End each path with a return "
        "of the same form."
    ),
    r"(?i)Cannot unify (.*) and (.*) for '([^'.]*)": (
        "{2} holds {0} on one path and {1} on another. Give it the same type on each."
    ),
    r"unsupported NumPy function '(.*?)'|Unknown attribute '(\w+)' of type Module": (
        "{0}{1} is not among the functions that Numba compiles. Write it out as a loop."
    ),
    r"Unknown attribute '(\w+)' of type NumPyRandomGenerator": (
        "rng.{0} does not compile. Build the draw from rng.random, rng.normal and the like."
    ),
    r"IMPORT_NAME": "an import inside a function does not compile. Move it to the top of the file.",
}


def is_global_randomness(value: Any) -> bool:
    """Whether something draws numbers that no run's seed controls."""
    if isinstance(value, ModuleType):
        return value in (random, np.random)
    source = getattr(value, "__self__", value) if callable(value) else value
    generators = random.Random, np.random.RandomState, np.random.Generator
    made_by_numpy = str(getattr(value, "__module__", "")).startswith("numpy.random")
    return isinstance(source, generators) or (made_by_numpy and not isinstance(value, type))


def is_users_file(path: str) -> bool:
    return library_of(path) not in ("tdlab", "python", "numpy", "numba")


def place(filename: str, line: int) -> str:
    """A line of a message that shows a line of code."""
    text = linecache.getline(filename, line).strip()
    return f"\n  {filename}, line {line}{': ' if text else ''}{text:.200}"


def failure_note(code: CodeType, line: int, *, raised: bool) -> int:
    """The word that compiled code leaves when a line fails. It `raised` if the user meant it to."""
    offset = min(max(line - code.co_firstlineno, 0), 2**_LINE_BITS - 1)
    return int(((tag(code) % 2**_TAG_BITS | 1) << _LINE_BITS | offset) << 1 | raised)


def located(failure: BaseException, note: int, functions: list[FunctionType]) -> BaseException:
    """A failure of compiled code, which has no traceback, with the user's line added."""
    offset, raised = (note >> 1) % 2**_LINE_BITS, note & 1
    for code in (function.__code__ for function in functions):
        line = code.co_firstlineno + offset
        if failure_note(code, line, raised=bool(raised)) == note:
            where = place(code.co_filename, line)
            is_pythons = isinstance(failure, Exception) and type(failure).__module__ == "builtins"
            if raised or not is_pythons:
                failure.add_note(where[1:])
                return failure
            return _failed(failure, code.co_qualname, where)
    return failure


def _failed(failure: BaseException, culprit: str, where: str) -> Error:
    what = str(failure.args[0] if len(failure.args) == 1 else failure).rstrip(".")
    if isinstance(failure, IndexError):
        return Error(f"An index is out of range in {culprit}: {what}.{where}")
    return Error(f"{culprit} failed with {type(failure).__name__}: {what}.{where}")


def refusal(sentence: str) -> str:
    """Text that carries a sentence unchanged through the reports that Numba wraps it in."""
    return f"[cause {sentence.encode().hex()}]"


def report_on(failure: Exception, code: CodeType, line: int | None) -> str:
    """Text that carries the whole message for the innermost function that did not compile."""
    if inner := re.search(r"\[message \w+\]", str(failure)):
        return inner[0]
    where = place(code.co_filename, line or code.co_firstlineno)
    return f"[message {_message(failure, code.co_qualname, where).encode().hex()}]"


def compilation_error(failure: Exception, functions: list[FunctionType]) -> Error:
    """Numba's nested report, cut down to its innermost cause and the user's own line."""
    if inner := re.search(r"\[message (\w+)\]", str(failure)):
        return Error(bytes.fromhex(inner[1]).decode())
    names = dict.fromkeys(it.__qualname__.split("<locals>.")[-1] for it in functions)
    return Error(_message(failure, f"What {' or '.join(list(names)[:4])} returns", ""))


def _message(failure: Exception, what: str, where: str) -> str:
    return f"{what} could not be compiled: {_cause(failure)}{where}\n{AS_PYTHON}"


def _cause(failure: Exception) -> str:
    report = re.sub(r"\x1b\[[0-9;]*m|#[0-9]+", "", str(failure))
    if own := re.search(r"\[cause (\w+)\]", report):
        return bytes.fromhex(own[1]).decode()
    for pattern, cause in _CAUSES.items():
        if found := re.search(pattern, report):
            return cause.format(*(group or "" for group in found.groups()))
    lines = [line.strip() for line in report.splitlines()]
    noise = ("Failed in", "During:", "- Resolution failure", "No implementation of function")
    cause = next((line for line in lines if line and not line.startswith(noise)), repr(failure))
    if cause.startswith(">>>"):
        cause = f"there is no operation {cause[4:]}"
    return f"{cause:.240}".rstrip(".") + ". Compiled code may use numbers, NumPy arrays and math."
