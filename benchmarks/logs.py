"""Is `fit` honest? Logs are drawn from known models, and each answer is judged by the exact truth.

    python benchmarks/logs.py [--logs 200] [--only NAME] [--rows N ...] [--greedy]

ICU-Sepsis is included if the `icu-sepsis` package is installed.
"""

import argparse
from collections.abc import Iterator
from dataclasses import dataclass, replace
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pandas as pd
from timing import at_least, at_most

import tdlab
from tdlab.mdp.pairs import Pairs

FIRST_SEED = 1_000
MAINTENANCE = Path(__file__).parents[1] / "examples" / "maintenance.csv"


@dataclass(frozen=True)
class Case:
    name: str
    model: tdlab.Model
    gamma: float
    behaviour: tdlab.Policy
    sizes: tuple[int, ...]  # in rows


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
    yield from sepsis_cases()


def drawn_log(case: Case, rows: int, seed: int) -> pd.DataFrame:
    """Without the behaviour's probabilities, which real logs seldom have."""
    method = tdlab.TD(policy=case.behaviour)
    run = tdlab.train(case.model, method, gamma=case.gamma, steps=rows, seed=seed, log=True)
    return run.log.drop(columns="behaviour_probability")


def in_the_model(case: Case, own: Pairs) -> np.ndarray:
    """The model's pair for each of a log's."""
    pairs = case.model.pairs
    state, action = (
        np.array([-1 if (at := true.get(label)) is None else at for label in labels])[index]
        for true, labels, index in [
            (pairs.states, own.states, own.state),
            (pairs.actions, own.actions, own.action),
        ]
    )
    return pairs.find(state, action)


def true_value(case: Case, logged: np.ndarray, weights: np.ndarray) -> float:
    """Of taking the `logged` pairs in proportion to `weights`, and elsewhere the behaviour."""
    pairs = case.model.pairs
    given = np.bincount(logged, weights, len(pairs))
    total = pairs.total(given)[pairs.state]
    mixed = np.divide(given, total, out=case.behaviour.weights.copy(), where=total > 0)
    return tdlab.evaluate(case.model, tdlab.Policy(pairs, mixed), gamma=case.gamma).start_value


def study(case: Case, rows: int, logs: int, **options) -> pd.DataFrame:
    """A row for each log. Gains are shares of the gap between the behaviour and the optimum.

    Where the policy does not depart from the behaviour, one can go on "as before", always take the
    likeliest action ("one action"), or draw from `fitted.policy` (all the rest). The "oracle" is
    the true behaviour, but confined to the logged actions, as `fitted.policy` must be.
    """
    usual = tdlab.evaluate(case.model, case.behaviour, gamma=case.gamma).start_value
    gap = tdlab.solve(case.model, gamma=case.gamma).start_value - usual
    records = []
    for seed in range(FIRST_SEED, FIRST_SEED + logs):
        fitted = tdlab.fit(drawn_log(case, rows, seed), gamma=case.gamma, **options)
        policy, own = fitted.policy, fitted.pairs
        logged = in_the_model(case, own)
        truth = true_value(case, logged, policy.weights)
        deferring = true_value(case, logged, policy.weights * fitted.changed[own.state])
        single = true_value(case, logged, own.action == policy.likeliest[own.state])
        oracle = true_value(case, logged, case.behaviour.weights[logged])
        bounds = fitted.one_action or fitted.estimate
        records.append(
            {
                "covered": fitted.low <= truth <= fitted.high,
                "covered as before": fitted.low <= deferring <= fitted.high,
                "behaviour covered": fitted.behaviour.low <= usual <= fitted.behaviour.high,
                "width": (fitted.high - fitted.low) / abs(gap),
                "gain": (truth - usual) / gap,
                "worse": (truth - usual) / gap < -0.01,
                "worse, oracle": (oracle - usual) / gap < -0.01,
                "worse, as before": (deferring - usual) / gap < -0.01,
                "worse, one action": (single - usual) / gap < -0.01,
                "one action covered": bounds.low <= single <= bounds.high,
                "claims": fitted.improves,
                "false claims": fitted.improves
                and min((truth - usual) / gap, (deferring - usual) / gap) <= 0,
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
            each = study(case, rows, logs, greedy=given.greedy)
            everything.append(each)
            results[rows] = {"logs": logs, **each.mean(), **each[["width", "gain"]].median()}
        table = pd.DataFrame(results).T.rename_axis("rows")
        print(f"\n{case.name}\n{table.round(3).to_string()}")
        at_least("the least coverage", table["covered"].min(), 0.9)
        if not given.greedy:
            at_least("the same, going on as before", table["covered as before"].min(), 0.9)
            at_most("the most that are worse", table["worse"].max(), 0.05)
            at_most("the same, going on as before", table["worse, as before"].max(), 0.05)
            at_most("the same with one action a state", table["worse, one action"].max(), 0.05)
            at_least("the gap closed with the most rows", table["gain"].iloc[-1], 0.8)
    pooled = pd.concat(everything).drop(columns=["width", "gain"])
    print(f"\nPooled over {len(pooled):,} logs\n{pooled.mean().round(4).to_string()}")
    at_least("coverage in the whole study", pooled["covered"].mean(), 0.9)
    if not given.greedy:
        at_most("worse in the whole study", pooled["worse"].mean(), 0.05)


if __name__ == "__main__":
    main()
