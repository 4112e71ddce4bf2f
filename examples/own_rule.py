"""A rule of your own. Try: tdlab train Taxi-v4 --method examples/own_rule.py:Hysteretic"""

import tdlab


@tdlab.method
class Hysteretic(tdlab.Rule):
    """Hysteretic Q-learning: learn from good news at the full rate, and from bad news slowly."""

    caution: float = 0.5  # the share of the step size that bad news gets

    def step(self, S, A, R, S2, terminated, truncated):
        Q = self.Q
        G = R if terminated else R + self.gamma * Q.max(S2)
        share = 1.0 if Q[S, A] <= G else self.caution
        Q.move(S, A, G, share * self.alpha(S, A))
        return self.policy.choose(Q, S2)


if __name__ == "__main__":
    study = tdlab.compare("dyna-maze", Hysteretic(), caution=[0.1, 0.5, 1.0], episodes=50)
    print(study)
