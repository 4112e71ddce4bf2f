"""Lost-sales inventory with a lead time, as in Zipkin (Operations Research 56(5), 2008).

The state is the stock on hand and then the orders in transit, the oldest first. Each period, an
order is placed and a Poisson demand arrives. A unit left over costs 1, and a sale that is lost
costs the penalty. Then the oldest order is delivered. The objective is the average cost.
"""

import numpy as np

from tdlab.base import checks
from tdlab.base.arrays import offsets_of, owners_of, places_in
from tdlab.base.stored import stored_closures
from tdlab.mdp.model import Model
from tdlab.problems.builtin.poisson import poisson_chances, poisson_overshoot, poisson_quantile
from tdlab.problems.simulator import Simulator

MEAN_DEMAND = 5.0
LONGEST_EXACT_LEAD_TIME = 4  # each further period makes about eight times as many states
LONGEST_LEAD_TIME = 50
MOST_PENALTY = 1000

State = tuple[int, ...]


def largest_order(penalty: float) -> int:
    """An optimal order never exceeds this quantile of one period's demand."""
    return poisson_quantile(MEAN_DEMAND, penalty / (penalty + 1))


def largest_position(lead_time: int, penalty: float) -> int:
    """An optimal order never brings the stock plus all orders above this level."""
    return poisson_quantile((lead_time + 1) * MEAN_DEMAND, penalty / (penalty + 1))


def state_columns(lead_time: int) -> list[str]:
    """The names of a state's parts: `due_2` is on hand two periods from now."""
    return ["stock", *(f"due_{periods}" for periods in range(1, lead_time))]


def lost_sales(
    lead_time: int = 2, penalty: float = 4, simulator: bool = False
) -> Model | Simulator:
    """A model where it can be solved, unless a `simulator` is asked for."""
    lead_time = checks.whole_number("lead_time", lead_time, 1, LONGEST_LEAD_TIME)
    penalty = checks.number("penalty", penalty, 0, MOST_PENALTY, above=True)
    if checks.flag("simulator", simulator) or lead_time > LONGEST_EXACT_LEAD_TIME:
        return lost_sales_simulator(lead_time, penalty)
    return lost_sales_model(lead_time, penalty)


@stored_closures("lost-sales")
def lost_sales_simulator(lead_time: int, penalty: float) -> Simulator:
    """The afterstate is the state with the new order at its end."""
    most_order, most_position = largest_order(penalty), largest_position(lead_time, penalty)
    empty = (0,) * lead_time

    def reset(rng: np.random.Generator) -> State:
        return empty

    def allowed(state: State, order: int) -> bool:
        return sum(state) + order <= most_position

    def afterstate(state: State, order: int) -> tuple[State, float]:
        return state + (order,), 0.0  # noqa: RUF005  (unpacking does not compile)

    def step(state: State, order: int, rng: np.random.Generator) -> tuple[State, float, bool]:
        pipeline, _ = afterstate(state, order)
        surplus = pipeline[0] - rng.poisson(MEAN_DEMAND)
        left_over, lost = max(surplus, 0), max(-surplus, 0)
        return (left_over + pipeline[1],) + pipeline[2:], left_over + penalty * lost, False  # noqa: RUF005

    return Simulator(
        reset,
        step,
        actions=most_order + 1,
        low=empty,
        high=(most_position, *[most_order] * (lead_time - 1)),
        allowed=allowed,
        afterstate=afterstate,
        costs=True,
        average=True,
        columns=state_columns(lead_time),
    )


def lost_sales_model(lead_time: int, penalty: float) -> Model:
    """The exact model. All the demands that empty the shelf are one outcome, at their mean cost."""
    from scipy.sparse import csr_array

    most_order, most_position = largest_order(penalty), largest_position(lead_time, penalty)
    shape = most_position + 1, *[most_order + 1] * (lead_time - 1)
    within_bounds = np.indices(shape).sum(axis=0) <= most_position
    states, number = np.argwhere(within_bounds), np.cumsum(within_bounds).reshape(shape) - 1

    first_pair = offsets_of(np.minimum(most_order, most_position - states.sum(axis=1)) + 1)
    state, order = owners_of(first_pair), places_in(first_pair)
    stock, *due = *states[state].T, order
    first_outcome = offsets_of(stock + 1)
    pair, left_over = owners_of(first_outcome), places_in(first_outcome)
    next_state = number[left_over + due[0][pair], *(later[pair] for later in due[1:])]

    chance, cost = np.zeros((2, most_position + 1, most_position + 1))  # [stock, left over]
    for on_hand in range(most_position + 1):
        chance[on_hand, : on_hand + 1] = poisson_chances(MEAN_DEMAND, on_hand)[::-1]
        cost[on_hand] = penalty * poisson_overshoot(MEAN_DEMAND, on_hand), *range(1, shape[0])
    P, R = (
        csr_array(
            (table[stock[pair], left_over], next_state, first_outcome), (len(state), len(states))
        )
        for table in (chance, cost)
    )
    return Model.from_arrays(
        P,
        R,
        axes="sas",
        pairs=(state, order),
        states=list(map(tuple, states.tolist())),
        columns=state_columns(lead_time),
        start=(0,) * lead_time,
        costs=True,
        average=True,
    )
