"""Is `fit` honest? Logs are drawn from known models, and each answer is judged by the exact truth.

    python benchmarks/logs.py [--logs 200] [--only NAME] [--rows N ...] [--greedy]

The policy is judged in every form in which `fit` gives it. Where it gives no action, the true
behaviour acts. ICU-Sepsis is included if the `icu-sepsis` package is installed.
"""

import argparse
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pandas as pd
from timing import at_least, at_most

import tdlab
from tdlab.cli.files import write_tables
from tdlab.cli.fit import json_result
from tdlab.problems.policies import as_policy

FIRST_SEED = 1_000
MAINTENANCE = Path(__file__).parents[1] / "examples" / "maintenance.csv"


@dataclass(frozen=True)
class Case:
    name: str
    model: tdlab.Model
    gamma: float
    behaviour: tdlab.Policy
    sizes: tuple[int, ...]  # in rows
    next_states: bool = True  # whether its logs have that column


def exploring(model, gamma, epsilon):
    """The optimal policy, but for a random action with probability epsilon."""
    best, uniform = tdlab.solve(model, gamma=gamma).policy, tdlab.Policy.uniform(model.pairs)
    return tdlab.Policy(model.pairs, (1 - epsilon) * best.weights + epsilon * uniform.weights)


def random_model(states, actions, successors):
    """It never ends, and each outcome has its own normally distributed reward."""
    random = np.random.default_rng(0)
    P = np.zeros((states, actions, states))
    for pair in np.ndindex(states, actions):
        reached = random.choice(states, successors, replace=False)
        P[pair][reached] = random.dirichlet(np.ones(successors))
    return tdlab.Model.from_arrays(P, random.normal(size=P.shape), axes="sas", start=0)


def near_ties(states, actions):
    """Rewards of 1 or -1 whose means differ only slightly, so that most apparent gains are luck."""
    edges = np.random.default_rng(0).normal(0, 0.03, (states, actions))

    def outcomes(state):
        return {
            action: [((1 + won * edge) / 2, (state + 1) % states, won, False) for won in (1, -1)]
            for action, edge in enumerate(edges[state])
        }

    return tdlab.Model.from_function(outcomes, 0, time_limit=2**40)


def corridor(length):
    """A prize at the far end, and a trifle for each step away from it. One step in ten slips."""

    def outcomes(place):
        def moves(onward, back, trifle):
            won = place == length - 1
            return [
                (onward, place + 1, 100 * won + trifle, won),
                (back, max(place - 1, 0), trifle, False),
            ]

        return {"on": moves(0.9, 0.1, 0), "back": moves(0.1, 0.9, 0.01)}

    anywhere = dict.fromkeys(range(length), 1 / length)
    return tdlab.Model.from_function(outcomes, anywhere, time_limit=20)


def retrying():
    """Paying costs 4. Trying again costs 1 and works one time in five, so it costs 5 in all."""
    offers = {
        "pay": [(1, None, -4, True)],
        "retry": [(0.2, None, -1, True), (0.8, "open", -1, False)],
    }
    return tdlab.Model.from_function(lambda _: offers, "open")


def sepsis_cases() -> Iterator[Case]:
    if (package := find_spec("icu_sepsis")) is None:
        print("ICU-Sepsis is left out: pip install icu-sepsis")
        return
    arrays = np.load(Path(package.origin).parent / "envs" / "assets" / "dynamics.npz")
    model = tdlab.Model.from_arrays(
        arrays["tx_mat"], arrays["r_mat"], axes="sas", start=arrays["d_0"], terminal=[713, 714, 715]
    )
    clinicians = tdlab.evaluate(model, arrays["expert_policy"], gamma=1).policy
    sizes = 3_000, 30_000, 300_000, 3_000_000
    yield Case("sepsis-random", model, 1, tdlab.Policy.uniform(model.pairs), sizes)
    yield Case("sepsis-clinicians", model, 1, clinicians, sizes)


def cases() -> Iterator[Case]:
    small, large = (100, 1_000, 10_000, 100_000), (1_000, 10_000, 100_000, 1_000_000)
    endless = 2**40
    for name, model, gamma, epsilon, sizes in [
        ("maintenance-costs", tdlab.load(MAINTENANCE, start="new", time_limit=50), 0.95, 1, small),
        (
            "maintenance-one-run",
            tdlab.load(MAINTENANCE, start="new", time_limit=endless),
            0.9,
            0.5,
            small,
        ),
        ("random-one-run", replace(random_model(30, 4, 4), time_limit=endless), 0.9, 1, small),
        ("frozen-lake", tdlab.load("FrozenLake-v1"), 0.99, 0.6, large),
        ("cliff", tdlab.load("cliff"), 1, 0.3, (500, *small[1:])),
        ("taxi", tdlab.load("Taxi-v4"), 0.95, 0.7, large),
    ]:
        yield Case(name, model, gamma, exploring(model, gamma, epsilon), sizes)
    model = corridor(300)
    yield Case("corridor", model, 0.995, tdlab.Policy.uniform(model.pairs), large)
    model = near_ties(10, 3)
    yield Case(
        "near-ties", model, 0.9, tdlab.Policy.uniform(model.pairs), (300, 3_000, 30_000, 1_000_000)
    )
    yield from sepsis_cases()
    # Short episodes with no next_state column, so that a cut hides where its last step led.
    for name, model, limit, gamma, epsilon, sizes in [
        ("retry", retrying(), 2, 1, 1, small),
        ("maintenance", tdlab.load(MAINTENANCE, start="new"), 10, 0.9, 1, small),
        ("frozen-lake", tdlab.load("FrozenLake-v1"), 15, 0.99, 0.6, large),
        ("taxi", tdlab.load("Taxi-v4"), 30, 0.95, 0.5, large),
    ]:
        model = replace(model, time_limit=limit)
        behaviour = exploring(model, gamma, epsilon)
        yield Case(f"{name}-cut", model, gamma, behaviour, sizes, next_states=False)


def drawn_log(case: Case, rows: int, seed: int) -> pd.DataFrame:
    """Without the behaviour's probabilities, which real logs seldom have."""
    method = tdlab.TD(policy=case.behaviour)
    run = tdlab.train(case.model, method, gamma=case.gamma, steps=rows, seed=seed, log=True)
    hidden = ["behaviour_probability"] + ([] if case.next_states else ["next_state"])
    return run.log.drop(columns=hidden)


def forms(fitted: tdlab.Fit, folder: Path) -> list:
    """The policy in each form in which a user gets it."""
    policy, printed = fitted.policy, json_result(fitted)
    states = [fitted.pairs.states[state] for state in np.flatnonzero(policy.seen)]
    files = folder / "out.csv", folder / "out-q.csv"
    write_tables(fitted, *files, every_action=True)
    called = {state: policy(state) for state in states}
    drawn_from = {state: policy.probabilities(state) for state in states}
    return [called, drawn_from, *files, printed["policy"], printed["probabilities"]]


def completed(case: Case, form) -> np.ndarray:
    """The weights of the model's pairs: the policy's, or else the true behaviour's."""
    pairs = case.model.pairs
    given = as_policy(form, pairs).weights
    return np.where(pairs.total(given)[pairs.state] > 0, given, case.behaviour.weights)


def study(case: Case, rows: int, logs: int, folder: Path, **options) -> pd.DataFrame:
    """A row for each log. Gains are shares of the gap between the behaviour and the optimum."""

    @cache
    def true_value(weights: bytes) -> float:
        policy = tdlab.Policy(case.model.pairs, np.frombuffer(weights).copy())
        return tdlab.evaluate(case.model, policy, gamma=case.gamma).start_value

    usual = true_value(case.behaviour.weights.tobytes())
    gap = tdlab.solve(case.model, gamma=case.gamma).start_value - usual
    records = []
    for seed in range(FIRST_SEED, FIRST_SEED + logs):
        fitted = tdlab.fit(drawn_log(case, rows, seed), gamma=case.gamma, **options)
        truths = [true_value(completed(case, it).tobytes()) for it in forms(fitted, folder)]
        gain = min((truth - usual) / gap for truth in truths)  # of the worst form
        records.append(
            {
                "covered": all(fitted.low <= truth <= fitted.high for truth in truths),
                "behaviour covered": fitted.behaviour.low <= usual <= fitted.behaviour.high,
                "width": (fitted.high - fitted.low) / abs(gap),
                "gain": gain,
                "worse": gain < -0.01,
                "forms differ": len(set(truths)) > 1,
                "changes": fitted.changed.any(),
                "claims": fitted.improves,
                "false claims": fitted.improves and gain <= 0,
            }
        )
    return pd.DataFrame(records)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--logs", type=int, default=100, help="for each size; fewer of large ones")
    parser.add_argument("--only", default="", help="the cases with this in their name")
    parser.add_argument("--rows", type=int, nargs="+", help="sizes other than each case's own")
    parser.add_argument("--greedy", action="store_true", help="study the plain greedy answer")
    given = parser.parse_args()
    everything = []
    for case in (case for case in cases() if given.only in case.name):
        results = {}
        for rows in given.rows or case.sizes:
            logs = max(min(given.logs, given.logs * 200_000 // rows), given.logs // 5, 1)
            with tempfile.TemporaryDirectory() as folder:
                each = study(case, rows, logs, Path(folder), greedy=given.greedy)
            everything.append(each)
            results[rows] = {"logs": logs, **each.mean(), **each[["width", "gain"]].median()}
        table = pd.DataFrame(results).T.rename_axis("rows")
        print(f"\n{case.name}\n{table.round(3).to_string()}")
        at_least("the least coverage", table["covered"].min(), 0.9)
        at_least("the behaviour's least coverage", table["behaviour covered"].min(), 0.9)
        if not given.greedy:
            at_most("the most that are worse, in any form", table["worse"].max(), 0.05)
            at_least("the gap closed with the most rows", table["gain"].iloc[-1], 0.8)
    pooled = pd.concat(everything).drop(columns=["width", "gain"])
    print(f"\nPooled over {len(pooled):,} logs\n{pooled.mean().round(4).to_string()}")
    at_least("coverage in the whole study", pooled["covered"].mean(), 0.9)
    if not given.greedy:
        at_most("worse in the whole study", pooled["worse"].mean(), 0.05)


if __name__ == "__main__":
    main()
