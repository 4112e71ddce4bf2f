"""Every registered method, and the variants that run a different rule."""

import tdlab
from tdlab.methods.method import REGISTRY

METHODS = [cls() for cls in REGISTRY.values() if cls.__module__.startswith("tdlab.")]
VARIANTS = [
    tdlab.TD(n=3),
    tdlab.TD(n=3, target="uniform"),
    tdlab.Sarsa(n=3),
    tdlab.Sarsa(n=2, target="uniform"),
    tdlab.ExpectedSarsa(n=3, temperature=0.5),
    tdlab.ExpectedSarsa(n=2, target="greedy"),
    tdlab.QSigma(n=3),
    tdlab.MonteCarlo(policy="uniform"),
    tdlab.MonteCarlo(target="uniform"),
    tdlab.MonteCarlo(target="greedy"),
    tdlab.TDLambda(trace="true-online"),
    tdlab.SarsaLambda(trace="true-online"),
    tdlab.QLambda(trace="true-online"),
    tdlab.GradientTD(form="gtd2", lam=0.5, target="uniform"),
    tdlab.ActorCritic(lam=0.5),
    tdlab.DynaQ(kappa=1e-6),
]


def table(result):
    return result.values if result.q is None else result.q


def model(rows, **options):
    """From (state, action, next state, probability, reward, terminated), starting in the first."""
    outcomes = {}
    for state, action, following, *rest in rows:
        outcomes.setdefault(state, {}).setdefault(action, []).append(
            (rest[0], following, *rest[1:])
        )
    return tdlab.load(tdlab.Model.from_function(outcomes.get, rows[0][0]), **options)
