"""Jack's car rental, the book's Example 4.2."""

from itertools import product

import numpy as np

from tdlab.base import checks
from tdlab.base.arrays import Floats
from tdlab.mdp.model import Model
from tdlab.problems.builtin.poisson import poisson_chances

RENT, MOVING_COST = 10, 2
REQUESTS, RETURNS = (3, 4), (3, 2)  # Poisson means at the two sites


def car_rental(cars: int = 20, moves: int = 5) -> Model:
    """An action moves cars overnight from the first site to the second. Rewards are means."""
    cars = checks.whole_number("cars", cars, 1, 40)
    moves = checks.whole_number("moves", moves, 0, cars)
    states = list(product(range(cars + 1), repeat=2))
    actions = range(-moves, moves + 1)
    first, second = np.array(states).T[:, :, None]
    moved = np.array(actions)
    offered = (moved <= first) & (-moved <= second)
    first, second = np.clip(first - moved, 0, cars), np.clip(second + moved, 0, cars)
    (day_1, rented_1), (day_2, rented_2) = map(_site, [cars] * 2, REQUESTS, RETURNS)

    P = (day_1[first] * offered[..., None])[..., None] * day_2[second][..., None, :]
    R = RENT * (rented_1[first] + rented_2[second]) - MOVING_COST * np.abs(moved)
    return Model.from_arrays(
        P.reshape(len(states), len(actions), -1),
        R,
        axes="sas",
        states=states,
        actions=actions,
        columns=("first", "second"),
        gamma=0.9,
    )


def _site(cars: int, requests: float, returns: float) -> tuple[Floats, Floats]:
    """For each number of cars in the morning: the distribution at night, and the mean rented."""
    after_renting, after_returns = np.zeros((2, cars + 1, cars + 1))
    for here in range(cars + 1):
        after_renting[here, : here + 1] = poisson_chances(requests, here)[::-1]
        after_returns[here, here:] = poisson_chances(returns, cars - here)
    counts = np.arange(cars + 1.0)
    return after_renting @ after_returns, counts - after_renting @ counts
