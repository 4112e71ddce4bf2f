"""Exact answers for tiny models, in rational arithmetic, by trying every policy."""

import math
from fractions import Fraction
from itertools import product

from planning.models import END

SPLITS = [1], [1], [0.5, 0.5], [0.25, 0.75], [0.25, 0.25, 0.5]


def random_rows(random, rewards, endings=(0.05, 0.2, 0.4), splits=SPLITS):
    """Up to five states. Chances are quarters and rewards few, so ties and cycles are common."""
    size, rows = int(random.integers(1, 6)), []
    ending = random.choice(endings)
    for state in range(size):
        for action in range(random.integers(1, 4)):
            reward = float(random.choice(rewards))
            for chance in splits[random.integers(len(splits))]:
                to = END if random.random() < ending else int(random.integers(size))
                rows.append((state, action, to, chance, reward))
    return rows


def policies(rows):
    """Every deterministic policy, as a {action: 1} for each state."""
    size = max(row[0] for row in rows) + 1
    offered = [sorted({a for s, a, *_ in rows if s == state}) for state in range(size)]
    return [[{action: 1} for action in choice] for choice in product(*offered)]


def exact_values(rows, policy, gamma):
    """A policy's values (a fraction, ±inf or NaN), and the states from which it surely ends."""
    states, gamma = range(len(policy)), Fraction(gamma)
    P = [[Fraction(0)] * len(policy) for _ in states]
    R, ends = [Fraction(0)] * len(policy), [False] * len(policy)
    for state, action, to, chance, reward in rows:
        weight = Fraction(policy[state].get(action, 0)) * Fraction(chance)
        R[state] += weight * Fraction(reward)
        if to is END or _is_terminal(rows, to):
            ends[state] |= weight > 0
        else:
            P[state][to] += weight
    reach = _reachable(P)
    recurrent = {s for s in states if all(s in reach[t] and not ends[t] for t in reach[s])}
    surely_ends = [not reach[s] & recurrent for s in states]
    if gamma < 1:
        recurrent = set()
    totals = {s: _total_of_cycle(P, R, sorted(reach[s])) for s in recurrent}
    matrix = [[(s == t) - gamma * P[s][t] * (s not in recurrent) for t in states] for s in states]
    finite = _solve(matrix, [R[s] * (s not in recurrent) for s in states])
    return [finite[s] + sum(totals[t] for t in reach[s] & recurrent) for s in states], surely_ends


def exact_average(rows, policy, start):
    """A policy's gain and bias. An ending leads to `start`, which is {state: probability}."""
    states = range(len(policy))
    P, R = [[Fraction(0)] * len(policy) for _ in states], [Fraction(0)] * len(policy)
    for state, action, to, chance, reward in rows:
        weight = Fraction(policy[state].get(action, 0)) * Fraction(chance)
        R[state] += weight * Fraction(reward)
        for there, share in start.items() if to is END else [(to, 1)]:
            P[state][there] += weight * Fraction(share)
    reach = _reachable(P)
    recurrent = {s for s in states if all(s in reach[t] for t in reach[s])}
    passing = [[(s == t) - P[s][t] * (s not in recurrent) for t in states] for s in states]
    limit = [[Fraction(0)] * len(policy) for _ in states]  # the long-run average of P's powers
    for members in {tuple(sorted(reach[s])) for s in recurrent}:
        entering = _solve(passing, [s in members for s in states])
        for t, share in zip(members, _stationary(P, members), strict=True):
            for s in states:
                limit[s][t] = entering[s] * share
    gain = [sum(limit[s][t] * R[t] for t in states) for s in states]
    fundamental = [[(s == t) - P[s][t] + limit[s][t] for t in states] for s in states]
    return gain, _solve(fundamental, [R[s] - gain[s] for s in states])


def _reachable(P):
    states = range(len(P))
    reach = [{s} | {t for t in states if P[s][t]} for s in states]
    for _ in states:
        reach = [set().union(*(reach[t] for t in reach[s])) for s in states]
    return reach


def _stationary(P, members):
    balance = [[(s == t) - P[s][t] for s in members] for t in members[1:]]
    return _solve([[1] * len(members), *balance], [1] + [0] * len(balance))


def _is_terminal(rows, state):
    return all(to in (state, END) and not reward for s, _, to, _, reward in rows if s == state)


def _total_of_cycle(P, R, members):
    if not any(R[s] for s in members):
        return 0
    share = _stationary(P, members)
    gain = sum(each * R[s] for each, s in zip(share, members, strict=True))
    return math.copysign(math.inf, gain) if gain else math.nan


def _solve(matrix, right):
    rows = [[*map(Fraction, row), Fraction(last)] for row, last in zip(matrix, right, strict=True)]
    for k in range(len(rows)):
        pivot = rows.pop(next(i for i in range(k, len(rows)) if rows[i][k]))
        pivot = [x / pivot[k] for x in pivot]
        rows = [[x - r[k] * y for x, y in zip(r, pivot, strict=True)] if r[k] else r for r in rows]
        rows.insert(k, pivot)
    return [row[-1] for row in rows]
