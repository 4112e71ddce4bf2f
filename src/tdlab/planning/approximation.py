"""Getting close to the optimal values quickly, by whichever method is making progress.

1. Where nothing ends, extrapolated value iteration, which is fast if chains mix quickly.
2. Outward sweeps, which are fast if the best policy heads for a goal.
3. Policy iteration with linear solves, which does not mind how long episodes last.
"""

import math
from functools import cached_property

import numpy as np

from tdlab.base.arrays import Floats, Offsets
from tdlab.planning.backups import advantages, greedy, sweep_until_stable
from tdlab.planning.equations import Equations
from tdlab.planning.extrapolation import extrapolate
from tdlab.planning.graphs import proper, toward, trapped
from tdlab.planning.linear.systems import SMALL_SYSTEM, Solver, linear_solver
from tdlab.planning.outward import Outward, best_endings
from tdlab.planning.pace import NOISE, Pace

_WINDOW = 16  # outward sweeps made at once
_UNORDERED_SWEEPS = 24
_FEW_OUTCOMES = 10_000
_SMALL = 64  # states; a linear solve then costs less than putting them in order


class Approximator:
    """Solves one set of transitions for any rewards, and skips the methods that proved too slow.

    Every state must have a pair and, at γ = 1, a way to end.
    """

    def __init__(self, equations: Equations) -> None:
        self.equations = equations
        self.iterations = 0
        self.endless: Offsets | None = None  # a policy that seemed better, but never ends
        direct = SMALL_SYSTEM if equations.is_chain and equations.can_end else _SMALL
        self._try_sweeps = equations.end > direct
        self._try_extrapolation = self._try_sweeps and not equations.can_end
        self._last_solver: tuple[Offsets, Solver] | None = None

    def __call__(
        self,
        problem: Equations,
        residual: float,
        start: float = 0.0,
        *,
        policy: Offsets | None = None,
        ceiling: float = math.inf,
    ) -> tuple[Floats, Offsets | None]:
        """Values that one more backup would change by at most `residual`, rounding permitting.

        Sweeps begin with every value at `start`. Policy iteration begins at `policy`, and gives up
        once a value passes `ceiling`. Its last policy is returned too; sweeps return None there.
        """
        values = np.zeros(problem.end + 1)
        if self._try_extrapolation:
            is_correction = problem is not self.equations  # a first answer can still be corrected
            converged, sweeps = extrapolate(problem, values, residual, check=is_correction)
            self._try_extrapolation = converged
            self.iterations += sweeps
            if converged:
                return values, None
        if self._try_sweeps:
            values[:-1] = start
            if problem is self.equations and self._converges_unordered(values, residual):
                return values, None
            self._try_sweeps = self._sweep_outward(problem, values, residual)
            if self._try_sweeps:
                return values, None
        if policy is None:
            policy = self._best_guess(problem, values)
        return self.iterate_policies(problem, policy, residual, ceiling=ceiling)

    def _converges_unordered(self, values: Floats, residual: float) -> bool:
        """A small deterministic problem converges in less time than ordering its states takes."""
        equations = self.equations
        if len(equations.rows.target) > min(equations.pair_count, _FEW_OUTCOMES):
            return False
        sweeps, change = sweep_until_stable(equations, values, _UNORDERED_SWEEPS)
        self.iterations += sweeps
        return change <= residual

    def _sweep_outward(self, problem: Equations, values: Floats, residual: float) -> bool:
        outward = self._outward
        reward, ordered = outward.arrange(problem.rows.reward), values[outward.order]
        pace, times, confirming = Pace(self._patience()), 1, False
        while True:
            self.iterations += times
            change = outward.sweep(reward, ordered, times)
            goal = max(residual, NOISE * np.abs(ordered).max())
            # A window can converge on stale values of far levels, as when a cycle passes through
            # all of them. Only a plain sweep shows that, so from here on each window gets one.
            if times > 1 and change <= goal and not confirming:
                confirming = True
                pace.forget()
            if confirming:
                self.iterations += 1
                change = outward.sweep(reward, ordered)
            if change <= goal or not pace.on_track(change, goal, times):
                values[outward.order] = ordered
                return bool(change <= goal < math.inf)
            if pace.done >= 2:  # two plain sweeps solve most deterministic problems
                times = max(_WINDOW, min(pace.done // 2, 16 * _WINDOW))

    def _patience(self) -> float:
        """Roughly how many sweeps policy iteration would cost."""
        equations, outward = self.equations, self._outward
        if equations.end <= SMALL_SYSTEM:
            solves = 1 if equations.is_chain else 5
            return solves * (equations.end**2 + 1e5) / len(equations.rows.target)
        return 200 + 4 * min(outward.depth, equations.end / outward.depth)

    def _best_guess(self, problem: Equations, swept: Floats) -> Offsets:
        """In each state, the better of the greedy policy for `swept` and `first_policy`."""
        plain = first_policy(problem)
        if problem.is_chain or not swept.any():
            return plain
        greedy_choice = proper(self.equations, advantages(problem, swept)[1])
        if not self.equations.can_end:
            return greedy_choice
        wins = self._evaluate(problem, greedy_choice) > self._evaluate(problem, plain)
        return proper(self.equations, np.where(wins[:-1], greedy_choice, plain))

    def iterate_policies(
        self, problem: Equations, choice: Offsets, residual: float, ceiling: float = math.inf
    ) -> tuple[Floats, Offsets]:
        """Policy iteration, until no action is better by more than `residual`."""
        values = self._evaluate(problem, choice)
        while not problem.is_chain and values.max() < ceiling:
            better = improved(problem, values, choice, residual)
            if np.array_equal(better, choice):
                break
            if problem.end > SMALL_SYSTEM:  # sweeps spread an improvement far, and cost little
                better = improved(problem, self._look_ahead(problem, values), better, residual / 2)
            if problem.rows.gamma == 1 and trapped(self.equations, problem.flags(better)).any():
                self.endless = better
                break
            next_values = self._evaluate(problem, better)
            if not (next_values - values).sum() > 0:  # the improvement was only rounding error
                break
            choice, values = better, next_values
        return values, choice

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
    """A policy to begin from. It heads for the best ending, or any, or else the best reward."""
    if equations.is_chain:
        return np.arange(equations.end)
    choice = greedy(equations)
    if equations.can_end:
        for goals in np.array([equations.end]), best_endings(equations):
            way = toward(equations, goals)
            choice = np.where(way < 0, choice, way)
    return choice


def improved(equations: Equations, values: Floats, choice: Offsets, margin: float) -> Offsets:
    """The greedy policy, keeping the old pair unless another is better by more than rounding."""
    residuals, best = advantages(equations, values)
    advantage, slack = residuals.rows.reward, residuals.slack
    noise = slack[best] + slack[choice] + NOISE * np.abs(values[:-1])
    return np.where(advantage[best] - advantage[choice] > np.maximum(margin, noise), best, choice)
