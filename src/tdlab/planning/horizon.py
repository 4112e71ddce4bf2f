"""A finite horizon: backward induction, and a policy that depends on the time."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tdlab.base.arrays import Floats, Offsets
from tdlab.base.checks import whole_number
from tdlab.base.errors import Error
from tdlab.base.stored import stored
from tdlab.mdp.policy import Policy
from tdlab.planning.backups import sweep
from tdlab.planning.equations import EPSILON, Equations, TransitionRows, Unsigned
from tdlab.planning.tolerance import check_finite, largest
from tdlab.planning.work import WorkMeter

MOST_SCHEDULE_BYTES = 2**30
_NEGLIGIBLE = 1e-12  # stop once all the remaining steps can add only this share of the values
_LONGEST_STRIDE = 4_096


def induct(equations: Equations, values: Floats, steps: int) -> tuple[float, int]:
    """Extend the horizon of `values` by `steps`, in place. Gives the error added and the sweeps.

    It stops early once the values have converged. No sweep changes them more than the one before
    did, which bounds the error of stopping.
    """
    rows, done, bound = equations.rows, 0, 0.0
    rounding = EPSILON * (int(np.diff(rows.first_outcome).max()) + 2)
    scale, change = largest(values), 0.0
    while done < steps:
        stride = min(1 + done // 4, _LONGEST_STRIDE, steps - done)
        peak = scale + stride * change
        _, low, high = sweep(equations, values, stride)
        check_finite(values)
        done, scale, change = done + stride, largest(values), max(-low, high)
        peak = max(peak, scale)
        contending = rows.reward + equations.slack >= -3 * peak  # a huge penalty is never the best
        noise = rounding * peak + float(equations.slack.max(where=contending, initial=0.0))
        bound = bound * rows.gamma**stride + noise * _discounted(stride, rows.gamma)
        remaining = _discounted(steps - done, rows.gamma)
        if change * remaining <= _NEGLIGIBLE * min(scale, 1e5):
            return bound + (change + noise) * remaining, done
    return bound, done


def _discounted(steps: int, gamma: float) -> float:
    """At least 1 + γ + γ² + ..., over this many steps."""
    return steps if gamma == 1 else min(steps, 1 / (1 - gamma))


@stored("TimedPolicy")
@dataclass(frozen=True, eq=False, repr=False)
class TimedPolicy(Policy):
    """The best policy over a horizon. Calling it acts as at the first step; see `at`."""

    horizon: int
    _swept: int  # with more steps than this to go, the values and the policy no longer change
    # The model's transitions, from which the policies of later steps are found when first needed.
    _first_outcome: Offsets
    _target: Unsigned
    _probability: Floats
    _reward: Floats
    _gamma: float

    def at(self, step: int) -> Policy:
        """Get the policy for one step.

        Parameters
        ----------
        step : int
            How many steps have been taken, from 0 to ``horizon - 1``.

        Returns
        -------
        Policy

        Examples
        --------
        >>> timed = tdlab.solve("gambler", p=0.9, goal=4, horizon=9).policy
        >>> timed.at(0)(2), timed.at(8)(2)
        (1, 2)
        """
        to_go = self.horizon - whole_number("step", step, 0, self.horizon - 1)
        changes, choices = self._schedule
        return self._policy(choices[int(np.searchsorted(changes, to_go, "right")) - 1])

    def stages(self, steps: int) -> Iterator[tuple[Policy, int]]:
        """Each policy used in the first `steps` steps, the last first, and how long it is used."""
        changes, choices = self._schedule
        ends = [*changes[1:], self.horizon + 1]
        for begins, end, choice in zip(changes, ends, choices, strict=True):
            if (length := end - max(begins, self.horizon - steps + 1)) > 0:
                yield self._policy(choice), int(length)

    def _policy(self, places: NDArray[Any]) -> Policy:
        weights = np.zeros(len(self.pairs))
        weights[(self.pairs.first[:-1] + places)[self.pairs.counts > 0]] = 1.0
        return Policy(self.pairs, weights)

    @cached_property
    def _schedule(self) -> tuple[NDArray[Any], list[NDArray[Any]]]:
        """The steps to go at which the policy changes, and each state's action from there on."""
        outcomes = self._first_outcome, self._target, self._probability, self._reward
        rows = TransitionRows.read_only(self.pairs.first, *outcomes, self._gamma)
        equations, _ = Equations(rows, np.zeros(len(self.pairs)), WorkMeter()).with_every_state()
        smallest = np.min_scalar_type(int(self.pairs.counts.max()))
        values, changes = np.zeros(equations.end + 1), []
        choices: list[NDArray[Any]] = []
        for to_go in range(1, self._swept + 1):
            places = (sweep(equations, values)[0] - equations.rows.first[:-1]).astype(smallest)
            if not choices or not np.array_equal(places, choices[-1]):
                changes.append(to_go)
                choices.append(places)
            if len(choices) * (places.nbytes + 200) > MOST_SCHEDULE_BYTES:
                raise Error(
                    f"The policy for all {self.horizon:,} steps would take over "
                    f"{MOST_SCHEDULE_BYTES:,} bytes. For the policy with k steps to go, "
                    "solve with horizon=k."
                )
        return np.array(changes), choices

    def __repr__(self) -> str:
        return f"<Policy over {len(self.pairs.states):,} states and {self.horizon:,} steps>"
