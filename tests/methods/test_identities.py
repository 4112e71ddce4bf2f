"""Methods that must agree on the same experience, and some that only look as if they should."""

from dataclasses import replace

import numpy as np
import pytest
from recordings import ALPHA, BEHAVIOUR, REGIMES, TARGET, episodes, initial, replay

from tdlab import (
    TD,
    ExpectedSarsa,
    LambdaReturn,
    MonteCarlo,
    QLambda,
    QLearning,
    QSigma,
    Retrace,
    Sarsa,
    SarsaLambda,
    TDLambda,
    TreeBackup,
    TreeBackupLambda,
)

LONG = 100
ENDING = "self-loops", "cycles", "acyclic", "ties"
UNTIED = REGIMES[:4]
TRACES = "accumulating", "replacing", "true-online"

IDENTITIES = {
    "sarsa": (REGIMES, [Sarsa(), *(SarsaLambda(lam=0, trace=trace) for trace in TRACES)]),
    "expected sarsa": (
        REGIMES,
        [
            ExpectedSarsa(target=TARGET),
            TreeBackup(n=1, target=TARGET),
            TreeBackupLambda(lam=0, target=TARGET),
            Retrace(lam=0, target=TARGET),
            QSigma(n=1, sigma=0.7, target=TARGET),
        ],
    ),
    "q-learning": (
        REGIMES,
        [
            QLearning(),
            ExpectedSarsa(target="greedy"),
            TreeBackup(n=1),
            QLambda(lam=0, trace="replacing"),
        ],
    ),
    "one-step ratio of one": (REGIMES, [Sarsa(), Sarsa(target=BEHAVIOUR)]),
    "n-step ratio of one": (REGIMES, [Sarsa(n=3), Sarsa(n=3, target=BEHAVIOUR)]),
    "sigma 0, greedy": (REGIMES, [TreeBackup(n=3), QSigma(n=3, sigma=0)]),
    "sigma 0, given": (
        REGIMES,
        [TreeBackup(n=3, target=TARGET), QSigma(n=3, sigma=0, target=TARGET)],
    ),
    "whole returns": (
        ENDING,
        [MonteCarlo(visits="every"), Sarsa(n=LONG), SarsaLambda(lam=1, trace="true-online")],
    ),
    "no revisits, traces": (["acyclic"], [SarsaLambda(lam=0.8, trace=trace) for trace in TRACES]),
    "no revisits, every": (
        ["acyclic"],
        [MonteCarlo(visits="every"), SarsaLambda(lam=1, trace="accumulating")],
    ),
    "no revisits, first": (
        ["acyclic"],
        [MonteCarlo(visits="first"), SarsaLambda(lam=1, trace="replacing")],
    ),
    "no revisits, cuts": (["acyclic"], [QLambda(lam=1, trace="accumulating"), TreeBackup(n=LONG)]),
    "off-line, whole returns": (
        ENDING,
        [LambdaReturn(lam=1), MonteCarlo(visits="every", policy="uniform")],
    ),
    "off-line, one step": (REGIMES, [LambdaReturn(lam=0, updates="recomputed"), TD()]),
    "no revisits, off-line": (
        ["acyclic"],
        [
            *(LambdaReturn(updates=it) for it in ("in-order", "summed", "recomputed")),
            *(TDLambda(trace=trace) for trace in TRACES),
        ],
    ),
    "no ties": (UNTIED, [QLambda(lam=0.8, trace="accumulating"), TreeBackupLambda(lam=0.8)]),
}
LOOKALIKES = {
    "sigma 1 is not sarsa": ([], [QSigma(n=3, sigma=1, target=BEHAVIOUR), Sarsa(n=3)]),
    "sigma 1 is not expected sarsa": (
        [],
        [QSigma(n=3, sigma=1, target=BEHAVIOUR), ExpectedSarsa(n=3, policy=BEHAVIOUR)],
    ),
    "tree backup is not expected sarsa": (
        [],
        [TreeBackup(n=3, target=BEHAVIOUR), ExpectedSarsa(n=3, policy=BEHAVIOUR)],
    ),
    "greedy sarsa is not q-learning": ([], [Sarsa(target="greedy"), QLearning()]),
}


@pytest.mark.parametrize("name", IDENTITIES | LOOKALIKES)
def test_methods_agree_just_where_they_should(name):
    regimes, methods = (IDENTITIES | LOOKALIKES)[name]
    for regime in REGIMES:
        settings = {"alpha": ALPHA, "initial": initial(regime, methods[0].learns_q)}
        tables = np.array([replay(replace(it, **settings), episodes(regime)) for it in methods])
        gap = np.abs(tables - tables[0]).max()
        if regime in regimes:
            assert gap < 1e-12, regime
        elif regime == "self-loops" or not regimes:
            assert gap > 1e-6, regime
