"""The digests by which tdlab 0.1.0 knew a problem. Its files hold them, so they cannot change."""

import dis
import hashlib
from collections.abc import Iterator
from types import CodeType, FunctionType
from typing import Any

import numpy as np

from tdlab.base.stored import KIND_OF

BUILT_IN_FUNCTIONS = {
    "mountain-car reset": "_car_reset",
    "mountain-car step": "_car_step",
    "cart-pole reset": "_pole_reset",
    "cart-pole step": "_pole_step",
}
_ADDED_TO_SIMULATORS = "allowed", "afterstate", "features", "costs", "average"


def release_fingerprint(problem: Any) -> str:
    """Of a model, a simulator or an environment."""
    if hasattr(problem, "env"):
        spec = problem.env.spec
        made_with = {k: v for k, v in (spec.kwargs if spec else {}).items() if k != "render_mode"}
        return repr((problem.observation_space, problem.action_space, str(problem.env), made_with))
    if hasattr(problem, "step"):
        added = (getattr(problem, name) for name in _ADDED_TO_SIMULATORS)
        if any(it is not None and it is not False for it in added):
            return "a simulator that 0.1.0 could not make"
        code = release_digest(problem.reset, problem.step)
        return f"{code} {len(problem.space.actions)} {problem.states}"
    digest = hashlib.sha256(repr(problem.costs).encode())
    for labels in problem.states, problem.actions:
        digest.update(repr(labels.names).encode())
    for array in (
        *(problem.pairs.first, problem.pairs.action, problem.first_outcome, problem.probability),
        *(problem.next_state, problem.reward, problem.terminated, problem.start),
    ):
        digest.update(array.data)
    return digest.hexdigest()


def release_digest(*values: Any) -> str:
    """Of the functions among `values`: their bytecode, and the numbers that they read directly."""
    functions = tuple(value for value in values if isinstance(value, FunctionType))
    named = [
        BUILT_IN_FUNCTIONS.get(KIND_OF.get(function, ""), function.__qualname__)
        for function in filter(_is_tdlabs, functions)
    ]
    return hashlib.sha256(repr((release_contents(functions), named)).encode()).hexdigest()


def release_contents(value: Any, callers: tuple[Any, ...] = ()) -> Any:
    """What those digests saw of a value."""
    if isinstance(value, np.ndarray):
        return value.shape, value.dtype.str, hashlib.sha256(value.tobytes()).hexdigest()
    if isinstance(value, tuple):
        return tuple(release_contents(item, callers) for item in value)
    if isinstance(value, CodeType):
        return value.co_code, value.co_names, release_contents(value.co_consts, callers)
    if isinstance(value, FunctionType) and not _is_tdlabs(value) and value not in callers:
        known = value.__globals__
        read = {name: known[name] for name in _globals_loaded(value.__code__) if name in known}
        captured = (cell.cell_contents for cell in value.__closure__ or ())
        inside = value.__code__, *read.values(), *captured, value.__defaults__
        return release_contents(inside, (*callers, value))
    return repr(value) if isinstance(value, int | float | str | np.number) else None


def _globals_loaded(code: CodeType) -> Iterator[str]:
    yield from (it.argval for it in dis.get_instructions(code) if it.opname == "LOAD_GLOBAL")
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _globals_loaded(constant)


def _is_tdlabs(function: FunctionType) -> bool:
    return str(function.__module__).startswith("tdlab.")
