"""Two solvers of a chain's Poisson equation, g + h = r + P h, whose answers still need a proof.

Each picks a root in every recurrent class, and bounds the expected time to reach a root. That
time is how much an error in one step can add up to in the bias.
"""

import math
from typing import NamedTuple, Protocol

import numpy as np

from tdlab.base.arrays import Floats, Indices, Offsets
from tdlab.jit.compilation import kernel
from tdlab.planning.average.components import Components
from tdlab.planning.average.process import Process
from tdlab.planning.average.relative import RelativeValues, TooSlowError
from tdlab.planning.backups import action_values, advantages
from tdlab.planning.equations import EPSILON, Equations, TransitionRows, span
from tdlab.planning.linear.elimination import Elimination
from tdlab.planning.linear.systems import Solver, linear_solver
from tdlab.planning.optimum import LONGEST_EPISODE

_SHORT_WALK = 20_000  # visits to outcomes; enough to find a common state if the chain mixes quickly
_WALK_PASSES = 30  # a long walk visits this many times as many outcomes as its class has
_LONG_WAIT = 1e8  # steps; a root that takes longer to reach costs half the digits


class ProvenGain(NamedTuple):
    gain: Floats
    class_error: float  # the most by which the gain of a recurrent class is wrong
    mixing_error: float  # what weighing the classes can add to that in a transient state

    @property
    def bound(self) -> float:
        return self.class_error + self.mixing_error


class PoissonSolver(Protocol):
    longest_wait: float  # a proven bound on the expected steps from any state to a root

    def __call__(self, reward: Floats, goal: float, guess: Floats | None) -> tuple[Floats, Floats]:
        """The gain and a solution h, with a residual of at most `goal` if rounding permits."""

    def proven_gain(self, chain: Process, gain: Floats, residual: Floats) -> ProvenGain:
        """The gain for the chain's rewards, given an estimate and each state's residual."""


class BySweeps:
    """For a chain with one recurrent class that mixes quickly; else it raises TooSlowError."""

    def __init__(self, chain: Process) -> None:
        self.chain, equations = chain, chain.equations
        root = _most_visited(equations, np.zeros(1, np.int32), np.array([_SHORT_WALK]))
        # With a reward of 1 at the root alone, the bias falls by the gain for each step to wait.
        at_root, visits = np.zeros(equations.end), RelativeValues(np.zeros(equations.end + 1))
        at_root[root] = 1.0
        counting = Process(chain.with_rewards(at_root).equations, np.ones(equations.end))
        visits.evaluate_roughly(counting, 1 / equations.end)
        self.longest_wait = _proven_wait(equations, root, visits.values[root] - visits.values)
        if self.longest_wait == math.inf:
            raise TooSlowError

    def __call__(self, reward: Floats, goal: float, guess: Floats | None) -> tuple[Floats, Floats]:
        found = RelativeValues(np.zeros(len(reward) + 1) if guess is None else guess.copy())
        found.evaluate(self.chain.with_rewards(reward), goal)
        return np.full(len(reward), found.gain), found.values

    def proven_gain(self, chain: Process, gain: Floats, residual: Floats) -> ProvenGain:
        return ProvenGain(gain, chain.moves_per_step * float(residual.max()), 0.0)


class _Laps(NamedTuple):
    """A chain's recurrent classes, each cut at its root, so that a return there ends a lap."""

    roots: Indices
    total: Solver  # from a reward for each state to the expected total until the lap ends
    wait: Floats  # the expected steps from each recurrent state to its root

    @classmethod
    def of(cls, classes: Components, starts: Indices) -> "_Laps":
        """Each root is where a walk from the class's start spends most time, so laps are short."""
        chain, states = classes.equations, classes.states.astype(np.int64)
        outcomes = np.bincount(classes.number, np.diff(chain.rows.first_outcome)[states])
        roots = _most_visited(chain, starts, _WALK_PASSES * outcomes.astype(np.int64))
        total = linear_solver(_ending_at(chain, states, roots))
        wait = total(classes.inside.astype(float))
        wait[roots], wait[np.isnan(wait)] = 0.0, np.inf
        return cls(roots, total, wait)


class ByLinearSolves:
    """For any chain. Cut at the roots, it becomes an episodic chain, which has linear solvers.

    A class's gain is the reward of one lap from its root back to it, over the lap's duration.
    Transient states are solved separately, so that their errors cannot spread.
    """

    def __init__(self, chain: Process) -> None:
        self.chain, self.classes = chain, Components.of(chain.equations)
        self._transient = ~self.classes.inside
        laps = _Laps.of(self.classes, self.classes.firsts)
        if laps.wait.max() > _LONG_WAIT:  # the walk may have been stuck in a rarely visited part
            furthest = _best_in_each(self.classes, laps.wait[self.classes.states])
            laps = min(laps, _Laps.of(self.classes, furthest), key=lambda it: float(it.wait.max()))
        self._laps = laps
        self._lap_time = self._per_lap(chain.duration)
        if self._transient.any():
            transient = np.flatnonzero(self._transient)
            self._entries = linear_solver(
                _ending_at(chain.equations, transient, self.classes.states)
            )
        wait = self._extended(laps.wait, np.ones(len(laps.wait)))
        self.longest_wait = _proven_wait(chain.equations, laps.roots, np.append(wait, 0.0))

    def __call__(self, reward: Floats, goal: float, guess: Floats | None) -> tuple[Floats, Floats]:
        within = self._per_lap(reward) / self._lap_time
        gain = np.full(len(reward), within[0])
        if len(within) > 1:
            gain[self.classes.states] = within[self.classes.number]
            gain = self._extended(gain, np.zeros_like(gain))
        surplus = reward - gain * self.chain.duration
        bias = self._laps.total(np.where(self._transient, 0.0, surplus))
        bias[self._laps.roots] = 0.0
        return gain, np.append(self._extended(bias, surplus), 0.0)

    def proven_gain(self, chain: Process, gain: Floats, residual: Floats) -> ProvenGain:
        roots, solver, wait = self._laps
        within, worst = gain[roots], float(residual[self.classes.states].max())
        bound = chain.moves_per_step * worst if worst >= 0 else math.inf
        if isinstance(solver, Elimination) and _LONG_WAIT < wait.max() < LONGEST_EPISODE:
            # A huge bias has huge residuals, but this solver has an error bound of its own.
            reward, share = chain.equations.rows.reward, solver.relative_error
            errors = self._per_lap(share * np.abs(reward) + chain.equations.slack)
            if (known := 3 * float((errors / self._lap_time).max())) < bound and share < 0.01:
                within, bound = self._per_lap(reward) / self._lap_time, known
        gain, mixing_error = self.classes.best_gains(within)
        return ProvenGain(gain, bound, mixing_error)

    def _per_lap(self, reward: Floats) -> Floats:
        """The expected total of one lap in each class."""
        return self._laps.total(np.where(self._transient, 0.0, reward))[self._laps.roots]

    def _extended(self, recurrent: Floats, reward: Floats) -> Floats:
        """Values for all states: transient ones earn `reward` until they reach a recurrent one."""
        if not self._transient.any():
            return recurrent
        known = np.append(np.where(self._transient, 0.0, recurrent), 0.0)
        one_step = action_values(self.chain.with_rewards(reward.copy()).equations, known)
        entered = self._entries(np.where(self._transient, one_step, 0.0))
        return np.where(self._transient, entered, recurrent)


def _ending_at(chain: Equations, kept: Offsets, exits: Indices) -> Equations:
    """The chain on the `kept` states, in which a move to one of the `exits` ends the episode."""
    moved = np.arange(chain.end + 1, dtype=np.uint32)
    moved[exits] = chain.end
    return chain.select(kept, moved=moved)[0]


def _best_in_each(classes: Components, score: Floats) -> Indices:
    """The state with the highest score in each class, given a score for each of their states."""
    order = np.lexsort((-score, classes.number))
    return classes.states[order[np.unique(classes.number[order], return_index=True)[1]]]


def _proven_wait(chain: Equations, roots: Indices, guess: Floats) -> float:
    """A bound on the expected steps to a root, from values that are 0 there.

    If each step elsewhere lowers them by at least d on average, the wait is at most their top / d.
    """
    nothing = np.zeros(chain.end)
    change, _ = advantages(chain.with_rewards(nothing, nothing), guess)
    highest = change.rows.reward + change.slack
    highest[roots] = -np.inf
    fall = -float(highest.max())
    return float(guess[:-1].max()) / fall * (1 + 4 * EPSILON) + 1 if fall > 0 else math.inf


def _most_visited(chain: Equations, starts: Indices, lengths: Offsets) -> Indices:
    """For each start, the state that a random walk from it visits most."""
    chain.meter.spend(float(lengths.sum()))
    found = starts.copy()
    _walk(chain.rows, lengths, np.zeros(chain.end, np.int64), found)
    return found


@kernel
def _walk(rows: TransitionRows, lengths: Offsets, visits: Offsets, found: Indices) -> None:
    random = 1  # Park and Miller's generator, so that every run takes the same walk
    for walk in range(len(found)):
        state, left = np.int64(found[walk]), lengths[walk]
        while left > 0:
            random = random * 48_271 % 2_147_483_647
            chance, here = random / 2_147_483_647, state
            for outcome in span(rows.first_outcome, here):
                state, left = np.int64(rows.target[outcome]), left - 1
                chance -= rows.probability[outcome]
                if chance < 0:
                    break
            visits[state] += 1
            if visits[state] > visits[found[walk]]:
                found[walk] = state
