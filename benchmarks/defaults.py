"""What the default settings reach, over 10 seeds, judged exactly or in the real environment.

python benchmarks/defaults.py [tables] [tiles] [METHOD ...]
"""

import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import gymnasium
import numpy as np
from timing import at_least

import tdlab
from tdlab.methods.method import REGISTRY

PROBLEMS = "Taxi-v4", "FrozenLake-v1", "FrozenLake8x8-v1", "CliffWalkingSlippery-v1", "Blackjack-v1"
SEEDS = range(10)


def shortfall(problem, method, seed):
    """In percent of the optimum; on Blackjack, whose optimum is near 0, in thousandths."""
    run = tdlab.train(problem, method, seed=seed)
    unit = 0.001 if problem.name == "Blackjack-v1" else 0.01 * abs(run.optimal_value)
    return max(run.optimal_value - run.policy_value, 0) / unit, run.seconds


def tables(names):
    problems = list(map(tdlab.load, PROBLEMS))
    print(f"| method | {' | '.join(PROBLEMS)} |\n| --- |{' ---: |' * len(PROBLEMS)}")
    for name in names:
        with ThreadPoolExecutor(2) as pool:
            runs = np.array(
                [list(pool.map(partial(shortfall, it, name), SEEDS)) for it in problems]
            )
        cells = [f"{np.median(gaps):.2f} ({(gaps < 1).sum()})" for gaps in runs[..., 0]]
        print(f"| {name} | {' | '.join(cells)} |", flush=True)
        if name == "q-learning":
            print(f"The longest run took {runs[..., 1].max():.1f} s.")
            at_least("seeds within 1 on the worst problem", (runs[..., 0] < 1).sum(axis=1).min(), 9)


def real_return(env, policy):
    total = 0
    for episode in range(100):
        observation, over = env.reset(seed=episode)[0], False
        while not over:
            observation, reward, terminated, truncated, _ = env.step(policy(observation))
            total, over = total + reward, terminated or truncated
    return total / 100


def tiles():
    for name in "MountainCar-v0", "CartPole-v1":
        env, runs = gymnasium.make(name), [tdlab.train(name, seed=seed) for seed in SEEDS]
        returns = np.array([real_return(env, run.policy) for run in runs])
        print(f"{name}: {returns.min():.1f} to {returns.max():.1f}, in {runs[-1].seconds:.2f} s")
        at_least("seeds that reach the threshold", (returns >= env.spec.reward_threshold).sum(), 8)
    run = tdlab.train("Acrobot-v1")
    print(f"Acrobot-v1: {run.test()}, in {run.seconds:.1f} s")


if __name__ == "__main__":
    asked = sys.argv[1:] or ["tables", "tiles"]
    control = [name for name, method in sorted(REGISTRY.items()) if method().learns_q]
    if names := [name for name in control if name in asked or "tables" in asked]:
        tables(names)
    if "tiles" in asked:
        tiles()
