"""Two simulators of other kinds than lost sales, each with the exact model of a small size."""

import math

import numpy as np

import tdlab

HOURS, MOST_FLOW = 24, 4
DEMAND = np.array([math.comb(12, n) * 0.3**n * 0.7 ** (12 - n) for n in range(13)])  # binomial
MOST_ORDER = 7


def battery(capacity, prices):
    """Trades power at a price that follows the time of day and a random walk. It has afterstates,
    a reward that is known in advance, and a discount. Gives the simulator and a model's maker."""
    middle = prices // 2

    def allowed(state, action):
        return 0 <= state[0] + action - MOST_FLOW <= capacity

    def afterstate(state, action):
        charge, level, hour = state
        price = 30 + 10 * math.sin(2 * math.pi * hour / HOURS) + 15 * (level - middle) / middle
        flow = action - MOST_FLOW
        paid = price * flow * (1.05 if flow > 0 else 0.95) + 0.3 * flow * flow
        return (charge + flow, level, hour), -paid

    def chance_up(level):
        return 0.5 - 0.5 * (level - middle) / middle

    def step(state, action, rng):
        (charge, level, hour), reward = afterstate(state, action)
        level += 1 if rng.random() < chance_up(level) else -1
        return (charge, level, (hour + 1) % HOURS), reward, False

    def outcomes(state):
        def of(action):
            (charge, level, hour), reward = afterstate(state, action)
            moves = (chance_up(level), level + 1), (1 - chance_up(level), level - 1)
            return [(p, (charge, to, (hour + 1) % HOURS), reward, False) for p, to in moves if p]

        return {it: of(it) for it in range(2 * MOST_FLOW + 1) if allowed(state, it)}

    start = 0, middle, 0
    simulator = tdlab.Simulator(
        lambda rng: start,
        step,
        actions=2 * MOST_FLOW + 1,
        low=(0, 0, 0),
        high=(capacity, prices - 1, HOURS - 1),
        allowed=allowed,
        afterstate=afterstate,
        gamma=0.99,
        name="battery",
    )
    return simulator, lambda: tdlab.Model.from_function(outcomes, start, gamma=0.99)


def perishable(life, lead_time):
    """Stock that expires, sold oldest first. Its state is an array, it has no afterstates, and it
    minimises the average cost. Gives the simulator and a model's maker."""
    size = life + lead_time - 1  # the stock by age, oldest first, and then the orders in transit

    def after_demand(state, order, demand):
        stock, unmet = state.copy(), demand
        for age in range(life):
            sold = min(stock[age], unmet)
            stock[age] -= sold
            unmet -= sold
        cost = 3.0 * order + 10 * unmet + 7 * stock[0] + 0.5 * stock[1:life].sum()
        for at in range(size - 1):
            stock[at] = stock[at + 1]
        stock[-1] = order
        return stock, cost, False

    def step(state, order, rng):
        return after_demand(state, order, rng.binomial(12, 0.3))

    def outcomes(state):
        def of(order):
            results = (after_demand(np.array(state), order, it) for it in range(len(DEMAND)))
            pairs = zip(DEMAND, results, strict=True)
            return [(p, tuple(stock.tolist()), cost, False) for p, (stock, cost, _) in pairs]

        return {order: of(order) for order in range(MOST_ORDER + 1)}

    objective = {"costs": True, "average": True}
    simulator = tdlab.Simulator(
        lambda rng: np.zeros(size, np.int64),
        step,
        actions=MOST_ORDER + 1,
        low=[0] * size,
        high=[MOST_ORDER] * size,
        name="perishable",
        **objective,
    )
    return simulator, lambda: tdlab.Model.from_function(outcomes, [(0,) * size], **objective)
