"""Sarsa(λ = 0.9) beside its peers, and a user's own rule beside a built-in one.

pip install jax swiftsarsa      # on Python 3.12 or later
python benchmarks/traces.py
"""

import random
import runpy
from functools import partial
from pathlib import Path

import gymnasium
import jax
import jax.numpy as jnp
import numpy as np
from swiftsarsa import SwiftSarsaBinaryFeatures
from timing import at_least, rates

import tdlab

GAMMA, LAM, ALPHA, EPSILON, TILINGS, BINS = 0.99, 0.9, 0.1, 0.1, 8, 8
LOW, DENSITY = np.array([-1.2, -0.07]), BINS / np.array([1.8, 0.14])
OFFSETS = np.arange(TILINGS)[:, None] * [1, 3] % TILINGS / TILINGS
FEATURES = TILINGS * (BINS + 1) ** 2
FIRST = np.arange(TILINGS) * (BINS + 1) ** 2


def tiles(state):
    cell = ((state - LOW) * DENSITY + OFFSETS).astype("int32")
    return FIRST + cell[:, 0] * (BINS + 1) + cell[:, 1]


def jax_job(steps):
    """One scan in float32, with dense replacing traces and its random numbers drawn beforehand."""

    def step(carry, draws):
        w, z, state, active, action, t = carry
        speed = jnp.clip(
            state[1] + 0.001 * (action - 1) - 0.0025 * jnp.cos(3 * state[0]), -0.07, 0.07
        )
        x = jnp.clip(state[0] + speed, -1.2, 0.6)
        ended, over = x >= 0.5, (x >= 0.5) | (t == 199)
        moved = jnp.array([x, jnp.where(x == -1.2, jnp.maximum(speed, 0), speed)])
        state = jnp.where(over, jnp.array([-0.6 + 0.2 * draws[0], 0]), moved)
        following = tiles(state)
        q = w[following].sum(axis=0)
        chosen = jnp.where(draws[1] < EPSILON, (3 * draws[2]).astype("int32"), q.argmax())
        delta = -1 + jnp.where(ended, 0, GAMMA * q[chosen]) - w[active, action].sum()
        z = z.at[active, action].set(1)
        w, z = w + ALPHA / TILINGS * delta * z, jnp.where(over, 0, GAMMA * LAM) * z
        return (w, z, state, following, chosen, jnp.where(over, 0, t + 1)), None

    zeros, start = jnp.zeros((FEATURES, 3)), jnp.array([-0.5, 0])
    learn = jax.jit(
        lambda draws: jax.lax.scan(step, (zeros, zeros, start, tiles(start), 1, 0), draws)[0][0]
    )
    draws = jax.random.uniform(jax.random.key(0), (steps, 3))
    return lambda: learn(draws).block_until_ready()


def swift_loop(steps):
    env, rng = gymnasium.make("MountainCar-v0"), random.Random(0)
    learner = SwiftSarsaBinaryFeatures(
        FEATURES, 3, LAM, ALPHA / TILINGS, 1e-3, 0.3, 0.999, 1e-5, 1e-10
    )
    state, reward, discount = env.reset(seed=0)[0], 0.0, 0.0
    for _ in range(steps):
        active = tiles(state).tolist()
        q = learner.get_action_values(active)
        action = rng.randrange(3) if rng.random() < EPSILON else q.index(max(q))
        learner.learn(active, reward, discount, action)
        (state, reward, terminated, truncated, _), discount = env.step(action), GAMMA
        if terminated or truncated:
            state, discount = env.reset()[0], 0.0


def job(problem, method, steps):
    return partial(tdlab.train, problem, method, steps=steps), steps


if __name__ == "__main__":
    rate = {"alpha": ALPHA, "epsilon": EPSILON}
    traced = partial(tdlab.SarsaLambda, lam=LAM, trace="replacing", **rate)
    speed = rates(
        "MountainCar-v0",
        tdlab=job("MountainCar-v0", traced(tiles=tdlab.Tiles(TILINGS, BINS)), 2_000_000),
        jax=(jax_job(200_000), 200_000),
        swiftsarsa=(partial(swift_loop, 10_000), 10_000),
    )
    at_least("tdlab / a JAX scan", speed["tdlab"] / speed["jax"], 6)
    at_least("tdlab / swiftsarsa", speed["tdlab"] / speed["swiftsarsa"], 100)

    own = runpy.run_path(str(Path(__file__).parents[1] / "examples/own_rule.py"))["Hysteretic"]
    taxi = tdlab.load("Taxi-v4")
    methods = {
        "traces": traced(),
        "sarsa": tdlab.Sarsa(**rate),
        "q": tdlab.QLearning(**rate),
        "own": own(**rate),
    }
    speed = rates("Taxi-v4", **{name: job(taxi, it, 16_000_000) for name, it in methods.items()})
    at_least("Sarsa(λ) / Sarsa", speed["traces"] / speed["sarsa"], 0.25)
    at_least("the manual's own rule / Q-learning", speed["own"] / speed["q"], 0.8)
