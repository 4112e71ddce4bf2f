"""The dynamic programming of the book's chapter 4. Each algorithm yields its iterates.

They run on a `Reduction`, where the equations have one solution, as the book assumes.
A policy is the pair taken in each state, or None for a first policy that is random.
"""

from collections.abc import Iterator

import numpy as np

from tdlab.base.arrays import Floats, Offsets
from tdlab.planning.approximation import improved
from tdlab.planning.backups import greedy, sweep
from tdlab.planning.equations import Equations
from tdlab.planning.graphs import proper
from tdlab.planning.optimum import optimum

Steps = Iterator[tuple[Floats, Offsets | None]]


def value_iteration(mdp: Equations, in_place: bool) -> Steps:
    """Section 4.4: V(s) ← max_a Σ p(s', r | s, a) [r + γ V(s')].

    On one policy's chain, this is the iterative policy evaluation of section 4.1.
    """
    V = np.zeros(mdp.end + 1)
    while True:
        policy, _, _ = sweep(mdp, V, in_place=in_place)
        yield V.copy(), policy


def policy_iteration(mdp: Equations, chain: Equations, policy: Offsets | None) -> Steps:
    """Section 4.3, from a policy and its chain.

    A state keeps its action unless another is surely better, or ties could cycle (Exercise 4.4).
    """
    while True:
        evaluation = optimum(chain, 1e-9)
        V = evaluation.values
        yield V, policy
        old = policy
        policy = greedy(mdp, V) if old is None else improved(mdp, V, old, 2 * evaluation.bound)
        if old is not None and np.array_equal(policy, old):
            return
        policy = proper(mdp, policy)
        chain = mdp.following(policy)


def generalized_policy_iteration(
    mdp: Equations, chain: Equations, policy: Offsets | None, sweeps: int, in_place: bool
) -> Steps:
    """Section 4.6: policy iteration with each evaluation cut short after `sweeps` sweeps."""
    V = np.zeros(mdp.end + 1)
    while True:
        sweep(chain, V, sweeps, in_place=in_place)
        yield V.copy(), policy
        policy = greedy(mdp, V)
        chain = mdp.following(policy)
