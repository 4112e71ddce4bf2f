"""Problems too large to solve, learned with no settings.

    python benchmarks/large.py [lost-sales] [seeds] [others] [jax=PYTHON]

`lost-sales` runs 16 instances, and `seeds` ten seeds on two of them; each run takes up to half a
minute. `others` runs a battery and perishable stock. `jax` races jax_network.py, which it runs with
the given Python, or with this one; it takes under a minute. Times are those of the processor.
"""

import json
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
from simulators import HOURS, MOST_FLOW, battery, perishable
from timing import at_least, at_most

import tdlab
from tdlab.problems.builtin.lost_sales import largest_order, largest_position

# By penalty and lead time. At 4 they are optimal. The others are from Deep Controlled Learning
# (Temizoz and others, 2025), and are good to about 0.01.
BEST_COSTS = {
    4: {4: 4.72853, 6: 4.872, 8: 4.951, 10: 5.019},
    9: {4: 6.83594, 6: 7.229, 8: 7.491, 10: 7.676},
    19: {4: 8.88718, 6: 9.648, 8: 10.175, 10: 10.574},
    39: {4: 10.79441, 6: 11.948, 8: 12.811, 10: 13.487},
}


def timed_run(problem, method=None, **options):
    """The run, and its seconds without compiling."""
    tdlab.train(problem, method, steps=1)
    began = time.process_time()
    run = tdlab.train(problem, method, **options)
    return run, time.process_time() - began


def meets_its_target(lead_time, penalty, seed=0):
    problem = tdlab.load("lost-sales", lead_time=lead_time, penalty=penalty, simulator=True)
    run, seconds = timed_run(problem, seed=seed)
    score, best = run.test(1000), BEST_COSTS[penalty][lead_time]
    gap, doubt = 100 * (score.mean / best - 1), 100 * (score.high - score.mean) / best
    what = f"lead time {lead_time}, penalty {penalty}, seed {seed}: cost {score.mean:.3f}"
    what += f" from {run.steps:,} steps in {seconds:.0f} s; % above the best (±{doubt:.2f})"
    at_most(what, gap, target := 1 if lead_time == 4 else 2)
    return gap <= target and seconds <= 60


def lost_sales():
    met = [meets_its_target(L, p) for L in (4, 6, 8, 10) for p in BEST_COSTS]
    at_least("instances on target within 60 s", sum(met), len(met))


def seeds():
    for instance in (4, 39), (10, 19):
        at_least("seeds on target", sum(meets_its_target(*instance, it) for it in range(10)), 9)


def others():
    for simulator, make_model in battery(20, 11), perishable(3, 2):
        model = make_model()
        best = tdlab.solve(model).start_value
        for seed in range(3):
            run, seconds = timed_run(simulator, seed=seed)
            earned = tdlab.evaluate(model, run.policy.__call__).start_value
            print(
                f"{simulator.name}, {len(model.states):,} states, {run.method} in {seconds:.0f} s: "
                f"{earned:.4f} against the optimum {best:.4f}, {abs(earned / best - 1):.2%} off",
                flush=True,
            )

    def by_the_clock(state):
        charge, _, hour = state
        flow = min(MOST_FLOW, 200 - charge) if hour >= HOURS // 2 else -min(MOST_FLOW, charge)
        return MOST_FLOW + flow

    def up_to(level):
        return lambda state: min(max(level - np.sum(state), 0), 7)

    large = (battery(200, 201)[0], [by_the_clock]), (perishable(7, 4)[0], map(up_to, range(18, 28)))
    for simulator, heuristics in large:
        scores = {it: tdlab.simulate(simulator, it).mean for it in heuristics}
        heuristic = max(scores, key=lambda it: simulator.sign * scores[it])
        run, seconds = timed_run(simulator)
        print(f"A large {simulator.name}, {run.method} in {seconds:.0f} s, against a heuristic:")
        print(tdlab.simulate(simulator, run.policy, against=heuristic), flush=True)


def jax(python=sys.executable, lead_time=10, penalty=19, steps=6_400_000):
    problem = tdlab.load("lost-sales", lead_time=lead_time, penalty=penalty)
    bounds = largest_order(penalty), largest_position(lead_time, penalty)
    script = Path(__file__).with_name("jax_network.py")
    command = [python, script, *map(str, (lead_time, penalty, *bounds, steps))]
    ours, theirs = [], []
    for _ in range(3):
        run, seconds = timed_run(problem, steps=steps)
        ours.append(steps / seconds)
        result = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
        theirs.append(result["speed"])
    last = run.episodes.tail(run.episode_count // 10)
    cost = last["return"].sum() / last["length"].sum()
    print(f"Cost in the last tenth, while exploring: tdlab {cost:.2f}, JAX {result['cost']:.2f}")
    print(f"Millions of steps a second: tdlab {max(ours) / 1e6:.2f}, JAX {max(theirs) / 1e6:.2f}")
    at_least("tdlab's speed over JAX's", max(ours) / max(theirs), 2)


if __name__ == "__main__":
    parts = {"lost-sales": lost_sales, "seeds": seeds, "others": others, "jax": jax}
    for word in sys.argv[1:] or parts:
        name, *arguments = word.split("=", 1)
        parts[name](*arguments)
