"""`estimate_model`: a simulator's model over bins, from samples of its steps."""

import math
from typing import Any

import numpy as np

from tdlab.base import checks
from tdlab.base.errors import Error
from tdlab.jit.machine import Machine
from tdlab.jit.part import Part
from tdlab.jit.vectors import cast_like
from tdlab.mdp.binned import BinGrid
from tdlab.mdp.bins import BinsLike
from tdlab.mdp.building import build_model
from tdlab.mdp.model import Model
from tdlab.parts.randomness import AGENT, WORLD, Random
from tdlab.problems.environment import Environment
from tdlab.problems.loading import Problem, ProblemLike, opened
from tdlab.problems.simulator import Simulator
from tdlab.training.binned import world_for
from tdlab.training.restarts import EpisodeLimit

MOST_SAMPLES, MOST_SAMPLES_IN_ALL = 1_000_000, 500_000_000
_WORTH_COMPILING = 50_000  # samples
_STARTS_PER_SAMPLE = 10


def estimate_model(
    problem: ProblemLike,
    state_bins: BinsLike | None = None,
    *,
    samples: int = 100,
    seed: int = 0,
    compiled: bool = True,
    **options: Any,
) -> Model:
    """Estimate a model of a simulator over bins, so that it can be solved.

    Each action is tried from points spread evenly over each bin, and the outcomes are counted.
    The model forgets where in its bin a state lies, so its values are exact only for itself. To
    learn what a policy earns on the real problem, pass it to `simulate`.

    Parameters
    ----------
    problem : problem
        A `Simulator`, or one that `load` makes, such as "CartPole-v1" or "MountainCar-v0".
    state_bins : Bins, int, list or dict, default None
        Needed unless the problem was loaded with bins.
    samples : int, default 100
        The steps to draw for each bin and action. The start is estimated from ten times as many.
    seed : int, default 0
    compiled : bool, default True
        False runs the simulator as plain Python.
    **options
        Passed to `load`.

    Returns
    -------
    Model
        With the problem's objective and time limit. Its policies take raw observations.

    Examples
    --------
    >>> model = tdlab.estimate_model("CartPole-v1", [1, 1, 6, 12])
    >>> policy = tdlab.solve(model).policy
    >>> len(model.states), policy([0.0, 0.0, 0.1, 1.0])
    (72, 1)
    """
    samples, seed = checks.whole_number("samples", samples, 1, MOST_SAMPLES), checks.seed(seed)
    with opened(problem, state_bins=state_bins, **options) as loaded:
        simulator = _binned_simulator(loaded)
    survey = simulator.survey(compiled=checks.flag("compiled", compiled))
    grid, actions = survey.grid, survey.space.actions
    _check_grid(grid, total := len(grid) * len(actions) * samples)
    world = world_for(simulator, survey, EpisodeLimit(None))
    sampler = _Sampler(world, grid, len(actions), samples, seed)
    machine = Machine(sampler, compiled=compiled and total > _WORTH_COMPILING)
    machine.method("draw_starts", int)((samples * _STARTS_PER_SAMPLE,))
    draw, batches = machine.method("draw_steps", int, int), []
    for first in range(0, total, len(sampler.rewards)):
        count = min(len(sampler.rewards), total - first)
        draw((first, count))
        machine.sync()
        pair = np.arange(first, first + count) // samples
        key = (pair * len(grid) + sampler.next_states[:count]) * 2 + sampler.endings[:count]
        keys, outcome, counts = np.unique(key, return_inverse=True, return_counts=True)
        batches.append((keys, counts, np.bincount(outcome, sampler.rewards[:count]) / counts))
    keys, counts, rewards = map(np.concatenate, zip(*batches, strict=True))
    state, action, next_state, ended = np.unravel_index(
        keys, (len(grid), len(actions), len(grid), 2)
    )
    objective = {"average": True} if simulator.average else {"gamma": simulator.gamma}
    return build_model(
        grid,
        actions,
        state=state,
        action=action,
        next_state=next_state,
        probability=counts / samples,
        reward=rewards,
        terminated=ended,
        start=sampler.starts / sampler.starts.sum(),
        name=f"{simulator.name} (estimated model)",
        time_limit=simulator.time_limit,
        costs=simulator.costs,
        **objective,
    )


def _binned_simulator(problem: Problem) -> Simulator:
    if isinstance(problem, Model):
        raise Error(f"{problem.name} is a model already, so give it to solve as it is.")
    if isinstance(problem, Environment):
        raise Error(
            f"Estimating a model needs a simulator, which can step from any state. {problem.name} "
            f"runs through its own step, since {problem.reason}. Use `train` with the same bins, "
            "or write its dynamics as a tdlab.Simulator."
        )
    if problem.state_bins is None:
        raise Error(f"To estimate a model of {problem.name}, give state_bins (--state-bins).")
    return problem


def _check_grid(grid: BinGrid, total: int) -> None:
    if total > MOST_SAMPLES_IN_ALL:
        raise Error(
            f"That makes {total:,} samples, and the limit is {MOST_SAMPLES_IN_ALL:,}. "
            "Use fewer bins, or fewer samples of each."
        )
    for name, axis in zip(grid.columns, grid.axes, strict=True):
        if not math.isfinite(axis.limits[-1] - axis.limits[0]):
            raise Error(f"{name} has no finite range to draw from. Give Bins its low and high.")


class _Sampler(Part):
    """Puts a binned world into chosen states, and writes down a batch of the steps that follow.

    A bin's actions share their points and their random numbers, since a policy rests on the
    differences between them. The points are a Halton sequence, with a random shift for each bin.
    """

    def __init__(self, world: Any, grid: BinGrid, actions: int, samples: int, seed: int) -> None:
        from scipy.stats.qmc import Halton  # slow to import

        self.world, self.random, self.seed, self.actions = world, Random(), seed, actions
        self.offsets = np.ascontiguousarray(Halton(len(grid.axes), seed=0).random(samples))
        self.shift, self.point = np.zeros(len(grid.axes)), np.zeros(len(grid.axes))
        self.whole = np.array([axis.whole for axis in grid.axes])
        self.starts = np.zeros(len(grid))
        size = min(MOST_SAMPLES // samples, len(grid) * actions) * samples  # of whole pairs
        self.next_states, self.rewards = np.zeros(size, np.int64), np.zeros(size)
        self.endings = np.zeros(size, bool)

    def draw_starts(self, count: int) -> None:
        self.world.seed(self.seed, WORLD)
        for _ in range(count):
            self.starts[self.world.reset()] += 1

    def draw_steps(self, first: int, count: int) -> None:
        for at in range(count):
            pair, sample = divmod(first + at, len(self.offsets))
            S, A = divmod(pair, self.actions)
            if sample == 0:
                self.seed_for(S)
            self.move_into(S, sample)
            self.next_states[at], self.rewards[at], self.endings[at], _ = self.world.step(S, A)

    def seed_for(self, S: int) -> None:
        self.random.seed(self.seed, AGENT + (S << 8))
        self.world.seed(self.random.bits(), WORLD)
        for axis in range(len(self.shift)):
            self.shift[axis] = self.random.uniform()

    def move_into(self, S: int, sample: int) -> None:
        bins, inner = self.world.bins, self.world.inner
        for axis in range(len(self.point) - 1, -1, -1):
            S, found = divmod(S, bins.count(axis))
            at, share = (
                bins.first[axis] + found,
                (self.offsets[sample, axis] + self.shift[axis]) % 1,
            )
            x = bins.limits[at] + share * (bins.limits[at + 1] - bins.limits[at])
            self.point[axis] = np.floor(x) if self.whole[axis] else x
        inner.state = cast_like(self.point, inner.state)
