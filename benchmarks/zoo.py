"""Small models that are hard to learn, each in its own way. `defaults.py` trains on them."""

import random

import numpy as np
from scipy.stats import poisson

import tdlab

model = tdlab.Model.from_function


def river(n, gamma):
    """A small sure reward downstream hides a large one far upstream."""

    def outcomes(s):
        up = [
            (0.35, min(s + 1, n - 1), s == n - 1, False),
            (0.6, s, 0, False),
            (0.05, max(s - 1, 0), 0, False),
        ]
        return {"down": [(1, max(s - 1, 0), 0.005 * (s == 0), False)], "up": up}

    return model(outcomes, 0, gamma=gamma)


def deep_sea(n):
    """One sequence of n actions pays, and each step of it costs a little."""
    rng = random.Random(0)
    rightwards = {(row, column): rng.randrange(2) for row in range(n) for column in range(n)}

    def outcomes(s):
        (row, column), last = s, s[0] == n - 1
        right = (1, None if last else (row + 1, column + 1), (column == n - 1) - 0.01 / n, last)
        left = (1, None if last else (row + 1, max(column - 1, 0)), 0, last)
        return {a: [right if a == rightwards[s] else left] for a in (0, 1)}

    return model(outcomes, (0, 0), gamma=1)


def corridor(n):
    def outcomes(s):
        on = [(1, None, 10, True)] if s == n - 1 else [(0.9, s + 1, 0, False), (0.1, s, 0, False)]
        return {"quit": [(1, None, 0.1, True)], "back": [(1, max(s - 1, 0), 0, False)], "on": on}

    return model(outcomes, 0, gamma=0.99)


def gambler(p, goal):
    def outcomes(s):
        def bet(k):
            won, lost = s + k == goal, s == k
            return [
                (p, None if won else s + k, won, won),
                (1 - p, None if lost else s - k, 0, lost),
            ]

        return {k: bet(k) for k in range(1, min(s, goal - s) + 1)}

    return model(outcomes, goal // 3, gamma=1)


def inventory(room, mean, fixed, gamma, scale=1):
    chances = [*poisson.pmf(range(3 * mean), mean), poisson.sf(3 * mean - 1, mean)]

    def outcomes(s):
        def day(q, d):
            cost = fixed * (q > 0) + 2 * q + max(s + q - d, 0) + 10 * max(d - s - q, 0)
            return chances[d], max(s + q - d, 0), scale * cost, False

        return {q: [day(q, d) for d in range(len(chances))] for q in range(room - s + 1)}

    return model(outcomes, 0, gamma=gamma, costs=True)


def engine(n, gamma):
    def outcomes(s):
        def drive(mileage, cost):
            return [
                (p, min(mileage + k, n - 1), cost, False) for k, p in enumerate((0.39, 0.59, 0.02))
            ]

        return {"keep": drive(s, 0.0078 * s), "replace": drive(0, 10)}

    return model(outcomes, 0, gamma=gamma, costs=True)


def queue(room, gamma):
    def outcomes(s):
        def after(waiting, fee):
            served = (0.45, max(waiting - 1, 0)), (0.55, waiting)
            return [
                (p / 4, (k, offer), fee - 0.15 * waiting, False)
                for p, k in served
                for offer in (1, 2, 4, 8)
            ]

        return {"refuse": after(s[0], 0)} | (
            {"admit": after(s[0] + 1, s[1])} if s[0] < room else {}
        )

    return model(outcomes, (0, 1), gamma=gamma)


def garnet(states, actions, seed, gamma, scale=1, shift=0):
    def outcomes(s):
        rng = random.Random(seed * 10**6 + s)

        def draw():
            mean, weights = rng.random(), [rng.random() for _ in range(3)]
            return [
                (
                    w / sum(weights),
                    rng.randrange(states),
                    shift + scale * (mean + rng.gauss(0, 1)),
                    False,
                )
                for w in weights
            ]

        return {a: draw() for a in range(actions)}

    return model(outcomes, 0, gamma=gamma)


def forest(n):
    def outcomes(s):
        wait = [(0.02, 0, 0, False), (0.98, min(s + 1, n - 1), 4 * (s == n - 1), False)]
        return {"wait": wait, "cut": [(1, 0, (s > 0) + (s == n - 1), False)]}

    return model(outcomes, 0, gamma=0.99)


def lake(n, gamma=0.999, seed=3):
    rng = random.Random(seed)
    cells = ["H" if rng.random() < 0.08 else "." for _ in range(n * n)]
    cells[0], cells[-1] = "S", "G"
    return tdlab.gridworld(
        ["".join(cells[i : i + n]) for i in range(0, n * n, n)], slip=2 / 3, gamma=gamma
    )


def lock(n):
    """One of four keys moves on, and the others lead back to the beginning."""
    keys = random.Random(1).choices(range(4), k=n)

    def outcomes(s):
        on = [(0.8, (s + 1) % n, s == n - 1, False), (0.2, s, 0, False)]
        return {a: on if a == keys[s] else [(1, 0, 0.001, False)] for a in range(4)}

    return model(outcomes, 0, gamma=0.995)


def timid_gambler(goal):
    """A stake of 0 keeps any value for ever, and never collects it."""

    def outcomes(s):
        def bet(k):
            return [(0.4, s + k, s + k == goal, s + k == goal), (0.6, s - k, 0, s == k)]

        return {k: bet(k) for k in range(min(s, goal - s) + 1)}

    return model(outcomes, goal // 3, gamma=1)


def two_queues(room, gamma):
    """One server chooses between two queues, and pays to switch."""

    def outcomes(s):
        *lengths, at = s

        def serve(k):
            cost = lengths[0] + 2 * lengths[1] + 5 * (k != at)
            events = (0.18, 0, 1), (0.22, 1, 1), (0.6, k, -1)
            moved = [[n + d * (i == j) for j, n in enumerate(lengths)] for _, i, d in events]
            after = [(*(min(max(n, 0), room) for n in each), k) for each in moved]
            return [(p, to, cost, False) for (p, *_), to in zip(events, after, strict=True)]

        return {k: serve(k) for k in (0, 1)}

    return model(outcomes, (0, 0, 0), gamma=gamma, costs=True)


def put_option(days):
    def outcomes(s):
        day, ups = s
        sell = [(1, None, max(100 - 100 * 1.02 ** (2 * ups - day), 0), True)]
        hold = [(0.505, (day + 1, ups + 1), 0, False), (0.495, (day + 1, ups), 0, False)]
        return {"exercise": sell} | ({"hold": hold} if day < days else {})

    return model(outcomes, (0, 0), gamma=0.999)


def lottery(tickets):
    """Each ticket seldom pays, and their means differ by little."""
    rng = random.Random(2)
    odds = [(10 ** -rng.uniform(1, 3), rng.uniform(0.5, 1)) for _ in range(tickets)]
    draws = {
        a: [(p, None, mean / p, True), (1 - p, None, 0, True)] for a, (p, mean) in enumerate(odds)
    }
    return model(lambda s: draws, 0, gamma=1)


def rare_disaster(n):
    """Speeding gains a little at each step, and in every second state is not worth its risk."""

    def outcomes(s):
        risk, on = (1e-4, 4e-4)[s % 2], (s + 1) % n
        return {
            "slow": [(1, on, 1, False)],
            "fast": [(1 - risk, on, 2, False), (risk, 0, -5000, False)],
        }

    return model(outcomes, 0, gamma=0.99)


def careers(**objective):
    """The first choice is for ever: one of three periodic rings, the best behind a fee."""

    def outcomes(s):
        if s == (-1, 0):
            return {k: [(1, (k, 0), -20 * (k == 2), False)] for k in range(3)}
        ring, at = s
        on, pay = (ring, (at + 1) % (5 + ring)), 1 + 0.05 * ring
        return {k: [(0.5, on, pay - 0.1 * k + luck, False) for luck in (-2, 2)] for k in range(2)}

    return model(outcomes, (-1, 0), **objective)


def with_retirement(states):
    """Like the shifted garnet, but one action in each state ends the episode."""

    def outcomes(s):
        rng = random.Random(s)
        work = [
            [(0.5, rng.randrange(states), 10 + rng.gauss(0, 1), False) for _ in "ab"] for _ in "abc"
        ]
        return dict(enumerate([*work, [(1, None, 1000, True)]]))

    return model(outcomes, 0, gamma=0.9999)


def field(n, slip):
    cells = np.where(np.random.default_rng(0).random((n, n)) < 0.2, "#", ".")
    cells[:3, :3] = cells[-3:, -3:] = "."
    cells[0, 0], cells[-1, -1] = "S", "G"
    return tdlab.gridworld(list(map("".join, cells)), slip=slip, step=-1, goal=-1, gamma=1)


def large_garnet(states, actions, successors, gamma):
    from scipy.sparse import csr_array

    rng, pairs = np.random.default_rng(0), states * actions
    first = successors * np.arange(pairs + 1)
    chances = rng.dirichlet(np.ones(successors), pairs).ravel()
    P = csr_array((chances, rng.integers(states, size=first[-1]), first), (pairs, states))
    owners = np.divmod(np.arange(pairs), actions)
    return tdlab.Model.from_arrays(
        P, rng.random(pairs), axes="sas", pairs=owners, start=0, gamma=gamma
    )


def as_simulator(exact, noise=0.0):
    """A simulator with the model's dynamics, whose rewards have normal noise of this size added.

    A state is its index, and an action its place among those of its state.
    """
    first, first_outcome, ends = exact.pairs.first, exact.first_outcome, exact.terminated
    chances, following, paid = exact.probability, exact.next_state, exact.sign * exact.reward
    starts = np.cumsum(exact.start)

    def reset(rng):
        return int(np.searchsorted(starts, rng.random() * starts[-1], side="right"))

    def step(state, action, rng):
        pair, ticket = first[state] + action, rng.random()
        at = first_outcome[pair]
        while ticket >= chances[at] and at + 1 < first_outcome[pair + 1]:
            ticket, at = ticket - chances[at], at + 1
        return int(following[at]), paid[at] + noise * rng.normal(), bool(ends[at])

    return tdlab.Simulator(
        reset,
        step,
        states=len(exact.states),
        actions=np.maximum(exact.pairs.counts, 1).tolist(),
        costs=exact.costs,
        **{"average": True} if exact.average else {"gamma": exact.gamma},
    )


def policy_for(exact, learned):
    """What was learned on `as_simulator(exact)`, as a policy for the model itself."""
    acts = (exact.pairs.counts > 0)[learned.pairs.state]
    return tdlab.Policy(exact.pairs, learned.weights[acts])


ZOO = {
    "river 12": lambda: river(12, 0.99),
    "river 25": lambda: river(25, 0.995),
    "deep sea 20": lambda: deep_sea(20),
    "corridor 60": lambda: corridor(60),
    "lake 24": lambda: lake(24),
    "forest 30": lambda: forest(30),
    "gambler": lambda: tdlab.load("gambler"),
    "gambler 0.25": lambda: gambler(0.25, 127),
    "gambler 0.45": lambda: gambler(0.45, 60),
    "inventory": lambda: inventory(30, 6, 20, 0.99),
    "inventory in millions": lambda: inventory(20, 4, 15, 0.999, 1e6),
    "engine": lambda: engine(90, 0.9999),
    "queue": lambda: queue(20, 0.999),
    "garnet, 60 actions": lambda: garnet(200, 60, 1, 0.99),
    "garnet, shifted": lambda: garnet(300, 5, 2, 0.999, shift=100),
    "garnet, tiny rewards": lambda: garnet(300, 5, 3, 0.95, scale=1e-6),
}
OTHERS = {
    "lock 40": lambda: lock(40),
    "lake 16, no discount": lambda: lake(16, 1, seed=5),
    "gambler who may stake 0": lambda: timid_gambler(64),
    "two queues": lambda: two_queues(15, 0.999),
    "put option": lambda: put_option(60),
    "lottery": lambda: lottery(50),
    "rare disaster": lambda: rare_disaster(10),
    "careers": lambda: careers(gamma=0.9999),
    "careers, average": lambda: careers(average=True),
    "retirement": lambda: with_retirement(500),
    "field 60": lambda: field(60, 0.3),
    "car-rental": lambda: tdlab.load("car-rental"),
    "racetrack": lambda: tdlab.load("racetrack"),
    "windy-stochastic": lambda: tdlab.load("windy-stochastic"),
}
LARGE = {
    "field 300": lambda: field(300, 0.2),
    "lost-sales 4": lambda: tdlab.load("lost-sales", lead_time=4, penalty=9),
    "garnet, 100,000 states": lambda: large_garnet(100_000, 4, 3, 0.99),
    "garnet, 1,000,000 states": lambda: large_garnet(1_000_000, 4, 3, 0.99),
    "garnet, 500 successors": lambda: large_garnet(3000, 4, 500, 0.99),
}
