"""Prioritized sweeping: plan backwards from the values that have changed most."""

from typing import ClassVar

import numpy as np

from tdlab.base.checks import number, whole_number
from tdlab.base.errors import Error
from tdlab.jit.part import Part
from tdlab.methods.method import Control
from tdlab.methods.rule import Rule
from tdlab.methods.settings import Defaults, Storage, setting
from tdlab.methods.setup import Setup
from tdlab.parts.queue import PriorityQueue
from tdlab.parts.rows import Rows

MOST_LINKS = 2**24  # distinct transitions, where the problem does not say how many it has


class CountedModel(Part, trusted=True):
    """How often each pair has led to each state, and each pair's expected target.

    `totals` holds each pair's sum of R + γU(S') over its visits, where U is a state's value as it
    was last passed back. A change in U then costs one addition for each predecessor.
    """

    saved = (
        "visits",
        "totals",
        "state",
        "U",
        "links",
        "first_out",
        "first_in",
        "next_out",
        "next_in",
        "source",
        "destination",
        "times",
    )
    not_rewound = "source", "destination", "times", "next_out", "next_in", "state"

    def __init__(self, rows: Rows, links: int) -> None:
        self.rows = rows
        self.visits, self.totals = np.zeros(rows.size), np.zeros(rows.size)
        self.state = np.zeros(rows.size, np.int32)  # of each visited cell
        self.U = np.zeros(rows.states)
        self.links, self.room = 0, links
        # Each link is on two lists: those out of its pair, and those into its state.
        self.first_out = np.full(rows.size, -1, np.int32)
        self.first_in = np.full(rows.states, -1, np.int32)
        self.next_out, self.next_in = np.zeros(links, np.int32), np.zeros(links, np.int32)
        self.source, self.destination = np.zeros(links, np.int32), np.zeros(links, np.int32)
        self.times = np.zeros(links)

    def store(self, S: int, A: int, R: float, S2: int, discount: float) -> int:
        """Count a transition, and return its pair's cell."""
        cell = self.rows.cell(S, A)
        self.state[cell] = S
        self.visits[cell] += 1
        self.totals[cell] += R + discount * self.U[S2]
        if discount > 0:
            self.times[self.link(cell, S2)] += 1
        return cell

    def link(self, cell: int, S2: int) -> int:
        link = int(self.first_out[cell])
        while link >= 0 and self.destination[link] != S2:
            link = int(self.next_out[link])
        if link < 0:
            if self.links == self.room:
                raise Error("Prioritized sweeping has no room for more distinct transitions.")
            link = self.links
            self.links += 1
            self.source[link], self.destination[link], self.times[link] = cell, S2, 0.0
            self.next_out[link], self.first_out[cell] = self.first_out[cell], link
            self.next_in[link], self.first_in[S2] = self.first_in[S2], link
        return link

    def target(self, cell: int) -> float:
        return float(self.totals[cell] / self.visits[cell])


class ExpectedSweeping(Rule):
    """Prioritized sweeping, Section 8.4:  Q(S, A) ← Σ p(S', R | S, A)[R + γ max Q(S', a)]

    The box assumes a deterministic problem. As the text suggests for stochastic ones, the model
    counts outcomes and each update is an expected one, so there is no step size.
    """

    planning: int
    theta: float

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        rows = self.Q.rows
        self.model = CountedModel(rows, setup.outcomes or min(rows.size * rows.states, MOST_LINKS))
        self.queue = PriorityQueue(rows.size)

    def step(self, S: int, A: int, R: float, S2: int, terminated: bool, truncated: bool) -> int:
        model = self.model
        if model.first_in[S2] < 0:
            model.U[S2] = self.Q.max(S2)
        self.consider(model.store(S, A, R, S2, 0.0 if terminated else self.gamma))
        for _ in range(self.planning):
            if self.queue.size == 0:
                break
            cell = self.queue.pop()
            S = int(model.state[cell])
            self.Q.move(S, cell - self.Q.rows.start(S), model.target(cell), 1.0)
            self.pass_back(S)
        return self.policy.choose(self.Q, S2)

    def pass_back(self, S: int) -> None:
        """Tell each pair that leads to S of its new value."""
        model, value = self.model, self.Q.max(S)
        change, link = self.gamma * (value - model.U[S]), int(model.first_in[S])
        model.U[S] = value
        while link >= 0 and change != 0:
            model.totals[model.source[link]] += model.times[link] * change
            self.consider(int(model.source[link]))
            link = int(model.next_in[link])

    def consider(self, cell: int) -> None:
        S = int(self.model.state[cell])
        P = abs(self.model.target(cell) - self.Q[S, cell - self.Q.rows.start(S)])
        if self.theta < P:
            self.queue.insert(cell, P)


class PrioritizedSweeping(Control, name="prioritized-sweeping", trusted=True):
    """Prioritized sweeping with expected updates, right for stochastic problems too.

    Examples
    --------
    >>> method = tdlab.PrioritizedSweeping(planning=10)
    >>> tdlab.train(tdlab.gridworld("S..G"), method, episodes=100, compiled=False).policy((0, 0))
    'right'
    """

    planning: int = setting(
        5, whole_number, 1, 1_000_000, doc="int: The most updates for each real step."
    )
    theta: float = setting(
        0.0, number, 0, doc="float: The smallest change that is worth an update."
    )

    alpha: ClassVar[None] = None  # type: ignore[misc]  # not a setting here
    defaults: ClassVar[dict[Storage, Defaults]] = {"table": Defaults(steps=5_000_000)}
    can_centre = can_share = False  # it keeps sums of each pair's own rewards
    default_target = "greedy"
    equation = "Σ p(S₁, R₁ | S, A) [R₁ + γ maxₐ Q(S₁, a)]"

    def step_cost(self, predecessors: float) -> float:
        return self.planning * predecessors / 2000

    def rule(self, setup: Setup) -> Rule:
        return ExpectedSweeping(setup)
