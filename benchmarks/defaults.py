"""What the default settings reach, over 10 seeds, judged exactly or in the real environment.

python benchmarks/defaults.py [SECTION ...] [METHOD ...] [seeds=10]

With no method, as `train(problem)`: zoo, others, average, simulators, large and environments.
For each named method: tables. With continuous observations: tiles.
"""

import sys
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import gymnasium
import numpy as np
import zoo
from timing import at_least, at_most

import tdlab
from tdlab.methods.method import REGISTRY

PROBLEMS = "Taxi-v4", "FrozenLake-v1", "FrozenLake8x8-v1", "CliffWalkingSlippery-v1", "Blackjack-v1"
SEEDS = range(next((int(it[6:]) for it in sys.argv if it.startswith("seeds=")), 10))
GYMNASIUM = {name: partial(tdlab.load, name) for name in PROBLEMS}
CONTINUING = {name: partial(tdlab.load, name) for name in ("access-control", "lost-sales")} | {
    name: zoo.ZOO[name] for name in ("engine", "queue", "inventory", "inventory in millions")
}
# The size of the noise that each simulator adds to its rewards.
NOISE = {"river 25": 1, "lake 24": 0, "gambler 0.45": 0, "inventory": 20, "queue": 5, "lock 40": 1}


def by_default(title, models, seen_as=lambda name, model: model, seeds=SEEDS, **options):
    """A row for each model. The learner is given what `seen_as` makes of it."""
    print(f"\n| {title} | median loss | worst loss | worst, of the gap | good seeds | CPU s |")
    print(f"| --- |{' ---: |' * 5}")
    shares, longest = [], 0
    for name, make in models.items():
        model, losses, seconds = make(), [], []
        problem, best = seen_as(name, model), tdlab.solve(model, **options).start_value
        gap = abs(best - tdlab.evaluate(model, **options).start_value)
        tdlab.train(problem, steps=1, **options)  # to compile
        for seed in seeds:
            began = time.process_time()
            run = tdlab.train(problem, seed=seed, **options)
            seconds.append(time.process_time() - began)
            policy = run.policy if problem is model else zoo.policy_for(model, run.policy)
            losses.append(abs(best - tdlab.evaluate(model, policy, **options).start_value))
        good = sum(loss <= min(0.01 * abs(best), 0.05 * gap) for loss in losses)
        of_best = f"{np.median(losses) / abs(best):.2%} | {max(losses) / abs(best):.2%}"
        cells = f"{of_best} | {max(losses) / gap:.2%} | {good} of {len(seeds)}"
        print(f"| {name} | {cells} | {np.median(seconds):.1f} |", flush=True)
        shares, longest = [*shares, good / len(seeds)], max(longest, *seconds)
    return min(shares), longest


def judged(*arguments, **options):
    share, longest = by_default(*arguments, **options)
    at_least("good seeds on the worst model, as a share", share, 0.9)
    at_most("seconds of the longest run", longest, 10)


def simulators():
    models = {name: (zoo.ZOO | zoo.OTHERS)[name] for name in NOISE}
    judged("as a simulator", models, lambda name, model: zoo.as_simulator(model, NOISE[name]))


def environments():
    """Without restarts and at the budget of an environment's own `step`, but compiled."""
    method = tdlab.CertaintyEquivalence(restarts=False)
    for name, make in (zoo.ZOO | GYMNASIUM).items():
        model = make()
        runs = [tdlab.train(model, method, steps=300_000, seed=seed) for seed in SEEDS]
        losses = [abs(run.policy_value / run.optimal_value - 1) for run in runs]
        print(f"| {name} | {np.median(losses):.2%} | {max(losses):.2%} |", flush=True)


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
    sections = {
        "zoo": partial(judged, "model", zoo.ZOO | GYMNASIUM),
        "others": partial(judged, "model", zoo.OTHERS),
        "average": partial(judged, "average=True", CONTINUING, average=True),
        "simulators": simulators,
        "large": partial(by_default, "large model", zoo.LARGE, seeds=[0]),
        "environments": environments,
    }
    asked = [it for it in sys.argv[1:] if "=" not in it] or [*sections, "tables", "tiles"]
    for section in filter(sections.__contains__, asked):
        sections[section]()
    control = [name for name, method in sorted(REGISTRY.items()) if method().learns_q]
    if names := [name for name in control if name in asked or "tables" in asked]:
        tables(names)
    if "tiles" in asked:
        tiles()
