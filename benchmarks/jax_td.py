"""The fastest baseline known for tabular TD on a CPU: one JAX scan, specialised to the limit.

It cuts corners that a library may not: float32, ties to the first action, equally likely
successors, integer rewards, no episode log. XLA runs it on one core. Needs jax and rlax.
Small edits can cost it a factor of 20 (jax.random, the order of writes), so measure after any.
"""

import jax
import jax.numpy as jnp
import numpy as np
import rlax

GAMMA, ALPHA, EPSILON = 0.99, 0.1, 0.1
U = jnp.uint32


def mix(x):
    x = (x ^ (x >> 16)) * U(0x7FEB352D)
    x = (x ^ (x >> 15)) * U(0x846CA68B)
    return x ^ (x >> 16)


def at(array, index):
    return array.at[index].get(mode="promise_in_bounds", wrap_negative_indices=False)


def below(bits16, n):
    return ((bits16 * n) >> 16).astype(jnp.int32)


def packed_outcomes(table):
    """One int32 for each outcome: the next state, then the terminal flag, then the reward."""
    rows = [table[s][a] for s in table for a in table[s]]
    width = max(map(len, rows))
    padded = [row if len(row) == width else row * width for row in rows]
    words = [int(s) | int(done) << 15 | int(r) << 16 for row in padded for _, s, r, done in row]
    return jnp.asarray(np.array(words, np.int32)), width


def learner(env, method, steps):
    """A function from a seed to the action values after `steps` steps."""
    states, actions = int(env.observation_space.n), int(env.action_space.n)
    outcomes, width = packed_outcomes(env.unwrapped.P)
    starts = jnp.asarray(np.flatnonzero(env.unwrapped.initial_state_distrib), jnp.int32)
    limit = env.spec.max_episode_steps
    # Without optimism, ties to the first action never find the lake's goal.
    initial = jnp.float32("Lake" in env.spec.id)

    def choose(row, bits):
        best, action = row[0], jnp.int32(0)
        for i in range(1, actions):
            action = jnp.where(row[i] > best, i, action)
            best = jnp.maximum(best, row[i])
        return jnp.where((bits & 0xFFFF) < int(EPSILON * 65536), below(bits >> 16, actions), action)

    def step(carry, _):
        q, (last_s, last_a, last_value), s, a, fresh, t, counter = carry
        # The previous step's write comes before every read, or XLA copies q at each step.
        q = q.at[last_s, last_a].set(
            last_value, mode="promise_in_bounds", unique_indices=True, wrap_negative_indices=False
        )
        bits = mix(counter), mix(counter ^ U(0x68E31DA4)), mix(counter ^ U(0xB5297A4D))
        here = at(q, s)
        chosen = choose(here, bits[0])
        a = chosen if method == "q-learning" else jnp.where(fresh, chosen, a)
        branch = below(bits[1] & 0xFFFF, width) if width > 1 else 0
        word = at(outcomes, (s * actions + a) * width + branch)
        s2, done, reward = word & 0x7FFF, (word >> 15) & 1, (word >> 16).astype(jnp.float32)
        discount, there = jnp.where(done == 1, 0.0, GAMMA), at(q, s2)
        a2 = choose(there, bits[2])
        if method == "q-learning":
            error = rlax.q_learning(here, a, reward, discount, there)
        else:
            error = rlax.sarsa(here, a, reward, discount, there, a2)
        over = (done == 1) | (t + 1 == limit)
        s2 = jnp.where(over, at(starts, below(bits[1] >> 16, len(starts))), s2)
        write = s, a, at(q, (s, a)) + ALPHA * error
        return (q, write, s2, a2, over, jnp.where(over, 0, t + 1), counter + U(0x9E3779B9)), None

    def learn(seed):
        zero = jnp.int32(0)
        q = jnp.full((states, actions), initial)
        carry = q, (zero, zero, initial), starts[0], zero, jnp.bool_(True), zero, mix(seed + U(1))
        q, (s, a, value), *_ = jax.lax.scan(step, carry, length=steps)[0]
        return q.at[s, a].set(value)

    return learn


def job(env, method, runs, steps):
    """A function that makes `runs` runs of `steps` steps, as one batch."""
    learn = learner(env, method, steps)
    batch = jax.jit(jax.vmap(learn) if runs > 1 else lambda seeds: learn(seeds[0])[None])
    seeds = jnp.arange(runs, dtype=U)
    return lambda: batch(seeds).block_until_ready()
