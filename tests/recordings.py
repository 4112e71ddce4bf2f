"""Random episodes in several regimes, and a way to play them through tdlab's rules."""

from functools import cache

import numpy as np
from pseudocode import Episode

from tdlab.base.budget import Budget
from tdlab.jit.machine import Machine
from tdlab.mdp.labels import Labels
from tdlab.mdp.pairs import Pairs
from tdlab.training.experience import Experience
from tdlab.training.learned import Learned
from tdlab.training.learner import Observer
from tdlab.training.replay import replay_loop
from tdlab.training.task import make_setup

STATES, ACTIONS, GAMMA, ALPHA = 6, 3, 0.9, 0.3
REGIMES = "self-loops", "cycles", "acyclic", "cut", "ties"
BEHAVIOUR = np.random.default_rng(1).dirichlet([8] * ACTIONS, STATES)
TARGET = np.random.default_rng(2).dirichlet([8] * ACTIONS, STATES)


@cache
def episodes(regime, count=25):
    rng = np.random.default_rng(REGIMES.index(regime))
    return [_episode(regime, rng) for _ in range(count)]


def _episode(regime, rng):
    S, R, ended = [0 if regime == "acyclic" else int(rng.integers(STATES))], [None], False
    while not ended and len(S) <= (4 if regime == "cut" else 12):
        ended = rng.random() < 0.2 or (len(S) == 12 and regime != "cut")
        step = int(rng.integers(regime in ("cycles", "acyclic"), 3))
        ended = ended or (regime == "acyclic" and S[-1] + step >= STATES)
        S.append((S[-1] + step) % STATES)
        R.append(float(ended and rng.random() < 0.3) if regime == "ties" else rng.normal())
    A = [int(rng.choice(ACTIONS, p=BEHAVIOUR[s])) for s in S]
    return Episode(S, A, R, [BEHAVIOUR[s, a] for s, a in zip(S, A, strict=True)], ended)


def initial(regime, learns_q):
    shape = (STATES, ACTIONS) if learns_q else STATES
    return np.random.default_rng(3).normal(size=shape) * (regime != "ties")


def replay(method, recorded, gamma=GAMMA, shape=(STATES, ACTIONS), **how):
    """The method's table after these episodes. It runs as plain Python unless told otherwise."""
    rows = [
        (
            e.S[t],
            e.A[t],
            e.b[t],
            e.R[t + 1],
            e.S[t + 1],
            e.A[t + 1],
            e.b[t + 1],
            last and e.ended,
            last and not e.ended,
        )
        for e in recorded
        for t, last in enumerate([False] * (e.T - 1) + [True])
    ]
    experience = Experience(*map(np.array, zip(*rows, strict=True)))
    pairs = Pairs.full(Labels(range(shape[0]), "state"), Labels(range(shape[1]), "action"))
    setup = make_setup(method, pairs, gamma, Budget(len(rows)), {})
    loop = replay_loop(setup, experience, 0, Observer())
    with np.errstate(all="ignore"):
        Machine(loop, **{"compiled": False} | how).method("run", int, bool, long=True)(
            (len(rows), False)
        )
    learned = Learned(loop.learner.rule, setup, pairs)
    return learned.values if learned.q is None else learned.q
