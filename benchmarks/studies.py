"""The speed of `compare`.

python benchmarks/studies.py [tiny] [checkpoints] [large]

tiny         Figure 7.2: 10 n by 50 α by 100 seeds of 10 episodes, beside plain Python.
checkpoints  What a measure of one's own costs at 100 checkpoints of a run of about a second.
large        Q-learning with 16 seeds on a random model of a million states.
"""

import math
import random
import sys
from functools import partial

import numpy as np
from timing import at_least, at_most, rates
from width import random_model

import tdlab

NS, ALPHAS, SEEDS, EPISODES = [2**k for k in range(10)], np.linspace(0.02, 1, 50), 100, 10


def as_in_the_box(rewards, gamma=1.0):
    return sum(gamma**i * reward for i, reward in enumerate(rewards))


def plain_run(n, alpha, seed, add_up):
    """n-step TD on the 19-state walk. Returns its steps and its error."""
    rng, V, steps, error = random.Random(seed), [0.0] * 21, 0, 0.0
    for _ in range(EPISODES):
        S, R, T, t = [10], [0], math.inf, 0
        while t - n + 1 < T:
            if t < T:
                S.append(S[-1] + (1 if rng.random() < 0.5 else -1))
                R.append((S[-1] == 20) - (S[-1] == 0))
                T = t + 1 if R[-1] else T
            if (tau := t - n + 1) >= 0:
                G = add_up(R[tau + 1 : min(tau + n, T) + 1]) + (V[S[tau + n]] if tau + n < T else 0)
                V[S[tau]] += alpha * (G - V[S[tau]])
            t += 1
        steps += T
        error += math.sqrt(sum((V[s] - (s - 10) / 10) ** 2 for s in range(1, 20)) / 19)
    return steps, error / EPISODES


def plain_sample(add_up):
    return sum(plain_run(n, 0.4, seed, add_up)[0] for n in NS for seed in range(10))


def long_runs(walk, steps):
    for n in NS:
        tdlab.train(walk, tdlab.TD(n=n, alpha=0.1), steps=steps)


def tiny():
    walk = tdlab.load("walk19")
    study = partial(
        tdlab.compare, walk, tdlab.TD(), n=NS, alpha=ALPHAS, seeds=SEEDS, episodes=EPISODES
    )
    steps = EPISODES * study().runs["length"].sum()
    speed = rates(
        "Figure 7.2",
        rounds=15,
        both=(lambda: study(workers=2).summary, steps),
        one=(lambda: study(workers=1).summary, steps),
        long=(partial(long_runs, walk, 5_000_000), 5_000_000 * len(NS)),
        box=(partial(plain_sample, as_in_the_box), plain_sample(sum)),
        tuned=(partial(plain_sample, sum), plain_sample(sum)),
    )
    at_least("the study on one core / one long run", speed["one"] / speed["long"], 0.5)
    at_least("the study / Python, as in the book's box", speed["both"] / speed["box"], 200)
    at_least("the study / Python, tuned to γ = 1", speed["both"] / speed["tuned"], 200)
    at_least("two cores / one", speed["both"] / speed["one"], 1.8)


def checkpoints():
    method, steps = tdlab.QLearning(alpha=0.1, epsilon=0.1), 100_000_000
    taxi = tdlab.load("Taxi-v4")
    study = partial(
        tdlab.compare, taxi, method, seeds=1, steps=steps, measure=lambda run: run.start_value
    )
    speed = rates(
        "Taxi, one run",
        train=(partial(tdlab.train, taxi, method, steps=steps), steps),
        once=(partial(study, points=1), steps),
        hundred=(partial(study, points=100), steps),
    )
    at_most("100 checkpoints / 1, in time", speed["once"] / speed["hundred"], 1.1)
    at_most("100 checkpoints / train, in time", speed["train"] / speed["hundred"], 1.1)


def large():
    """It also runs on version 0.1.0, for the figure to compare with."""
    model, steps = random_model(1_000_000, 4, 5, 1000), 5_000_000
    method = tdlab.QLearning(alpha=0.1, epsilon=0.1)
    rates(
        "A million states",
        rounds=2,
        train=(partial(tdlab.train, model, method, steps=steps), steps),
        compare=(partial(tdlab.compare, model, method, steps=steps, seeds=16), 16 * steps),
    )


if __name__ == "__main__":
    for name in sys.argv[1:] or ["tiny", "checkpoints", "large"]:
        {"tiny": tiny, "checkpoints": checkpoints, "large": large}[name]()
