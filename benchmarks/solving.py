"""`solve` beside QuantEcon, Storm and mdpsolver, to 1e-6 and with model building left out.

    pip install quantecon stormpy mdpsolver      # on Python 3.12 or later
    python benchmarks/solving.py [taxi] [grid] [shuffled] [random] [average] [lost-sales] [large]

`average` and `lost-sales` optimise the long-run average.
`large` needs no peer: it measures time and memory at ten times the size.
"""

import sys
import tracemalloc
from dataclasses import replace
from itertools import pairwise

import numpy as np
from scipy.sparse import csr_array
from timing import at_least, at_most, best_seconds

import tdlab


def from_successors(successors, chances, rewards, gamma):
    """A model from arrays indexed [state, action, outcome], and rewards[state, action]."""
    size, actions, outcomes = successors.shape
    offsets = np.arange(size + 1) * outcomes
    P = [
        csr_array((chances[:, a].ravel(), successors[:, a].ravel(), offsets), shape=(size, size))
        for a in range(actions)
    ]
    return tdlab.Model.from_arrays(P, rewards, axes="ass", gamma=gamma)


def grid(side, shuffled=False):
    """Moves slip to each side with 0.1 and cost 1; walls bounce; the last corner absorbs."""
    state, action, slip = np.indices((side * side, 4, 3))
    move = np.array([(-1, 0), (0, 1), (1, 0), (0, -1)])[(action + slip - 1) % 4]
    row = np.clip(state // side + move[..., 0], 0, side - 1)
    successors = row * side + np.clip(state % side + move[..., 1], 0, side - 1)
    rewards = np.full((side * side, 4), -1.0)
    successors[-1], rewards[-1] = side * side - 1, 0.0
    if shuffled:
        order = np.random.default_rng(0).permutation(side * side)
        successors, rewards = np.argsort(order)[successors[order]], rewards[order]
    return from_successors(successors, np.array([0.1, 0.8, 0.1])[slip], rewards, 0.999)


def random_model(size):
    random = np.random.default_rng(0)
    successors = random.integers(size, size=(size, 4, 5))
    chances = random.dirichlet(np.ones(5), (size, 4))
    return from_successors(successors, chances, random.random((size, 4)), 0.99)


def pair_form(model, gamma=1.0):
    """Each pair's state, reward and row of probabilities; one more state absorbs all endings."""
    end, pairs = len(model.states), len(model.pairs)
    there = np.where(model.terminated, end, model.next_state)
    rows = np.concatenate([model.outcome_pair, np.arange(pairs + 1)])
    columns = np.append(there, np.full(pairs + 1, end))
    chances = np.concatenate([gamma * model.probability, np.full(pairs, 1 - gamma), [1.0]])
    P = csr_array((chances, (rows, columns)), shape=(pairs + 1, end + 1))
    P.eliminate_zeros()
    state = np.append(model.pairs.state, end)
    reward = np.bincount(model.outcome_pair, model.probability * model.reward, pairs + 1)
    if gamma == 1 and not model.terminated.any():  # a state to spare would slow its span test
        return state[:-1], reward[:-1], P[:-1, :-1]
    return state, reward, P


def quantecon(model, method):
    from quantecon.markov import DiscreteDP

    state, reward, P = pair_form(model)
    action = np.append(model.pairs.action, 0)[: len(state)]
    problem = DiscreteDP(reward, P, model.gamma, state, action)
    # Its values are within epsilon / 2. Its policy iteration is left out: it can cycle on ties.
    return lambda: problem.solve(method, epsilon=2e-6, max_iter=5_000).v


def storm(model):
    """The least cost to reach the end, with the discount as a chance of ending at each step."""
    import stormpy
    from stormpy import models

    state, reward, P = pair_form(model, model.gamma)
    builder = stormpy.datastructures.SparseMatrixBuilder[float](has_custom_row_grouping=True)
    groups = np.flatnonzero(np.diff(state, prepend=-1))
    entries = P.tocoo()
    builder.add_next_values(*(a.tolist() for a in (entries.row, entries.col, entries.data, groups)))
    labels = models.StateLabeling(len(groups))
    for label, labelled in ("init", 0), ("end", len(groups) - 1):
        labels.add_label(label)
        labels.add_label_to_state(label, labelled)
    costs = {"": models.SparseRewardModel[float](None, (0.0 - reward).tolist())}
    components = models.SparseModelComponents[float](builder.build(), labels, costs)
    mdp, query = models.SparseMdp[float](components), stormpy.parse_property('Rmin=? [F "end"]')
    sound = stormpy.environments.sound()
    sound.solver().min_max().precision = stormpy.Rational(1e-8)
    return lambda: (
        -np.array(stormpy.model_checking(mdp, query, environment=sound).get_finite_value_vector())
    )


def mdpsolver(model, algorithm):
    """Its relative values for the long-run average, on all cores."""
    import mdpsolver

    def nested(flat, offsets):
        return [flat[begin:end] for begin, end in pairwise(offsets.tolist())]

    _, reward, P = pair_form(model)
    chances, columns = (
        nested(nested(flat.tolist(), P.indptr), model.pairs.first) for flat in (P.data, P.indices)
    )
    problem = mdpsolver.model()
    rewards = nested(reward.tolist(), model.pairs.first)
    problem.mdp(rewards=rewards, tranMatProbs=chances, tranMatColumns=columns)

    def solve():  # without the first policy and values, it would go on from its last answer
        problem.solve(algorithm, 1e-6, criterion="average", **afresh)
        return problem

    first = np.maximum.reduceat(reward, model.pairs.first[:-1])
    greedy = [int(np.argmax(own)) for own in rewards]
    afresh = {"initPolicy": greedy, "initValueVector": first.tolist()}
    return solve


def mdpsolver_gain(model, problem):
    """It has no getter for the gain, so take that from one backup of its values."""
    _, reward, P = pair_form(model)
    values = np.array(problem.getValueVector())
    return model.sign * (model.pairs.highest(reward + P @ values) - values)


def race(name, model, peers, targets, rounds):
    """Time all side by side, check that they agree, and judge tdlab by each peer's best."""
    answers = {}
    jobs = {
        peer: lambda peer=peer, job=job: answers.update({peer: job()})
        for peer, job in ({"tdlab": lambda: tdlab.solve(model)} | peers).items()
    }
    seconds = best_seconds(jobs, rounds)
    solution = answers.pop("tdlab")
    print(f"{name}: tdlab {1e3 * seconds['tdlab']:,.2f} ms, bound {solution.error_bound:.1e}")
    assert solution.error_bound <= 1e-6
    for peer, values in answers.items():
        if model.average:
            gap = np.abs(mdpsolver_gain(model, values) - solution.gain).max()
        else:
            gap = np.abs(values[: len(model.states)] - solution.values).max()
        print(f"{name}: {peer} {1e3 * seconds[peer]:,.2f} ms, differing by {gap:.1e}")
        assert gap < 1e-5
    for family, target in targets.items():
        best = min(time for peer, time in seconds.items() if peer.startswith(family))
        at_least(f"{name}, times as fast as {family}", best / seconds["tdlab"], target)


def quantecons(model, *methods):
    return {f"QuantEcon {method}": quantecon(model, method) for method in methods}


def race_taxi():
    model = tdlab.load("Taxi-v4")
    race("Taxi", model, quantecons(model, "vi", "mpi"), {"QuantEcon": 1}, rounds=30)


def race_grid(shuffled):
    model = grid(300, shuffled)
    peers = quantecons(model, "vi") | {"Storm sound": storm(model)}  # its "mpi" is slower here
    name = "shuffled grid" if shuffled else "grid"
    race(name, model, peers, {"QuantEcon": 8, "Storm": 4}, rounds=1)


def race_random():
    model = random_model(100_000)
    race("random", model, quantecons(model, "mpi"), {"QuantEcon": 3}, rounds=5)


def race_average(name, model):
    peers = {f"mdpsolver {method}": mdpsolver(model, method) for method in ("mpi", "vi")}
    race(name, model, peers, {"mdpsolver": 3}, rounds=3)


def race_lost_sales():
    for penalty in 4, 39:
        model = tdlab.load("lost-sales", lead_time=4, penalty=penalty)
        race_average(f"lost sales, penalty {penalty}", model)


def measure_large():
    for name, make in {
        "grid": lambda: grid(949),
        "shuffled grid": lambda: grid(949, shuffled=True),
        "random": lambda: random_model(1_000_000),
    }.items():
        model = make()
        seconds = best_seconds({name: lambda model=model: tdlab.solve(model)}, rounds=1)[name]
        tracemalloc.start()
        bound = tdlab.solve(model).error_bound
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        print(f"{model}: {seconds:.2f} s, {peak / 1e6:,.0f} MB beyond the model, bound {bound:.1e}")
        assert bound <= 1e-6
        at_most(f"large {name}, bytes for each outcome", peak / len(model.reward), 80)


BENCHMARKS = {
    "taxi": race_taxi,
    "grid": lambda: race_grid(shuffled=False),
    "shuffled": lambda: race_grid(shuffled=True),
    "random": race_random,
    "average": lambda: race_average(
        "random, average", replace(random_model(100_000), average=True)
    ),
    "lost-sales": race_lost_sales,
    "large": measure_large,
}

if __name__ == "__main__":
    for chosen in sys.argv[1:] or BENCHMARKS:
        BENCHMARKS[chosen]()
