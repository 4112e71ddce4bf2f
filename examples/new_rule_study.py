"""A new rule on several problems, by a measure of its own. It draws new_rule_study.png.

Q-learning's maximum over noisy estimates is too hopeful. Does a target between the maximum and the
mean give estimates nearer to the optimum, and what does it cost the policy?
"""

import tdlab

PROBLEMS = ["FrozenLake-v1", "Blackjack-v1", "windy-stochastic"]


@tdlab.method
class Tempered(tdlab.Rule):
    """Q-learning whose target leans from the best next action towards the mean of them all."""

    lean: float = 0.1  # 0 is Q-learning

    def step(self, S, A, R, S2, terminated, truncated):
        Q, lean = self.Q, self.lean
        G = R if terminated else R + self.gamma * ((1 - lean) * Q.max(S2) + lean * Q.mean(S2))
        Q.move(S, A, G, self.alpha(S, A))
        return self.policy.choose(Q, S2)


def errors(run):
    """How far the run's estimate of the start is from the optimum, and what its policy loses."""
    bias = run.start_value - run.optimal_value
    return {"error": abs(bias), "bias": bias, "loss": run.optimal_value - run.policy_value}


if __name__ == "__main__":
    study = tdlab.compare(
        PROBLEMS,
        Tempered(alpha=0.2, epsilon=0.3),
        lean=[0.0, 0.05, 0.2],
        gamma=0.95,
        steps=200_000,
        seeds=10,
        measure=errors,
        better="lower",
        points=1,
    )
    print(study)
    print(study.runs.groupby(["problem", "lean"])[["bias", "loss"]].mean().round(3))
    tdlab.plot_scores(study).figure.savefig("new_rule_study.png")
