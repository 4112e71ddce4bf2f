"""A simulator whose learner sees only the bin of each state."""

from dataclasses import replace
from typing import Any

import numpy as np

from tdlab.base.arrays import offsets_of
from tdlab.jit.part import Part
from tdlab.jit.vectors import as_floats
from tdlab.mdp.binned import BinGrid
from tdlab.problems.simulation.survey import Survey
from tdlab.problems.simulator import Simulator
from tdlab.training.restarts import EpisodeLimit
from tdlab.training.simulated import simulated_world
from tdlab.training.worlds import Outcome, World


class BinFinder(Part, trusted=True):
    """A `BinGrid` for compiled code. Axis i has the limits from `first[i]` to the next axis's."""

    def __init__(self, grid: BinGrid) -> None:
        self.limits = np.concatenate([axis.limits for axis in grid.axes])
        self.first = offsets_of(np.array(grid.shape) + 1)

    def count(self, axis: int) -> int:
        return int(self.first[axis + 1] - self.first[axis] - 1)

    def index(self, state: Any) -> int:
        point, S = as_floats(state), 0
        for axis in range(len(point)):
            low, left = self.first[axis], self.count(axis)
            while left > 1:  # a binary search
                half = left >> 1
                low += half if self.limits[low + half] <= point[axis] else 0
                left -= half
            S = S * self.count(axis) + int(low - self.first[axis])
        return S


class BinnedWorld(World, trusted=True):
    """The inner world keeps the true state, so a learner cannot go on from a bin of its choice."""

    def __init__(self, inner: World, grid: BinGrid) -> None:
        super().__init__(inner.limit)
        self.inner, self.bins = inner, BinFinder(grid)

    def seed(self, seed: int, stream: int) -> None:
        self.inner.seed(seed, stream)

    def note_ending(self, length: int, terminated: bool) -> None:
        self.inner.note_ending(length, terminated)
        self.limit = self.inner.limit

    def reset(self) -> int:
        return self.bins.index(self.inner.reset())

    def step(self, S: int, A: int) -> Outcome:
        state, R, terminated, truncated = self.inner.step(S, A)
        return self.bins.index(state), R, terminated, truncated


def world_for(simulator: Simulator, survey: Survey, limit: EpisodeLimit) -> World:
    """The world of any simulator, with or without bins."""
    if survey.unbinned is None:
        return simulated_world(simulator, survey, limit)
    inner = simulated_world(simulator, replace(survey, space=survey.unbinned), limit)
    return BinnedWorld(inner, survey.grid)
