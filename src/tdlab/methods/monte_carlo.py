"""Monte Carlo: learn from whole returns (Chapter 5).

An episode that is cut short has no return. Its tail is stood in for by the current estimate, which
unlike dropping the episode leaves no bias in the limit, and the run reports how many were cut.
"""

import math
from dataclasses import replace
from typing import ClassVar, Self

import numpy as np

from tdlab.base.checks import flag, one_of
from tdlab.base.errors import Error
from tdlab.jit.part import Part
from tdlab.methods.method import Control, target_setting
from tdlab.methods.n_step import NStepRule, RatioRule
from tdlab.methods.rule import Rule, StateRule
from tdlab.methods.settings import NETWORK_DEFAULTS, Defaults, GivenPolicy, Storage, setting
from tdlab.methods.setup import Setup
from tdlab.parts.schedules import Exponential, Linear, Visits

LONGEST_RETURN = 2**22 - 1  # steps; a longer episode is learned from in a window of this length
LONGEST_VECTOR_RETURN = 10_000


class EveryVisit(Part):
    def note(self, cell: int, t: int) -> None:
        """The estimate in this cell is visited at time t. Time 0 begins a new episode."""

    def counts(self, cell: int, t: int) -> bool:
        return True


class FirstVisit(EveryVisit, trusted=True):
    """Visits are stamped on a clock that never goes back, so nothing needs clearing."""

    saved = "first", "clock", "episode_start"

    def __init__(self, cells: int) -> None:
        self.first = np.full(cells, -1)
        self.clock = self.episode_start = 0

    def note(self, cell: int, t: int) -> None:
        self.episode_start = self.clock - t
        if self.first[cell] < self.episode_start:
            self.first[cell] = self.clock
        self.clock += 1

    def counts(self, cell: int, t: int) -> bool:
        return bool(self.first[cell] == self.episode_start + t)


class EpisodeRule(NStepRule):
    """A rule whose window holds the whole episode."""

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        first = setup.method.get("visits") != "every" and setup.storage == "table"
        self.visits = FirstVisit(self.Q.rows.size) if first else EveryVisit()

    def window_length(self, setup: Setup) -> int:
        if setup.space.tabular:
            return LONGEST_RETURN
        return setup.method.steps_remembered(setup.longest_episode)


class MonteCarloV(EpisodeRule, StateRule):
    """Monte Carlo prediction, Section 5.1:  V(S) ← V(S) + α[G − V(S)]

    α = 1/visits makes that the sample average. Updates are made in time order, as in Section 6.1.
    """

    def step(self, S: int, A: int, R: float, S2: int, terminated: bool, truncated: bool) -> int:
        V, w = self.V, self.w
        self.visits.note(S, w.t)
        w.store(S, A, R)
        for t in w.due(terminated or truncated):
            G, discount = w.rewards(t)
            if self.visits.counts(w.S[t], t):
                G = G if terminated else G + discount * V[S2]
                V.move(w.S[t], G, self.alpha(w.S[t]))
        return self.choose(S2)


class MonteCarloQ(EpisodeRule):
    """On-policy Monte Carlo control, Section 5.4:  Q(S, A) ← Q(S, A) + α[G − Q(S, A)]"""

    def step(self, S: int, A: int, R: float, S2: int, terminated: bool, truncated: bool) -> int:
        Q, w = self.Q, self.w
        self.visits.note(Q.rows.cell(S, A), w.t)
        w.store(S, A, R)
        A2 = self.choose(S2)
        for t in w.due(terminated or truncated):
            G, discount = w.rewards(t)
            if self.visits.counts(Q.rows.cell(w.S[t], w.A[t]), t):
                G = G if terminated else G + discount * Q[S2, A2]
                Q.move(w.S[t], w.A[t], G, self.alpha(w.S[t], w.A[t]))
        return A2


class ExploringStarts(MonteCarloQ):
    """Monte Carlo ES, Section 5.3: each episode begins with any action, in any state."""

    def begin(self, S: int) -> int:
        self.w.clear()
        return self.policy.choose_any(self.Q, S)


class OrdinarySampling(Part):
    """Equation 5.5: the plain average of W·G."""

    def learn(self, rule: Rule, S: int, A: int, G: float, log_W: float) -> None:
        rule.Q.move(S, A, np.exp(log_W) * G, rule.alpha(S, A))


class WeightedSampling(Part, trusted=True):
    """Equation 5.8:  C ← C + W;  Q ← Q + (W / C)[G − Q].  In logarithms, W cannot overflow."""

    saved = ("log_C",)

    def __init__(self, cells: int) -> None:
        self.log_C = np.full(cells, -np.inf)

    def learn(self, rule: Rule, S: int, A: int, G: float, log_W: float) -> None:
        if log_W > -np.inf:
            cell = rule.Q.rows.cell(S, A)
            self.log_C[cell] = np.logaddexp(self.log_C[cell], log_W)
            rule.Q.move(S, A, G, math.exp(log_W - self.log_C[cell]))


class PessimisticSampling(WeightedSampling, trusted=True):
    """Keeps the actions that have no return yet just below the others, as if they began at −∞.

    Only a greedy tail is learned from. If first estimates are too high, the greedy actions are the
    untried ones, which may never end an episode, and then nothing is ever learned.
    """

    def learn(self, rule: Rule, S: int, A: int, G: float, log_W: float) -> None:
        if log_W > -np.inf:
            super().learn(rule, S, A, G, log_W)
            Q = rule.Q
            below = Q[S, A] * (1 + 1e-6 if Q[S, A] < 0 else 1 - 1e-6)
            for other in range(Q.actions(S)):
                if self.log_C[Q.rows.cell(S, other)] == -np.inf and Q[S, other] > below:
                    Q.move(S, other, below, 1.0)


class OffPolicyRule(EpisodeRule, RatioRule):
    divergence_hint = (
        "The importance ratio of a long episode can overflow under ordinary sampling. "
        "Use weighted sampling."
    )

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        weighted = setup.method.get("sampling") != "ordinary"
        kind = PessimisticSampling if setup.method.get("pessimistic") else WeightedSampling
        self.sampling = kind(self.Q.rows.size) if weighted else OrdinarySampling()

    def log_ratio(self, t: int) -> float:
        rho = self.ratio(t, t)
        return math.log(rho) if rho > 0 else -np.inf


class OffPolicyMonteCarloV(OffPolicyRule, StateRule):
    """Off-policy Monte Carlo prediction, Section 5.5. A state's weight includes its own action."""

    def step(self, S: int, A: int, R: float, S2: int, terminated: bool, truncated: bool) -> int:
        w = self.w
        self.visits.note(S, w.t)
        w.store(S, A, R)
        if terminated or truncated or w.t == w.n:
            G, log_W = 0.0 if terminated else self.V[S2], 0.0
            for t in range(w.t - 1, -1, -1):
                G = self.gamma * G + w.R[t + 1]
                log_W += self.log_ratio(t)
                if self.visits.counts(w.S[t], t):
                    self.sampling.learn(self, w.S[t], 0, G, log_W)
            w.clear()
        return self.choose(S2)


class OffPolicyMonteCarloQ(OffPolicyRule):
    """Off-policy Monte Carlo, Sections 5.6 and 5.7. A pair's weight leaves out its own action."""

    def step(self, S: int, A: int, R: float, S2: int, terminated: bool, truncated: bool) -> int:
        Q, w = self.Q, self.w
        self.visits.note(Q.rows.cell(S, A), w.t)
        w.store(S, A, R)
        if terminated or truncated or w.t == w.n:
            G, log_W = 0.0 if terminated else self.target.expectation(Q, S2), 0.0
            for t in range(w.t - 1, -1, -1):
                G = self.gamma * G + w.R[t + 1]
                if self.visits.counts(Q.rows.cell(w.S[t], w.A[t]), t):
                    self.sampling.learn(self, w.S[t], w.A[t], G, log_W)
                log_W += self.log_ratio(t)
            w.clear()
        return self.choose(S2)


class MonteCarlo(Control, name="monte-carlo", trusted=True):
    """Monte Carlo control; prediction if given a policy or a target.

    Examples
    --------
    >>> method = tdlab.MonteCarlo(policy="uniform")
    >>> tdlab.train("walk5", method, episodes=500, compiled=False).rms_error < 0.1
    True
    """

    visits: str | None = setting(
        None,
        one_of,
        ("first", "every"),
        doc='{"first", "every"}: Which visits of an episode count. Left out, it is the first for a '
        "table, and every one with features, as in Section 9.3.",
    )
    learns: str | None = setting(
        None, one_of, ("v", "q"), doc='{"v", "q"}: In prediction, which values. Left out, V.'
    )
    target: GivenPolicy = target_setting()
    sampling: str | None = setting(
        None,
        one_of,
        ("weighted", "ordinary"),
        doc='{"weighted", "ordinary"}: With a target, the kind of importance sampling. Left out, '
        "it is weighted.",
    )
    exploring_starts: bool = setting(
        False,
        flag,
        doc="bool: Begin each episode with any state and action, and act greedily after it.",
    )

    pessimistic: bool | None = setting(
        None,
        flag,
        doc="bool: With a greedy target, an action that has no return yet starts below those that "
        "have one. Left out, it is true unless `epsilon`, `temperature` or `initial` is given.",
    )

    defaults: ClassVar[dict[Storage, Defaults]] = {
        "table": Defaults(Visits(0.8, delay=10), Exponential(0.5, 0.005)),
        "linear": Defaults(Linear(0.02, 0), Linear(0.1, 0), 5_000_000),
        "network": NETWORK_DEFAULTS,
    }
    can_centre = False  # a return needs an ending
    equation = "R₁ + γR₂ + γ²R₃ + … to the end of the episode"

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.target is not None and self.exploring_starts:
            raise Error(
                "Exploring starts are on-policy: give exploring_starts or target, not both."
            )
        if self._is_weighted() and self.alpha is not None:
            raise Error("Weighted sampling has its own step size, W/C. Leave alpha out.")

    @property
    def learns_q(self) -> bool:
        return self.learns == "q" or self.exploring_starts or not self._has_fixed_policy()

    @property
    def has_exploring_starts(self) -> bool:
        return self.exploring_starts

    def check_effective(self, storage: Storage) -> None:
        if self.sampling is not None and self.target is None:
            raise Error("sampling is for off-policy Monte Carlo. Give a target, or leave it out.")
        if self.pessimistic and not self._is_greedy_and_weighted():
            raise Error('pessimistic is for target="greedy" with weighted sampling. Leave it out.')
        if self.learns == "v" and self.learns_q:
            raise Error(
                'Monte Carlo control needs action values. Give a policy, or drop learns="v".'
            )
        if self.visits == "first" and storage != "table":
            raise Error('With features every visit counts. Leave out visits="first".')

    def suitable_defaults(self, storage: Storage = "table") -> Defaults:
        control = super().suitable_defaults(storage)
        if storage != "table":
            if self.target is not None:
                raise Error("Off-policy Monte Carlo needs a table. With features, use tree-backup.")
            return control
        if self.target is not None or self.policy is not None:
            return Defaults(alpha=Visits(1))
        return Defaults(control.alpha, 0.0) if self.exploring_starts else control

    def spelled_out(self, storage: Storage) -> Self:
        left_out = self.pessimistic is None and self.epsilon is None and self.temperature is None
        lowers = left_out and self._is_greedy_and_weighted() and "initial" not in self.settings()
        return replace(
            self,
            pessimistic=True if lowers else self.pessimistic,
            visits=self.visits or ("first" if storage == "table" else "every"),
            learns="q" if self.learns_q else "v",
            sampling="weighted" if self._is_weighted() else self.sampling,
        )

    def steps_remembered(self, longest_episode: int | None) -> int:
        return min(longest_episode or LONGEST_VECTOR_RETURN, LONGEST_VECTOR_RETURN)

    def gaps(self) -> list[str]:
        needless = {"alpha": self._is_weighted(), "epsilon": not self.learns_q}
        return [name for name in super().gaps() if not needless[name]]

    def rule(self, setup: Setup) -> Rule:
        if setup.target is not None:
            return OffPolicyMonteCarloQ(setup) if self.learns_q else OffPolicyMonteCarloV(setup)
        if self.exploring_starts:
            return ExploringStarts(setup)
        return MonteCarloQ(setup) if self.learns_q else MonteCarloV(setup)

    def _is_weighted(self) -> bool:
        return self.target is not None and self.sampling != "ordinary"

    def _is_greedy_and_weighted(self) -> bool:
        return self._is_weighted() and not self._has_fixed_policy()

    def _has_fixed_policy(self) -> bool:
        judged = self.policy if self.target is None else self.target
        return judged is not None and not (isinstance(judged, str) and judged == "greedy")
