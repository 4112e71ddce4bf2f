"""Every method on problems of very different shapes, and what the options cost.

python benchmarks/width.py [options] [shapes] [scaling]
"""

import sys
import time
import tracemalloc
from functools import partial

import numpy as np
from scipy.sparse import csr_array
from timing import at_least, at_most, best_seconds, rates

import tdlab
from tdlab.methods.method import REGISTRY
from tdlab.parts.least_squares import MOST_WEIGHTS

RATE = {"alpha": 0.1, "epsilon": 0.1}


def random_model(states, actions, outcomes, episode):
    rng, size = np.random.default_rng(0), states * outcomes
    rows = np.arange(states + 1) * outcomes
    P = [
        csr_array(
            (rng.dirichlet([1] * outcomes, states).ravel(), rng.integers(states, size=size), rows),
            shape=(states, states),
        )
        for _ in range(actions)
    ]
    model = tdlab.Model.from_arrays(P, rng.random((states, actions)), axes="ass", gamma=0.9)
    return tdlab.load(model, time_limit=episode)


def masked_taxi():
    """Taxi without the actions that its mask advises against."""
    import gymnasium

    env = gymnasium.make("Taxi-v4").unwrapped

    def outcomes(state):
        return {a: env.P[state][a] for a in np.flatnonzero(env.action_mask(state)).tolist()}

    starts = np.flatnonzero(env.initial_state_distrib).tolist()
    return tdlab.load(tdlab.Model.from_function(outcomes, starts), time_limit=200)


def job(problem, method, steps=8_000_000, **how):
    return partial(tdlab.train, problem, method, steps=steps, **how), steps


def options():
    taxi, masked = tdlab.load("Taxi-v4"), masked_taxi()
    for method in tdlab.QLearning, tdlab.Sarsa, tdlab.ExpectedSarsa:
        speed = rates(
            f"Taxi-v4, {method.name}",
            constant=job(taxi, method(**RATE)),
            defaults=job(taxi, method()),
            masks=job(masked, method(**RATE)),
            softmax=job(taxi, method(alpha=0.1, temperature=1.0)),
        )
        for option, target in ("defaults", 1 / 2), ("masks", 1 / 2), ("softmax", 1 / 3):
            at_least(f"{option} / constant", speed[option] / speed["constant"], round(target, 3))
    for name, problem in ("Taxi-v4", taxi), ("long episodes", random_model(1000, 4, 3, 10_000)):
        for method in partial(tdlab.TD, alpha=0.1), partial(tdlab.Sarsa, **RATE):
            seconds = best_seconds({n: job(problem, method(n=n))[0] for n in (4, 256)})
            at_most(
                f"{name}, {method().name}: cost at n = 256 / n = 4", seconds[256] / seconds[4], 2
            )


SHAPES = {  # states, actions, outcomes of each, steps in an episode
    "small": (10, 2, 2, 100),
    "1M states": (1_000_000, 4, 2, 100),
    "100 actions": (1000, 100, 2, 100),
    "1 outcome": (1000, 4, 1, 100),
    "500 outcomes": (1000, 4, 500, 100),
    "1 step": (1000, 4, 2, 1),
    "10k steps": (1000, 4, 2, 10_000),
}
VARIANTS = [  # besides every registered method with no settings
    tdlab.Sarsa(n=8),
    tdlab.TreeBackup(n=8),
    tdlab.GradientTD(form="gtd2"),
    tdlab.GradientTD(lam=0.8),
    tdlab.ActorCritic(lam=0.8),
    tdlab.DynaQ(kappa=0.001),
]


def shapes():
    """Millions of steps a second through `train` with its defaults, as a Markdown table."""
    models = [random_model(*shape) for shape in SHAPES.values()]
    print(f"| method | {' | '.join(SHAPES)} |\n|{' ---: |' * (1 + len(SHAPES))}")
    methods = [cls() for _, cls in sorted(REGISTRY.items())]
    for method in [*methods, *VARIANTS]:
        label = method.name + "".join(f", {name} = {it}" for name, it in method.settings().items())
        print(f"| {label} | {' | '.join(speed(model, method) for model in models)} |", flush=True)


def speed(model, method):
    if isinstance(method, tdlab.LSTD) and len(model.states) > MOST_WEIGHTS:
        return "refused"
    tdlab.train(model, method, steps=1)
    steps, seconds = 100 if isinstance(method, tdlab.LSTD) else 10_000, 0
    while seconds < 0.2:
        steps, began = steps * 3, time.perf_counter()
        tdlab.train(model, method, steps=steps)
        seconds = time.perf_counter() - began
    return f"{steps / seconds / 1e6:.3g}"


def scaling():
    """Ten times the steps should take ten times as long, and no more memory."""
    taxi, seconds, peaks = tdlab.load("Taxi-v4"), [], []
    for steps in 1, 50_000_000, 500_000_000:
        tracemalloc.start()
        seconds.append(tdlab.train(taxi, steps=steps).seconds)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    at_most("time for 10x the steps", seconds[2] / seconds[1], 11)
    at_most("memory for 10x the steps", peaks[2] / peaks[1], 1.1)


if __name__ == "__main__":
    for part in sys.argv[1:] or ["options", "shapes", "scaling"]:
        globals()[part]()
