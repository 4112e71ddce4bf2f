"""A short run of a simulator as plain Python, which shows what its states look like."""

import traceback
from collections.abc import Callable, Iterator
from copy import copy
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

import numpy as np

from tdlab.base.errors import Error

PILOT_STEPS = 300
MOST_DIMENSIONS = 256


@dataclass(frozen=True)
class Functions:
    """A simulator's functions, with checks of what they give."""

    reset: Callable[..., Any]
    step: Callable[..., Any]
    allowed: Callable[..., Any] | None
    afterstate: Callable[..., Any] | None
    action_count: Callable[[Any], int]  # before `allowed` is asked
    check_state: Callable[[str, Any], None]  # given the function that it came from

    def first_state(self, rng: np.random.Generator) -> Any:
        self.check_state("reset", state := _called("reset", self.reset, rng))
        return copy(state)

    def actions(self, state: Any) -> list[int]:
        actions = list(range(self.action_count(state)))
        if self.allowed is not None:
            actions = [it for it in actions if self._allows(state, it)]
        if not actions:
            raise Error(
                f"State {state!r} has no allowed action, but its episode has not terminated. "
                "Allow one, or have step return terminated=True on the way there."
            )
        return actions

    def _allows(self, state: Any, action: int) -> bool:
        if not _is_flag(given := _called("allowed", self.allowed, state, action)):
            raise Error(
                f"allowed({state!r}, {action}) must return True or False for that one action, "
                f"not {given!r:.80}."
            )
        return bool(given)

    def outcome(self, state: Any, action: int, rng: np.random.Generator) -> tuple[Any, float, bool]:
        given = _called("step", self.step, state, action, rng)
        if not (isinstance(given, tuple) and len(given) == 3 and _is_number(given[1])):
            raise Error(f"step must return (next_state, reward, terminated), not {given!r}.")
        if not _is_flag(given[2]):
            raise Error(
                "step must return (next_state, reward, terminated), in that order, but gave "
                f"{given[2]!r:.80} for terminated, which must be True or False."
            )
        if not np.isfinite(given[1]):
            raise Error(f"step({state!r}, {action}) gave a reward that is not a finite number.")
        if not given[2]:
            self.check_state("step", given[0])
        return copy(given[0]), float(given[1]), bool(given[2])

    def after(self, state: Any, action: int) -> tuple[Any, float]:
        given = _called("afterstate", self.afterstate, state, action)
        fits = isinstance(given, tuple) and len(given) == 2 and _is_number(given[1])
        if not (fits and numbers_in(given[0]) and np.isfinite(given[1])):
            raise Error(
                "afterstate must return (afterstate, reward), where the afterstate is a number, or "
                f"a tuple or array of numbers, not {given!r:.80}."
            )
        return copy(given[0]), float(given[1])

    def walk(self, steps: int, time_limit: int | None) -> Iterator[Any]:
        """The states in which a random policy acts."""
        rng, over, length = np.random.default_rng(0), True, 0
        for _ in range(steps):
            if over or length == time_limit:
                state, length = self.first_state(rng), 0
            yield state
            actions, length = self.actions(state), length + 1
            state, _, over = self.outcome(state, actions[int(rng.random() * len(actions))], rng)


def numbers_in(state: Any) -> tuple[Any, ...]:
    """The numbers of a state, or none if it is not a number, or a tuple or 1-D array of them."""
    if isinstance(state, np.ndarray):
        return tuple(state.tolist()) if state.ndim == 1 and state.dtype.kind in "biuf" else ()
    parts = state if isinstance(state, tuple) else (state,)
    return parts if all(map(_is_number, parts)) else ()


def is_whole(number: Any) -> bool:
    return isinstance(number, Integral | np.bool_)


def typical(states: list[Any], what: str) -> Any:
    """The first state, with floats wherever any of the states has one."""
    rows = list(map(numbers_in, states))
    if len(lengths := sorted(set(map(len, rows)))) > 1:
        raise Error(f"Every {what} must have as many numbers, but there are {lengths}.")
    if lengths[0] > MOST_DIMENSIONS:
        raise Error(f"A {what} may have {MOST_DIMENSIONS} numbers, and this has {lengths[0]:,}.")
    columns = zip(*rows, strict=True)
    numbers = tuple((int if all(map(is_whole, it)) else float)(it[0]) for it in columns)
    if any(isinstance(state, np.ndarray) for state in states):
        return np.array(numbers)
    return numbers if isinstance(states[0], tuple) else numbers[0]


def _is_number(value: Any) -> bool:
    return isinstance(value, Real | np.bool_)


def _is_flag(value: Any) -> bool:
    return _is_number(value) and value in (0, 1)


def _called(name: str, function: Any, *arguments: Any) -> Any:
    """The function may change an array that it is given, so it gets a copy."""
    try:
        return function(*(it.copy() if isinstance(it, np.ndarray) else it for it in arguments))
    except (ArithmeticError, LookupError, ValueError) as failure:
        shown = ", ".join("rng" if hasattr(it, "bit_generator") else repr(it) for it in arguments)
        frames = traceback.extract_tb(failure.__traceback__)
        own = next((it for it in frames[::-1] if it.filename == frames[1].filename), frames[-1])
        raise Error(
            f"The simulator's {name}({shown}) raised {type(failure).__name__}: {failure}\n"
            f"  {own.filename}, line {own.lineno}: {own.line}"
        ) from failure
