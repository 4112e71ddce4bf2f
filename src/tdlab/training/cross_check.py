"""Checks that a user's compiled code does what their Python does, over a run's first steps.

The compiler guards against the differences that are known. This catches those that are not.
"""

import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial
from types import FunctionType
from typing import Any

import numpy as np

from tdlab.base.errors import Error
from tdlab.jit.bytecode import library
from tdlab.jit.identity import identity
from tdlab.jit.machine import Machine
from tdlab.jit.packing import Packed
from tdlab.jit.part import Part, attributes, is_builtin, walk
from tdlab.jit.rehearsal import Difference, Rehearsal
from tdlab.jit.user_code import is_users_file, place
from tdlab.training.learner import Learner
from tdlab.training.worlds import World

_STEPS = 400
_STEPWISE_SECONDS = 0.05
_MOST_TIES = 0.1  # the share of steps in which a last digit may tip a choice between equals
# What comes from the problem alone, before the rule has had any say.
_OUTCOMES = {
    **dict.fromkeys(["total", "largest_reward"], "the reward"),
    **dict.fromkeys(["state", "S"], "the next state"),
    **{"rng_words": "the state of rng", "episodes": "the number of episodes"},
}
_WAY_OUT = (
    "Look for what Numba treats otherwise: narrow NumPy integers, the order of a set, or a "
    "global that changed after an njit function had read it. Or pass compiled=False."
)
_passed: set[Any] = set()


def cross_check(machine: Machine, method: str, arguments: tuple[Any, ...]) -> None:
    """Refuse a run whose next steps differ from Python's. The run is left exactly as it was.

    Each call of the long `method` with these arguments must take one step. This does nothing
    unless a user's code is compiled in, or if the same code and values have passed already.
    """
    if check := _Check.needed(machine, method):
        call = machine.method(method, *map(type, arguments), long=True)
        check.rehearse(call, arguments, _STEPS)
        check.note_passed()


def checked_method(machine: Machine, method: str, *kinds: Any) -> Callable[[Any], Any]:
    """`machine.method` for steps that come from outside. It checks its first calls both ways."""
    call = machine.method(method, *kinds)
    if (check := _Check.needed(machine, method)) is None:
        return call
    seconds_left = _STEPWISE_SECONDS

    def checking(arguments: Any) -> Any:
        nonlocal seconds_left
        if seconds_left > 0:
            began = time.thread_time()
            check.rehearse(call, arguments, 1)
            seconds_left -= time.thread_time() - began
            if seconds_left <= 0:
                check.note_passed()
        return call(arguments)

    return checking


class _Check:
    def __init__(self, machine: Machine, packed: Packed, method: str) -> None:
        self.packed, self.method = packed, getattr(machine.part, method)
        self.sources = list(_users_sources(machine.part))
        known = identity(*(source for _, source in self.sources))
        self.key = known and (known, packed.shape, method)
        self.steps = self.ties = 0
        self.rounded = False

    @classmethod
    def needed(cls, machine: Machine, method: str) -> "_Check | None":
        packed = machine.packed
        if packed is None or all(library(it) == "tdlab" for it in packed.functions):
            return None
        check = cls(machine, packed, method)
        return None if check.key in _passed else check

    def note_passed(self) -> None:
        if self.key and self.steps >= min(_STEPS, 20):
            _passed.add(self.key)

    def rehearse(self, call: Callable[[Any], Any], arguments: Any, steps: int) -> None:
        rehearsal = Rehearsal(self.packed)
        both = partial(call, arguments), partial(self.method, *arguments)
        with closing(rehearsal.differences(*both, steps)) as each_step:
            while (differences := self._next(each_step)) is not None:
                self.steps += 1
                if (
                    self._is_tie([it for it in differences if _counts(it)])
                    and not rehearsal.follows_all
                ):
                    return  # the arrays that it does not follow now differ

    def _next(self, each_step: Any) -> Any:
        try:
            return next(each_step, None)
        except Exception as failure:
            frames = traceback.extract_tb(failure.__traceback__)
            files = {function.__code__.co_filename for function in self.packed.functions}
            own = [it for it in frames if it.filename in files and is_users_file(it.filename)]
            if isinstance(failure, NotImplementedError) and not own:
                return None  # it has come to something that only compiled code does
            where = place(own[-1].filename, own[-1].lineno or 0) if own else ""
            raise Error(
                f"{own[-1].name if own else 'The run'} fails as plain Python, "
                f"though not when compiled: {type(failure).__name__}: {failure}{where}"
            ) from None

    def _is_tie(self, differences: list[Difference]) -> bool:
        """Refuse a real difference. Say whether there is one that rounding may explain."""
        self.rounded |= any(it.rounding for it in differences)
        real = sorted((it for it in differences if not it.rounding), key=_is_the_rules)
        if not real:
            return False
        if self.rounded and _is_the_rules(real[0]):
            self.ties += 1
            if self.ties <= 2 + _MOST_TIES * self.steps:
                return True
        raise self._refusal(real[0])

    def _refusal(self, difference: Difference) -> Error:
        part, name, before, python, compiled, _ = difference
        what = f"{type(part).__name__}.{name}" if _is_the_rules(difference) else _OUTCOMES[name]
        if name == "total":
            python, compiled = python - before, compiled - before
        if np.ndim(python) > 0 and isinstance(compiled, np.ndarray):
            at = int(np.argmax(~np.isclose(python, compiled, equal_nan=True)))
            python, compiled = python.flat[at], compiled.flat[at]
        suspects = self._suspects(difference)
        names = " or ".join(it.__qualname__.split("<locals>.")[-1] for it in suspects)
        lines = (place(it.__code__.co_filename, it.__code__.co_firstlineno) for it in suspects)
        return Error(
            f"{names} gives another result when it is compiled. In step "
            f"{self.steps}, {what} is {python} in Python, but {compiled} in compiled code."
            f"{''.join(lines)}\n{_WAY_OUT}"
        )

    def _suspects(self, difference: Difference) -> list[FunctionType]:
        """The user's functions on the side, the problem's or the rule's, where it showed."""
        in_rule = _is_the_rules(difference)
        likeliest = [it for part, it in self.sources if isinstance(part, World) != in_rule]
        functions = map(_function_of, likeliest or [it for _, it in self.sources])
        found = [it for it in dict.fromkeys(functions) if it in self.packed.functions][::-1]
        return sorted(found or self.packed.functions, key=lambda it: "step" not in it.__name__)[:3]


def _users_sources(root: Part) -> Iterator[tuple[Part, Any]]:
    """The classes and callables that users have given, each with the part that holds it."""
    for part in walk(root).values():
        if not is_builtin(type(part)):
            yield part, type(part)
        for _, value in attributes(part):
            if callable(value) and not isinstance(value, Part):
                yield part, value


def _function_of(source: Any) -> Any:
    inner = (getattr(source, name, None) for name in ("step", "py_func", "__func__", "func"))
    return next(filter(None, inner), source)


def _is_the_rules(difference: Difference) -> bool:
    return not (isinstance(difference.part, Learner | World) and difference.name in _OUTCOMES)


def _counts(difference: Difference) -> bool:
    """Whether it is part of the run's state, and not a buffer that tdlab fills as it likes."""
    cls, name = type(difference.part), difference.name
    return not is_builtin(cls) or name in cls.saved
