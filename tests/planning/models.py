"""Small ways to write the models that the planning tests use."""

import numpy as np

from tdlab.mdp.building import build_model
from tdlab.mdp.labels import Labels

END = None


def from_columns(state, action, next_state, probability, reward, terminated, **fields):
    columns = np.broadcast_arrays(state, action, next_state, probability, reward, terminated)
    names = "state", "action", "next_state", "probability", "reward", "terminated"
    return build_model(
        Labels(range(max(np.max(state), np.max(next_state)) + 1), "state"),
        Labels(range(np.max(action) + 1), "action"),
        **{name: column.flatten() for name, column in zip(names, columns, strict=True)},
        **fields,
    )


def from_rows(*rows, start=0, **fields):
    """Each row is (state, action, next state or END, probability, reward)."""
    rows = [(s, a, s if to is END else to, p, r, to is END) for s, a, to, p, r in rows]
    return from_columns(*zip(*rows, strict=True), start=start, **fields)


def walk(size, right=0.5, step=0.0, ends=(0.0, 1.0), **fields):
    """A walk that ends off either side, or bounces off the side whose entry in `ends` is None.

    `right` is the chance of a step to the right, or one such chance for each action.
    """
    right = np.atleast_1d(right)
    state, action, side = np.indices((size, len(right), 2))
    to = state + 2 * side - 1
    left_end, right_end = (to < 0) & (ends[0] is not None), (to == size) & (ends[1] is not None)
    reward = step + left_end * (ends[0] or 0) + right_end * (ends[1] or 0)
    chance = np.where(side, right[action], 1 - right[action])
    to, over = to.clip(0, size - 1), left_end | right_end
    return from_columns(state, action, to, chance, reward, over, gamma=1, **fields)


def slippery_grid(side, seed=None, step=-1.0, goal=0.0, **fields):
    """Moves slip to each side with 0.1; the last corner ends. A seed shuffles the states."""
    state, action, slip = np.indices((side * side - 1, 4, 3))
    move = np.array([(-1, 0), (0, 1), (1, 0), (0, -1)])[(action + slip - 1) % 4]
    row, column = (
        np.clip(at + move[..., i], 0, side - 1) for i, at in enumerate(divmod(state, side))
    )
    to = row * side + column
    name = (
        np.arange(side * side) if seed is None else np.random.default_rng(seed).permutation(side**2)
    )
    chance, over = np.array([0.1, 0.8, 0.1])[slip], to == side * side - 1
    reward = step + goal * over
    return from_columns(name[state], action, name[to], chance, reward, over, **fields), name


def scrambled(size, seed, leak=0.0, **fields):
    """Three actions with four random successors each; odd states end with chance `leak`."""
    random = np.random.default_rng(seed)
    state, action, slot = np.indices((size, 3, 5))
    ends = leak * (state[..., :1] % 2)
    chance = np.append(random.dirichlet(np.ones(4), (size, 3)) * (1 - ends), ends, axis=2)
    to, reward = random.integers(size, size=state.shape), random.random((size, 3, 1))
    return from_columns(state, action, to, chance, reward, slot == 4, **fields)
