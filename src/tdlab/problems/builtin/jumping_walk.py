"""The 1000-state random walk, the book's Example 9.1."""

import numpy as np

from tdlab.base import checks
from tdlab.mdp.model import Model


def jumping_walk(length: int = 1000, jump: int = 100) -> Model:
    """States 1 to `length`, and a move of 1 to `jump` states either way. It has one action.

    A move off the left ends in state 0 and pays -1. One off the right ends in `length` + 1, with 1.
    """
    length = checks.whole_number("length", length, 1, 4000)
    jump = checks.whole_number("jump", jump, 1, length)
    states = np.arange(1, length + 1)
    P = np.zeros((length + 2, 1, length + 2))
    for move in (*range(-jump, 0), *range(1, jump + 1)):
        P[states, 0, np.clip(states + move, 0, length + 1)] += 0.5 / jump
    R = np.zeros_like(P)
    R[states, 0, 0], R[states, 0, -1] = -1, 1
    ends, start = [0, length + 1], (length + 1) // 2
    return Model.from_arrays(
        P, R, axes="sas", start=start, terminal=ends, actions=["step"], gamma=1
    )
