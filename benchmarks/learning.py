"""Q-learning and Sarsa beside their peers, at γ 0.99, α 0.1 and ε 0.1.

pip install jax rlax mdplib      # on Python 3.12 or later
python benchmarks/learning.py [train] [compare] [stepped]
"""

import io
import sys
import tempfile
from collections import defaultdict
from contextlib import redirect_stdout
from functools import partial
from itertools import product
from pathlib import Path

import gymnasium
import numpy as np
from timing import at_least, at_most, best_seconds, rates

import tdlab

GAMMA, ALPHA, EPSILON = 0.99, 0.1, 0.1
METHODS = tdlab.QLearning(alpha=ALPHA, epsilon=EPSILON), tdlab.Sarsa(alpha=ALPHA, epsilon=EPSILON)
CASES = list(product(["Taxi-v4", "FrozenLake8x8-v1"], METHODS))
STEPS = 16_000_000


def numpy_loop(env, sarsa, steps):
    """As tutorials teach it."""
    rng = np.random.default_rng(0)
    Q = np.zeros((env.observation_space.n, env.action_space.n))

    def choose(S):
        if rng.random() < EPSILON:
            return int(rng.integers(Q.shape[1]))
        return int(np.argmax(Q[S]))

    A = choose(S := env.reset(seed=0)[0])
    for _ in range(steps):
        S2, R, terminated, truncated, _ = env.step(A)
        A2 = choose(S2)
        later = 0.0 if terminated else Q[S2, A2] if sarsa else np.max(Q[S2])
        Q[S, A] += ALPHA * (R + GAMMA * later - Q[S, A])
        S, A = S2, A2
        if terminated or truncated:
            A = choose(S := env.reset()[0])


def mdplib_job(env, sarsa, steps):
    """mdplib has no episodes, so each ending leads to the start states."""
    from mdp import MDP

    table, starts = env.unwrapped.P, env.unwrapped.initial_state_distrib
    chance, pay = defaultdict(float), {}
    for s, a in product(table, table[0]):
        for p, s2, reward, ended in table[s][a]:
            for there, share in (
                zip(np.flatnonzero(starts), starts[starts > 0], strict=True) if ended else [(s2, 1)]
            ):
                chance[s, a, there] += p * share
                pay[s, a, there] = reward
    with tempfile.TemporaryDirectory() as folder, redirect_stdout(io.StringIO()):
        problem = MDP(
            *(list(table), list(table[0])),
            *(lambda *key: chance.get(key, 0), lambda *key: pay.get(key, 0)),
            transition_file=str(Path(folder) / "table.csv"),
        )
    learn = problem.SARSA if sarsa else problem.QLearning
    return partial(
        learn, GAMMA, EPSILON, ALPHA, s0=int(starts.argmax()), max_iter=steps, verbose=False
    )


def train():
    import jax_td

    for name, method in CASES:
        env, sarsa = gymnasium.make(name), method.name == "sarsa"
        speed = rates(
            f"{name}, {method.name}",
            tdlab=(partial(tdlab.train, name, method, steps=STEPS), STEPS),
            jax=(jax_td.job(env, method.name, 1, STEPS), STEPS),
            mdplib=(mdplib_job(env, sarsa, STEPS // 4), STEPS // 4),
            numpy=(partial(numpy_loop, env, sarsa, 10_000), 10_000),
        )
        for peer, target in ("jax", 1), ("mdplib", 2), ("numpy", 1000):
            at_least(f"train / {peer}", speed["tdlab"] / speed[peer], target)


def compare():
    import jax_td

    steps = 1_000_000
    for name, method in CASES:
        env = gymnasium.make(name)
        study = partial(tdlab.compare, name, method, seeds=64, steps=steps)
        speed = rates(
            f"{name}, {method.name}, 64 seeds",
            rounds=3,
            both=(partial(study, workers=2), 64 * steps),
            one=(partial(study, workers=1), 64 * steps),
            **{
                f"jax{k}": (jax_td.job(env, method.name, k, 2 * STEPS // k), 2 * STEPS)
                for k in (32, 64, 128)
            },
        )
        jax = max(rate for peer, rate in speed.items() if peer.startswith("jax"))
        at_least("compare on two cores / JAX's best batch", speed["both"] / jax, 2.5)
        at_least("compare on one core / JAX's best batch", speed["one"] / jax, 1)
        at_least("two cores / one", speed["both"] / speed["one"], 1.8)


def step_alone(env, actions):
    env.reset(seed=0)
    for action in actions:
        _, _, terminated, truncated, _ = env.step(action)
        if terminated or truncated:
            env.reset()


class Free:
    """An environment that costs almost nothing, so that what is timed is the learner."""

    observation_space, action_space = gymnasium.spaces.Discrete(500), gymnasium.spaces.Discrete(6)

    def reset(self, seed=None):
        return 0, {}

    def step(self, action):
        return 7 * action, -1, False, False, {}


def agent_loop(method, steps):
    env = Free()
    agent = tdlab.Agent(method, env.observation_space, env.action_space)
    action = agent.begin(env.reset()[0])
    for _ in range(steps):
        observation, reward, terminated, truncated, _ = env.step(action)
        action = agent.step(reward, observation, terminated, truncated)


def stepped():
    steps = 50_000
    for name, method in CASES:
        env = gymnasium.Wrapper(gymnasium.make(name))  # an unknown wrapper hides the table
        learn = partial(tdlab.train, env, method, steps=steps)
        actions = learn(log=True).log["action"].tolist()
        seconds = best_seconds({"train": learn, "alone": partial(step_alone, env, actions)}, 9)
        at_least(
            f"{name}, {method.name}, own step / step alone",
            seconds["alone"] / seconds["train"],
            0.85,
        )
    for method in METHODS:
        plain = partial(numpy_loop, Free(), method.name == "sarsa", steps)
        jobs = {"agent": partial(agent_loop, method, steps), "numpy": plain}
        seconds = best_seconds(jobs | {"env": partial(step_alone, Free(), [0] * steps)}, 9)
        agent, numpy = (seconds[name] - seconds["env"] for name in jobs)
        print(f"Agent.step, {method.name}: {1e9 * agent / steps:.0f} ns")
        at_most("its cost / a NumPy step's", agent / numpy, 0.5)


if __name__ == "__main__":
    for part in sys.argv[1:] or ["train", "compare", "stepped"]:
        globals()[part]()
