"""Planning beside learning, on Blackjack and binned CartPole. It draws planning_and_learning.png.

Blackjack has an exact model, so every policy gets its exact value. CartPole's model is estimated
from samples, so every policy is tested on the real problem. Planning's seconds leave out making
the model.
"""

import matplotlib.pyplot as plt
import pandas as pd

import tdlab

# The edges between bins of the cart's position and speed, and of the pole's angle and spin.
BINS = tdlab.Bins([[-0.8, 0.8], [-0.5, 0.5], [-0.105, -0.0175, 0, 0.0175, 0.105], [-0.87, 0.87]])


def exact_value(problem, policy):
    return tdlab.evaluate(problem, policy).start_value


def tested_return(problem, policy):
    return tdlab.simulate(problem, policy, episodes=30).mean


def study(problem, model, score, planning_axes, learning_axes):
    """Yields a row for each method: the work and the time that it took, and its policy's score."""
    for method in "value-iteration", "policy-iteration":
        best = tdlab.solve(model, method=method, history=True)
        tdlab.plot_convergence(best, planning_axes, label=method)
        work = f"{best.iterations:,} iterations"
        yield problem.name, method, work, best.history[-1].seconds, score(problem, best.policy)

    def greedy(run):
        return {"score of the greedy policy": score(problem, run.policy), "time": run.seconds}

    learning = tdlab.compare(problem, "q-learning", steps=1e6, seeds=5, measure=greedy)
    tdlab.plot_curves(learning, learning_axes)
    means = learning.runs[["time", "score of the greedy policy"]].mean()
    yield problem.name, "q-learning", "1,000,000 steps", *means


if __name__ == "__main__":
    blackjack, pole = tdlab.load("Blackjack-v1"), tdlab.load("CartPole-v1", state_bins=BINS)
    figure, (top, bottom) = plt.subplots(2, 2, figsize=(12, 8), layout="constrained")
    rows = [
        *study(blackjack, blackjack, exact_value, *top),
        *study(pole, tdlab.estimate_model(pole), tested_return, *bottom),
    ]
    print(pd.DataFrame(rows, columns=["problem", "method", "work", "seconds", "score"]).round(4))
    figure.savefig("planning_and_learning.png")
