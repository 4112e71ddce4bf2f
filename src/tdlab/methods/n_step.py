"""What the n-step rules share: the window, and importance sampling over it (Chapter 7)."""

from tdlab.methods.rule import Rule
from tdlab.methods.setup import Setup
from tdlab.parts.window import Ring, Window


class NStepRule(Rule):
    """A rule with a window `w` on the episode's latest steps."""

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        n = self.window_length(setup)
        self.w = Window(min(n, setup.longest_episode or n), setup.gamma)

    def window_length(self, setup: Setup) -> int:
        return int(setup.method.get("n"))

    def begin(self, S: int) -> int:
        self.w.clear()
        return self.choose(S)

    def choose(self, S: int) -> int:
        """The action for the window's present time."""
        return self.policy.choose(self.Q, S)


class RatioRule(NStepRule):
    """An n-step rule that keeps b(A | S) as it was when each action was chosen.

    π is read afresh at each update, so that a learned target policy stays consistent.
    """

    needs_behaviour_probabilities = True
    divergence_hint = (
        "Importance ratios multiply the step size, and their product can be huge. "
        "Use a smaller n or alpha, or tree-backup, which needs no ratios."
    )

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self.b = Ring(self.w.size, float)

    def choose(self, S: int) -> int:
        A, w = self.policy.choose(self.Q, S), self.w
        w.S[w.t], w.A[w.t], self.b[w.t] = S, A, self.policy.probability(self.Q, S, A)
        return A

    def ratio(self, first: int, last: int) -> float:
        """ρ(first:last), the product of π(A | S) / b(A | S) over those times (7.10)."""
        rho = 1.0
        for k in range(first, last + 1):
            rho *= self.target.probability(self.Q, self.w.S[k], self.w.A[k]) / self.b[k]
        return rho
