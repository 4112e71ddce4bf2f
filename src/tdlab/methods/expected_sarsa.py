"""Expected Sarsa: bootstrap from the target policy's expectation over the next actions."""

from tdlab.methods.method import OnPolicy, n_setting, target_setting
from tdlab.methods.n_step import NStepRule, RatioRule
from tdlab.methods.rule import Rule
from tdlab.methods.settings import GivenPolicy
from tdlab.methods.setup import Setup


class OneStepExpectedSarsa(Rule):
    """Expected Sarsa, Section 6.6:  G = R + γ Σ π(a | S')Q(S', a)"""

    def step(self, S: int, A: int, R: float, S2: int, terminated: bool, truncated: bool) -> int:
        Q = self.Q
        G = R if terminated else R + self.gamma * self.target.expectation(Q, S2)
        Q.move(S, A, G, self.alpha(S, A))
        return self.policy.choose(Q, S2)


class NStepExpectedSarsa(NStepRule):
    """n-step Expected Sarsa, equation 7.7:  G = R(τ+1) + ... + γⁿ Σ π(a | S(τ+n))Q(S(τ+n), a)"""

    def step(self, S: int, A: int, R: float, S2: int, terminated: bool, truncated: bool) -> int:
        Q, w = self.Q, self.w
        w.store(S, A, R)
        A2 = self.choose(S2)
        for tau in w.due(terminated or truncated):
            G, discount = w.rewards(tau)
            if not terminated:
                G += discount * self.target.expectation(Q, S2)
            Q.move(w.S[tau], w.A[tau], G, self.alpha(w.S[tau], w.A[tau]))
        return A2


class OffPolicyExpectedSarsa(RatioRule):
    """Off-policy n-step Expected Sarsa, Section 7.3: the error is weighted by ρ(τ+1:τ+n−1).

    That is one factor fewer than Sarsa's, since the last action is averaged over.
    """

    def step(self, S: int, A: int, R: float, S2: int, terminated: bool, truncated: bool) -> int:
        Q, w = self.Q, self.w
        w.store(S, A, R)
        A2 = self.choose(S2)
        for tau in w.due(terminated or truncated):
            rho = self.ratio(tau + 1, w.t - 1)
            G, discount = w.rewards(tau)
            if not terminated:
                G += discount * self.target.expectation(Q, S2)
            Q.move(w.S[tau], w.A[tau], G, self.alpha(w.S[tau], w.A[tau]) * rho)
        return A2


class ExpectedSarsa(OnPolicy, name="expected-sarsa", trusted=True):
    """One-step and n-step Expected Sarsa, on-policy or with a given target.

    Examples
    --------
    >>> method = tdlab.ExpectedSarsa(alpha=0.5, epsilon=0.1)
    >>> tdlab.train(tdlab.gridworld("S..G"), method, episodes=100, compiled=False).policy((0, 0))
    'right'
    """

    n: int = n_setting(1)
    target: GivenPolicy = target_setting()

    equation = "R₁ + γR₂ + … + γⁿ Σₐ π(a | Sₙ) Q(Sₙ, a)"

    @property
    def weighs_by_ratios(self) -> bool:
        return self.target is not None and self.n > 1

    def rule(self, setup: Setup) -> Rule:
        if self.n == 1:
            return OneStepExpectedSarsa(setup)
        return OffPolicyExpectedSarsa(setup) if self.weighs_by_ratios else NStepExpectedSarsa(setup)
