"""tdlab's network learner for lost sales, as one tuned JAX program. It needs only jax.

    python benchmarks/jax_network.py LEAD_TIME PENALTY MOST_ORDER MOST_POSITION STEPS

It prints its steps a second, and the mean cost of its last tenth, as JSON. The learner is the same:
differential Q-learning on afterstates, 128 smoothed ReLUs, and AdamW on batches of 64. It takes
every short cut that this allows: fixed scales, random numbers and gradients a batch at a time, the
first layer shared among actions, ties to the first action, fast math, and no episode log.
"""

import json
import math
import os
import sys
import time

os.environ.setdefault(
    "XLA_FLAGS",
    "--xla_cpu_multi_thread_eigen=false --xla_cpu_enable_fast_math=true "
    "--xla_cpu_prefer_vector_width=512 "
    # Compile the inner loop as one function, in place of a call for each of its operations.
    "--xla_backend_extra_options=xla_cpu_small_while_loop_byte_threshold=100000000",
)

import jax
import jax.numpy as jnp
import numpy as np

HIDDEN, BATCH, ALPHA, AVERAGE_STEP, DECAY = 128, 64, 1e-3, 0.3, 0.02
POISSON_CDF = np.cumsum([5.0**n / math.factorial(n) / math.exp(5) for n in range(24)])
U = jnp.uint32


def uniform(counter):
    x = (counter ^ (counter >> 16)) * U(0x7FEB352D)
    x = (x ^ (x >> 15)) * U(0x846CA68B)
    return ((x ^ (x >> 16)) >> 8).astype(jnp.float32) * 2.0**-24


def activated(sums):
    slope = jnp.clip(sums, 0, 1)
    return slope * (sums - 0.5 * slope)


def scaled(numbers):
    return (numbers - 5) * 0.4


def learner(lead_time, penalty, most_order, most_position, batches):
    """A function from a seed to each batch's mean cost."""
    orders, scale = jnp.arange(most_order + 1.0), 2.0 * penalty

    def values(weights, afterstates):
        W, b, w, c = weights
        return scale * (activated(scaled(afterstates) @ W + b) @ w + c)

    def run_batch(carry, batch):
        weights, mean, square, afterstate, average, seed = carry
        W, b, w, c = weights
        alpha, epsilon = ALPHA * (1 - batch / batches), 0.5 - 0.48 * batch / batches
        draws = uniform(seed + U(3 * BATCH) * batch.astype(U) + jnp.arange(3 * BATCH, dtype=U))
        draws = draws.reshape(3, BATCH)
        demands = (draws[0, :, None] > POISSON_CDF).sum(1).astype(jnp.float32)
        by_order = b + scaled(orders)[:, None] * W[-1]

        def step(carry, noise):
            afterstate, value, average = carry
            demand, coin, pick = noise
            left = jnp.maximum(afterstate[0] - demand, 0)
            cost = left + penalty * jnp.maximum(demand - afterstate[0], 0)
            state = afterstate[1:] + left * (jnp.arange(lead_time) == 0)
            shared = sum(scaled(state[k]) * W[k] for k in range(lead_time))
            q = scale * ((activated(shared + by_order) * w).sum(1) + c)
            most = jnp.minimum(most_position - state.sum(), most_order)
            q = jnp.where(orders <= most, q, -1e30)
            best = q.max()
            greedy = jnp.where(q == best, orders, most_order).min()
            order = jnp.where(coin < epsilon, jnp.floor(pick * (most + 1)), greedy)
            error = -cost - average + best - value
            value = jnp.where(orders == order, q, 0).sum()
            carry = jnp.append(state, order), value, average + AVERAGE_STEP * alpha * error
            return carry, (afterstate, error, cost)

        first = afterstate, values(weights, afterstate), average
        (afterstate, _, average), (seen, errors, costs) = jax.lax.scan(
            step, first, (demands, draws[1], draws[2])
        )
        gradient = jax.grad(lambda it: values(it, seen) @ errors / (BATCH * scale**2))(weights)
        mean = jax.tree.map(lambda m, g: 0.9 * m + 0.1 * g, mean, gradient)
        square = jax.tree.map(lambda v, g: 0.999 * v + 0.001 * g * g + 1e-20, square, gradient)
        rate = alpha * jnp.sqrt(1 - 0.999 ** (batch + 1.0)) / (1 - 0.9 ** (batch + 1.0))
        weights = jax.tree.map(
            lambda x, m, v, decay: x * (1 - rate * decay) + rate * m / jnp.sqrt(v),
            *(weights, mean, square, (DECAY, DECAY, 0.0, 0.0)),
        )
        return (weights, mean, square, afterstate, average, seed), costs.mean()

    @jax.jit
    def run(seed):
        limit = math.sqrt(0.3 / (lead_time + 2))
        first = limit * (2 * uniform(~seed - jnp.arange((lead_time + 2) * HIDDEN, dtype=U)) - 1)
        first = first.reshape(-1, HIDDEN)
        weights = first[:-1], first[-1], jnp.zeros(HIDDEN), jnp.float32(0)
        zeros = jax.tree.map(jnp.zeros_like, weights)
        carry = weights, zeros, zeros, jnp.zeros(lead_time + 1), jnp.float32(0), seed
        return jax.lax.scan(run_batch, carry, jnp.arange(batches))[1]

    return run


if __name__ == "__main__":
    *instance, steps = (int(float(it)) for it in sys.argv[1:])
    run = learner(*instance, steps // BATCH).lower(U(0)).compile()
    began = time.process_time()
    costs = np.asarray(run(U(0)))
    speed = steps / (time.process_time() - began)
    print(json.dumps({"speed": speed, "cost": float(costs[-len(costs) // 10 :].mean())}))
