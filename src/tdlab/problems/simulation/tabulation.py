"""Asks a simulator's `allowed` and `afterstate` about every pair of a table, once."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from tdlab.base.arrays import frozen, offsets_of
from tdlab.base.errors import Error
from tdlab.jit.machine import Machine
from tdlab.jit.part import Part
from tdlab.jit.vectors import as_floats
from tdlab.mdp.afterstates import AfterstateTable
from tdlab.mdp.labels import Labels
from tdlab.mdp.pairs import Pairs
from tdlab.parts.state_forms import IndexForm
from tdlab.problems.simulation.pilot import numbers_in

_WORTH_COMPILING = 100_000  # pairs


class _Asking(Part):
    """Calls `function(state, action)` for each pair, and writes down the answers."""

    def __init__(self, pairs: Pairs, form: IndexForm, function: Callable[..., Any]) -> None:
        self.states, self.actions = pairs.state, pairs.action
        self.form, self.function = form, function

    def ask_all(self) -> None:
        for pair in range(len(self.actions)):
            state = self.form.native(int(np.int64(self.states[pair])))
            self.write(pair, self.function(state, int(np.int64(self.actions[pair]))))

    def write(self, pair: int, answer: Any) -> None:
        raise NotImplementedError

    def run(self, compiled: bool) -> None:
        compiled = compiled and len(self.actions) > _WORTH_COMPILING
        Machine(self, compiled=compiled).method("ask_all")(())


class _Allowed(_Asking):
    def __init__(self, pairs: Pairs, form: IndexForm, function: Callable[..., Any]) -> None:
        super().__init__(pairs, form, function)
        self.allowed = np.zeros(len(pairs), bool)

    def write(self, pair: int, answer: Any) -> None:
        self.allowed[pair] = bool(answer)


class _Afterstates(_Asking):
    def __init__(
        self, pairs: Pairs, form: IndexForm, function: Callable[..., Any], length: int
    ) -> None:
        super().__init__(pairs, form, function)
        self.afterstates, self.rewards = np.zeros((len(pairs), length)), np.zeros(len(pairs))

    def write(self, pair: int, answer: Any) -> None:
        numbers, self.rewards[pair] = as_floats(answer[0]), answer[1]
        if len(numbers) != self.afterstates.shape[1]:
            raise Error("Every afterstate must have as many numbers.")
        for axis in range(len(numbers)):
            self.afterstates[pair, axis] = numbers[axis]


def allowed_pairs(
    pairs: Pairs, form: IndexForm, allowed: Callable[..., Any], compiled: bool
) -> Pairs:
    asking = _Allowed(pairs, form, allowed)
    asking.run(compiled)
    counts = np.bincount(pairs.state[asking.allowed], minlength=len(pairs.states))
    action = frozen(pairs.action[asking.allowed])
    return replace(pairs, first=frozen(offsets_of(counts)), action=action)


def afterstate_table(
    pairs: Pairs,
    form: IndexForm,
    function: Callable[..., Any],
    example: Any,
    sign: float,
    compiled: bool,
) -> AfterstateTable:
    """`example` is an afterstate with the types that all of them have."""
    kinds = list(map(type, numbers_in(example)))
    asking = _Afterstates(pairs, form, function, len(kinds))
    asking.run(compiled)
    if not (np.isfinite(asking.afterstates).all() and np.isfinite(asking.rewards).all()):
        raise Error("afterstate gave a number that is not finite.")
    distinct, index = np.unique(asking.afterstates, axis=0, return_inverse=True)
    columns = [column.astype(kind).tolist() for column, kind in zip(distinct.T, kinds, strict=True)]
    names = list(zip(*columns, strict=True)) if np.ndim(example) else columns[0]
    labels = Labels(names, "afterstate")
    return AfterstateTable(labels, index.ravel().astype(np.int32), sign * asking.rewards)
