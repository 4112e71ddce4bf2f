"""The off-line λ-return algorithm: nothing changes until the episode ends (Section 12.1)."""

from typing import ClassVar

from tdlab.base.checks import one_of
from tdlab.base.errors import Error
from tdlab.methods.eligibility import lam_setting
from tdlab.methods.method import Method
from tdlab.methods.monte_carlo import LONGEST_RETURN, LONGEST_VECTOR_RETURN
from tdlab.methods.n_step import NStepRule
from tdlab.methods.rule import Rule, StateRule
from tdlab.methods.settings import Defaults, Storage, setting
from tdlab.methods.setup import Setup
from tdlab.parts.schedules import Linear
from tdlab.parts.window import Ring


class OfflineRule(NStepRule, StateRule):
    """What the off-line rules share.

    They wait for the episode's end. One too long for the window is treated as cut short there.
    """

    lam: float

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self.G = Ring(self.w.size, float)

    def window_length(self, setup: Setup) -> int:
        return LONGEST_RETURN if setup.space.tabular else setup.method.steps_remembered(None)

    def step(self, S: int, A: int, R: float, S2: int, terminated: bool, truncated: bool) -> int:
        w = self.w
        w.store(S, A, R)
        if terminated or truncated or w.t == w.n:
            self.learn(S2, terminated)
            w.clear()
        return self.choose(S2)

    def find_returns(self, first: int, last: int, terminated: bool) -> None:
        """G(t) = R(t+1) + γ[(1 − λ)V(S(t+1)) + λG(t+1)], from the end back to t = first."""
        V, w, lam = self.V, self.w, self.lam
        following = 0.0 if terminated else V[last]
        for t in range(w.t - 1, first - 1, -1):
            G = self.G[t] = w.R[t + 1] + self.gamma * following
            following = (1 - lam) * V[w.S[t]] + lam * G

    def learn(self, last: int, terminated: bool) -> None:
        raise NotImplementedError


class InOrder(OfflineRule):
    """Off-line λ-return, equation 12.4:  V(S(t)) ← V(S(t)) + α[G(t) − V(S(t))], in time order"""

    def learn(self, last: int, terminated: bool) -> None:
        V, w = self.V, self.w
        self.find_returns(0, last, terminated)
        for t in range(w.t):
            V.move(w.S[t], self.G[t], self.alpha(w.S[t]))


class Recomputed(OfflineRule):
    """Off-line λ-return, with each G(t) found from what the updates before it have left."""

    def learn(self, last: int, terminated: bool) -> None:
        V, w = self.V, self.w
        for t in range(w.t):
            self.find_returns(t, last, terminated)
            V.move(w.S[t], self.G[t], self.alpha(w.S[t]))


class Summed(OfflineRule):
    """Sutton (1988):  w ← w + Σ α[G(t) − V(S(t))]x(S(t)), all from the episode's first weights

    This equals TD(λ) with accumulating traces and updates that are held to the episode's end.
    """

    divergence_hint = "A state's updates add up over its visits in an episode. Use a smaller alpha."

    def learn(self, last: int, terminated: bool) -> None:
        w, errors = self.w, self.G
        self.find_returns(0, last, terminated)
        for t in range(w.t):
            errors[t] = self.G[t] - self.V[w.S[t]]
        for t in range(w.t):
            self.Q.add(w.S[t], 0, self.alpha(w.S[t]) * errors[t])


_RULES = {"in-order": InOrder, "summed": Summed, "recomputed": Recomputed}


class LambdaReturn(Method, name="lambda-return", trusted=True):
    """The off-line λ-return: a policy's state values, updated only when an episode ends.

    Examples
    --------
    >>> method = tdlab.LambdaReturn(lam=0.3, alpha=0.02, updates="summed")
    >>> tdlab.train("walk5", method, episodes=1000, compiled=False).rms_error < 0.1
    True
    """

    lam: float = lam_setting(0.8, doc="float: λ, the weight of each longer return beside the last.")
    updates: str = setting(
        "in-order",
        one_of,
        tuple(_RULES),
        doc='{"in-order", "summed", "recomputed"}: Apply an episode\'s updates one after another; '
        "or add them up, as Sutton (1988) did; or also find each return afresh, as in Figure 12.3, "
        "which takes time in the square of the episode's length.",
    )

    defaults: ClassVar[dict[Storage, Defaults]] = {
        "table": Defaults(),
        "linear": Defaults(Linear(0.02, 0), steps=5_000_000),
    }
    can_centre = False  # a return needs an ending
    equation = "R₁ + γ[(1 − λ)V(S₁) + λG₁], where G₁ is the next step's target"

    def check_effective(self, storage: Storage) -> None:
        if self.updates == "summed" and self.alpha is None:
            raise Error(
                'With updates="summed" a safe step size depends on how often an episode returns to '
                "a state. Give an alpha below 1 over that number of visits."
            )

    def steps_remembered(self, longest_episode: int | None) -> int:
        return min(longest_episode or LONGEST_VECTOR_RETURN, LONGEST_VECTOR_RETURN)

    def step_cost(self, predecessors: float) -> float:
        return 100.0 if self.updates == "recomputed" else 1.0

    def rule(self, setup: Setup) -> Rule:
        return _RULES[self.updates](setup)
