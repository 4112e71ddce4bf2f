"""Getting close to the optimal values quickly, by whichever method is making progress.

1. Where nothing ends, modified policy iteration, which is fast if the chain mixes quickly.
2. Outward sweeps, which are fast if the best policy heads for a goal.
3. Policy iteration with linear solves, which does not mind how long episodes last.
"""

import math
from functools import cached_property

import numpy as np

from tdlab.core.arrays import Floats, Offsets
from tdlab.planning.backups import advantages, sweep
from tdlab.planning.equations import EPSILON, Equations
from tdlab.planning.graphs import proper, toward, trapped
from tdlab.planning.linear import MOST_DENSE, Solver, dense_work, linear_solver
from tdlab.planning.outward import Outward

_NOISE = 8 * EPSILON  # changes this small, relative to the values, are rounding
_POLICY_SWEEPS = 6
_WINDOW = 16
_SMALL = 64  # states; a linear solve then costs less than putting them in order


class Approximator:
    """Solves one set of transitions for any rewards, and remembers which methods were too slow.

    Every state must have a pair and, at γ = 1, a way to end.
    """

    def __init__(self, equations: Equations) -> None:
        self.equations = equations
        self.iterations = 0
        self.endless: Offsets | None = None  # a policy that seemed better, but never ends
        self._sweeps_pay = equations.end > _SMALL
        self._mixing_pays = self._sweeps_pay and not equations.can_end
        self._last_solver: tuple[Offsets, Solver] | None = None

    def __call__(self, problem: Equations, residual: float, start: float = 0.0) -> Floats:
        """Values that one more backup would change by at most `residual`, rounding permitting."""
        values = np.zeros(problem.end + 1)
        if self._mixing_pays:
            self._mixing_pays = self._mix(problem, values, residual)
            if self._mixing_pays:
                return values
        if self._sweeps_pay:
            values[:-1] = start
            self._sweeps_pay = self._sweep_outward(problem, values, residual)
            if self._sweeps_pay:
                return values
        return self.iterate_policies(problem, values, residual)

    def _mix(self, problem: Equations, values: Floats, residual: float) -> bool:
        """With no endings, the error soon becomes the same in every state, and can be summed."""
        gamma, pace = problem.rows.gamma, _Pace(patience=60)
        while True:
            self.iterations += 1
            choice, low, high = sweep(problem, values)
            goal = max(residual, _NOISE * np.abs(values).max())
            if (high - low) / 2 <= goal:
                values[:-1] += gamma / (1 - gamma) * (low + high) / 2  # MacQueen (1966)
                return True
            if not pace.promises((high - low) / 2, goal, 1):
                return False
            sweep(
                problem if problem.is_chain else problem.following(choice), values, _POLICY_SWEEPS
            )

    def _sweep_outward(self, problem: Equations, values: Floats, residual: float) -> bool:
        outward = self._outward
        reward, ordered = outward.arrange(problem.rows.reward), values[outward.order]
        pace, times = _Pace(self._patience()), 1
        while True:
            self.iterations += times
            change = outward.sweep(reward, ordered, times)
            goal = max(residual, _NOISE * np.abs(ordered).max())
            if change <= goal or not pace.promises(change, goal, times):
                values[outward.order] = ordered
                return bool(change <= goal < math.inf)
            if pace.done >= 2:  # two plain sweeps settle most deterministic problems
                times = max(_WINDOW, min(pace.done // 2, 16 * _WINDOW))

    def _patience(self) -> float:
        """Roughly how many sweeps policy iteration would cost."""
        equations, outward = self.equations, self._outward
        if equations.end <= MOST_DENSE:
            solves = 1 if equations.is_chain else 5
            return solves * (dense_work(equations.end) + 1e5) / len(equations.rows.target)
        return 200 + 4 * min(outward.depth, equations.end / outward.depth)

    def iterate_policies(self, problem: Equations, values: Floats, residual: float) -> Floats:
        """Policy iteration, from the policy that is greedy on `values`."""
        if problem is self.equations and not values.any():
            choice = first_policy(problem)
        else:
            choice = proper(self.equations, advantages(problem, values)[1])
        values = self._evaluate(problem, choice)
        while not problem.is_chain:
            better = improved(problem, values, choice, residual)
            if np.array_equal(better, choice):
                break
            if problem.end > MOST_DENSE:  # sweeps spread an improvement far, and cost little
                better = improved(problem, self._look_ahead(problem, values), better, 0.0)
            if problem.rows.gamma == 1 and trapped(self.equations, problem.flags(better)).any():
                self.endless = better
                break
            next_values = self._evaluate(problem, better)
            if not (next_values - values).sum() > 0:  # only rounding favoured the change
                break
            choice, values = better, next_values
        return values

    def _evaluate(self, problem: Equations, choice: Offsets) -> Floats:
        self.iterations += 1
        if self._last_solver is None or not np.array_equal(self._last_solver[0], choice):
            self._last_solver = None  # frees the old factors before the new are made
            chain = self.equations if problem.is_chain else problem.following(choice)
            self._last_solver = choice, linear_solver(chain)
        return np.append(self._last_solver[1](problem.rows.reward[choice]), 0.0)

    def _look_ahead(self, problem: Equations, values: Floats) -> Floats:
        outward = self._outward
        ordered, ahead = values[outward.order], np.empty_like(values)
        outward.sweep(outward.arrange(problem.rows.reward), ordered, _WINDOW)
        ahead[outward.order] = ordered
        return ahead if np.isfinite(ahead).all() else values

    @cached_property
    def _outward(self) -> Outward:
        return Outward.of(self.equations)


def first_policy(equations: Equations) -> Offsets:
    """A policy to begin from: the best for one step or, at γ = 1, one that soon ends."""
    if equations.rows.gamma < 1 or equations.is_chain:
        return sweep(equations, np.zeros(equations.end + 1))[0]
    return toward(equations, np.array([equations.end]))


def improved(equations: Equations, values: Floats, choice: Offsets, margin: float) -> Offsets:
    """The greedy policy, keeping the old pair unless another is better by more than rounding."""
    gains, best = advantages(equations, values)
    gain, slack = gains.rows.reward, gains.slack
    noise = slack[best] + slack[choice] + _NOISE * np.abs(values[:-1])
    return np.where(gain[best] - gain[choice] > np.maximum(margin, noise), best, choice)


class _Pace:
    """Judges whether an iteration, at its latest rate, reaches its goal within `patience` steps."""

    def __init__(self, patience: float) -> None:
        self.patience = patience
        self.done = 0
        self.error = math.inf

    def promises(self, error: float, goal: float, steps: int) -> bool:
        before, self.error = self.error, error
        self.done += steps
        if not (math.isfinite(error) and goal > 0):
            return False
        if self.done <= self.patience / 8:  # early rates say little
            return True
        remaining = (
            steps * math.log(error / goal) / math.log(before / error)
            if error < before
            else math.inf
        )
        return self.done + remaining <= self.patience
