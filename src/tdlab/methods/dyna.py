"""Dyna-Q: Q-learning that also replays what it has seen."""

import math
from typing import ClassVar

import numpy as np

from tdlab.base.checks import number, whole_number
from tdlab.jit.part import Part
from tdlab.methods.method import Control
from tdlab.methods.rule import Rule
from tdlab.methods.settings import Defaults, Storage, setting
from tdlab.methods.setup import Setup
from tdlab.parts.randomness import Random
from tdlab.parts.rows import Rows


class LastSeen(Part, trusted=True):
    """Model(S, A): what followed the latest time that A was taken in S."""

    saved = "seen", "states", "tried", "actions", "next_states", "rewards", "endings"
    not_rewound = "states", "actions", "rewards", "endings"
    traced = "states", "actions", "rewards", "endings"

    def __init__(self, rows: Rows) -> None:
        self.rows = rows
        self.seen = 0
        self.states = np.zeros(rows.states, np.int32)  # the first `seen` have been acted in
        self.tried = np.zeros(rows.states, np.int32)
        self.actions = np.zeros(rows.size, np.int32)  # of each row, the first `tried` were taken
        self.next_states = np.full(rows.size, -1, np.int32)
        self.rewards = np.zeros(rows.size)
        self.endings = np.zeros(rows.size, bool)

    def store(self, S: int, A: int, R: float, S2: int, terminated: bool) -> None:
        cell = self.rows.cell(S, A)
        if self.next_states[cell] < 0:
            if self.tried[S] == 0:
                self.states[self.seen] = S
                self.seen += 1
            self.actions[self.rows.start(S) + self.tried[S]] = A
            self.tried[S] += 1
        self.rewards[cell], self.next_states[cell], self.endings[cell] = R, S2, terminated

    def sample(self, random: Random) -> tuple[int, int, float, int, bool]:
        """A state that was seen, an action that was taken there, and what followed."""
        S = self.states[random.below(self.seen)]
        A = self.actions[self.rows.start(S) + random.below(self.tried[S])]
        cell = self.rows.cell(S, A)
        return int(S), int(A), self.rewards[cell], int(self.next_states[cell]), self.endings[cell]


class TabularDynaQ(Rule):
    """Tabular Dyna-Q, Section 8.2: one real Q-learning update, then `planning` remembered ones."""

    planning: int

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self.model = LastSeen(self.Q.rows)

    def step(self, S: int, A: int, R: float, S2: int, terminated: bool, truncated: bool) -> int:
        self.learn(S, A, R, S2, terminated)
        self.model.store(S, A, R, S2, terminated)
        for _ in range(self.planning):
            self.learn(*self.model.sample(self.random))
        return self.policy.choose(self.Q, S2)

    def learn(self, S: int, A: int, R: float, S2: int, terminated: bool) -> None:
        G = R if terminated else R + self.gamma * self.Q.max(S2)
        self.Q.move(S, A, G, self.alpha(S, A))


class DynaQPlus(TabularDynaQ, trusted=True):
    """Dyna-Q+, Section 8.3:  planning uses the reward R + κ√τ, for a pair last tried τ steps ago

    As in the book's footnote, an action that was never tried in a known state is planned with
    too: as staying there with a reward of 0, and as last tried at time 0.
    """

    saved = "time", "last_tried"

    kappa: float

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self.time, self.last_tried = 0, np.zeros(self.Q.rows.size, np.int64)

    def step(self, S: int, A: int, R: float, S2: int, terminated: bool, truncated: bool) -> int:
        model, rows = self.model, self.Q.rows
        self.learn(S, A, R, S2, terminated)
        if model.tried[S] == 0:
            for a in range(rows.count(S)):
                model.store(S, a, 0.0, S, False)
        model.store(S, A, R, S2, terminated)
        self.time += 1
        self.last_tried[rows.cell(S, A)] = self.time
        for _ in range(self.planning):
            s, a, r, s2, ended = model.sample(self.random)
            tau = self.time - self.last_tried[rows.cell(s, a)]
            self.learn(s, a, r + self.kappa * math.sqrt(tau), s2, ended)
        return self.policy.choose(self.Q, S2)


class DynaQ(Control, name="dyna-q", trusted=True):
    """Dyna-Q and Dyna-Q+. The model keeps one outcome a pair, so it suits deterministic problems.

    Examples
    --------
    >>> method = tdlab.DynaQ(planning=10)
    >>> tdlab.train(tdlab.gridworld("S..G"), method, episodes=100, compiled=False).policy((0, 0))
    'right'
    """

    planning: int = setting(
        5, whole_number, 0, 1_000_000, doc="int: The remembered updates after each real one."
    )
    kappa: float = setting(
        0.0,
        number,
        0,
        doc="float: Above 0, Dyna-Q+: planning adds κ√τ to the reward of a pair that has not been "
        "tried for τ steps. The estimates include those bonuses.",
    )

    defaults: ClassVar[dict[Storage, Defaults]] = {"table": Defaults(steps=20_000_000)}
    can_centre = False  # its model would keep rewards that were centred long ago
    default_target = "greedy"
    if_stochastic = (
        "Dyna-Q remembers one outcome for each action, and this problem has several, so its "
        "estimates are biased. Prioritized sweeping counts them all."
    )
    equation = "R₁ + γ maxₐ Q(S₁, a)"

    def step_cost(self, predecessors: float) -> float:
        return self.planning / 20

    def rule(self, setup: Setup) -> Rule:
        return DynaQPlus(setup) if self.kappa else TabularDynaQ(setup)
