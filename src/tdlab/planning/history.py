"""The record of a method's iterations."""

import math
import time
from collections.abc import Callable, Iterator
from itertools import islice
from typing import NamedTuple, TypeVar

from tdlab.base.arrays import Floats, frozen
from tdlab.base.errors import Error
from tdlab.base.stored import stored
from tdlab.mdp.model import Model
from tdlab.mdp.policy import Policy
from tdlab.planning.backups import sweep
from tdlab.planning.equations import Equations

MOST_HISTORY_BYTES = 2**30

_Step = TypeVar("_Step")


@stored("Iterate")
class Iterate(NamedTuple):
    """One iteration of a method, as kept by `history=True`.

    Attributes
    ----------
    values : numpy.ndarray
        The value of each state after the iteration.
    policy : Policy
        The policy that the iteration used.
    residual : float
        The Bellman residual of `values`: the most that one more backup would change any of them.
    seconds : float
        The time that the method had taken so far, without compiling or keeping this record.
    """

    values: Floats
    policy: Policy
    residual: float = math.nan
    seconds: float = math.nan


class History:
    """Collects iterates in the user's units, up to a limit on memory."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self.iterates: list[Iterate] = []
        self._seconds = 0.0

    def timed(self, start: Callable[[], Iterator[_Step]]) -> Iterator[_Step]:
        """The steps of `start()`, with the clock running only while one is being made."""
        list(islice(start(), 2))  # a rehearsal, so that compiling is not timed
        began = time.perf_counter()
        for step in start():
            self._seconds += time.perf_counter() - began
            yield step
            began = time.perf_counter()

    def add(self, values: Floats, policy: Policy, residual: float) -> None:
        count = len(self.iterates)
        if (count + 1) * (values.nbytes + policy.weights.nbytes + 500) > MOST_HISTORY_BYTES:
            raise Error(
                f"The history would take over {MOST_HISTORY_BYTES:,} bytes. "
                f"Stop at {count:,} iterations or fewer, or leave history out."
            )
        values = in_user_units(self.model, values)
        self.iterates.append(Iterate(values, policy, residual, self._seconds))


def bellman_residual(equations: Equations, values: Floats) -> float:
    """The most that one more backup would change any value."""
    _, low, high = sweep(equations, values.copy())
    return max(-low, high)


def in_user_units(model: Model, values: Floats) -> Floats:
    """The values of the model's own states, as costs if it has costs, and with no -0."""
    return frozen(model.sign * values[: len(model.states)] + 0.0)
